# shellcheck shell=sh
# The stop: ends the program, lets its output drain, and sends the host what it still lacks.
# Expects: attempt, and tracked, which is 1 if the sandbox ends whatever this script misses.

await_pumps() {
    round=0
    [ -p ".stdout.${attempt:?}" ] && [ -s .go ] || return 0
    until [ -e .stdout.done ] && [ -e .stderr.done ]; do
        [ "$((round += 1))" -le 100 ] || return 0
        # A pump whose program was killed before it opened the FIFO still waits for a writer.
        for fifo in ".stdout.$attempt" ".stderr.$attempt"; do
            if [ -p "$fifo" ]; then true 1<>"$fifo"; fi
        done
        [ "$round" -le 20 ] || nap
    done
}

# left_nothing PID GROUP LAUNCHER_GROUP: after most runs only the guard remains, and with it killed
# one search confirms the end of the program's processes and of the helpers alike.
left_nothing() {
    [ "$1" -gt 1 ] && [ "$2" -gt 1 ] && [ "$3" -gt 1 ] && has_proc && has grep || return
    [ -e .stdout.done ] && [ -e .stderr.done ] && [ ! -e "/proc/$1" ] && [ ! -e "/proc/$3" ] || return
    ! kill -0 "-$2" 2>/dev/null || return
    kill -KILL "-$3" 2>/dev/null
    set_tags
    find_processes "$2" "${program_tags:?}|${helper_tag:?}|${before_session:?}$3 " && [ -z "${found?}" ]
}

# finish RUN_DIR PID GROUP STARTED LAUNCHER_GROUP
finish() {
    # The program may have made its directories unreadable, removed them, or put links there.
    if [ -h "$1" ] || [ -h "$1/host_tools" ] || is_planted "$1"; then
        cd /proc 2>/dev/null || cd /dev || exit
    elif ! cd "$1/host_tools" 2>/dev/null; then
        chmod u+rwx "$1" 2>/dev/null
        [ -h "$1/host_tools" ] || chmod u+rwx "$1/host_tools" 2>/dev/null
        cd "$1/host_tools" 2>/dev/null || cd /proc 2>/dev/null || cd /dev || exit
    fi
    if left_nothing "$2" "$3" "$5"; then
        signal=none reach=run confirmed=yes
    else
        stop_program "$2" "$3" "$4"
        await_pumps
        stop_helpers "$5" "$4"
    fi
    if [ "${tracked:?}" = 0 ] && [ "$reach" = run ] && [ "$4" -gt 0 ] && has_strays "$4"; then
        reach=group confirmed=no
    fi
    say stopped "$signal" "$reach" "$confirmed"
    say_exit
    for stream in stdout stderr; do
        [ ! -e ".$stream.cut" ] || say cut "$stream"
    done
}

# send_rest STREAM HAVE HEAD KEPT: what the host lacks of the head, and then the tail.
send_rest() {
    say_size "$1"
    if [ "${size:?}" -le "$4" ]; then
        send_output "$1" "$2" "$size"
    else
        send_output "$1" "$2" "$3"
        send_output "$1" "$((size - $4 + $3))" "$size"
    fi
}
