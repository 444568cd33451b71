# shellcheck shell=sh
# A container's first process. It needs nothing but sh, reaps orphans as it waits, and cannot be
# killed from inside. Its stdin stays open and silent.
exec 3<&0 >/dev/null 2>&1
while :; do
    read -r _ <&3 &
    wait "$!"
    # Unless the reader was killed, stdin has ended and the loop would spin.
    [ "$?" -ne 1 ] || exit 0
done
