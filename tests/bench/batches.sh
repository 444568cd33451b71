# shellcheck shell=sh
# usage: batches COUNT SIZE COMMAND...
# Prints the mean nanoseconds of each batch. A shell has no clock, and `date` costs a process.
batches() {
    count=$1 size=$2
    shift 2
    while [ "$((count -= 1))" -ge 0 ]; do
        left=$size
        began=$(date +%s%N)
        while [ "$((left -= 1))" -ge 0 ]; do
            "$@" >/dev/null || exit
        done
        echo "$((($(date +%s%N) - began) / size))"
    done
}
