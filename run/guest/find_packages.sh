# shellcheck shell=sh
# Prints the commands that can be found.
wanted='NAMES'
for name in $wanted; do
    if command -v "$name" >/dev/null; then
        echo " $name "
    fi
done
