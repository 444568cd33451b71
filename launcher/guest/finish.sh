# shellcheck shell=sh
# The stop: ends the program, lets its output drain, and takes the last look.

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

# finish RUN_DIR PID GROUP STARTED LAUNCHER_GROUP
finish() {
    # The program may have made its directories unreadable, or removed them.
    if is_planted "$1"; then
        cd /proc 2>/dev/null || cd /dev || exit
    elif ! cd "$1/host_tools" 2>/dev/null; then
        [ -h "$1" ] || [ -h "$1/host_tools" ] || chmod u+rwx "$1" "$1/host_tools" 2>/dev/null
        cd "$1/host_tools" 2>/dev/null || cd /proc 2>/dev/null || cd /dev || exit
    fi
    stop_program "$2" "$3" "$4"
    say stopped "${signal:?}" "${reach:?}" "${confirmed:?}"
    await_pumps
    stop_helpers "$5" "$4"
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
