# shellcheck shell=sh
# A pod's first process. While it waits, a shell reaps the orphans that it inherits.
command -v sleep >/dev/null || exit 127
trap 'exit 0' TERM
while :; do
    sleep 86400 &
    wait
done
