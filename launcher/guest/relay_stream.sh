# shellcheck shell=sh disable=SC2154 # relay.sh comes first
# The relay that stays. A child runs the host's commands. This process reads the notifications, from
# the program and from that child, and is the only one that writes to the host.

# store NUMBER REPLY_FIFO KIND SIZE. head may read ahead, so the host sends nothing more until `stored`.
store() {
    file=$calls/$1.response.$3
    may_write "$file" || file=/dev/null
    if ! head -c "$4" | { cat >"$file" || ! cat >/dev/null; }; then
        [ "$file" = /dev/null ] || rm -f "$file"
        refuse_for_room "$1" "$2"
    elif [ "$3" = json ]; then
        wake "$1" "$2"
    fi
    tell_writer stored
}

# The first newline ends any half line that a program left in the FIFO.
tell_writer() { printf '\n%s\n' "$1" >&4; }

run_commands() {
    while read -r verb number fifo rest; do
        case $verb in
        answer) answer "$number" "$fifo" "$rest" ;;
        store) store "$number" "$fifo" "${rest% *}" "${rest#* }" ;;
        scan) tell_writer "scan $generation $number $fifo $rest" ;;
        file | have | look) tell_writer "$verb $number" ;;
        go) give_go_ahead stream && tell_writer ready ;;
        esac
    done
    tell_writer "quit $generation"
}

# sh cannot read with a timeout, so its callers are told when to repeat a request that may be lost.
nudge_shells() {
    for fifo in .reply.0000000000000*; do notify "$fifo" nudge; done
}

# scan GENERATION SEQUENCE STDOUT_HAVE STDERR_HAVE
scan() {
    is_number "${1-}" && is_number "${2-}" && is_number "${3-}" && is_number "${4-}" || return 0
    # The host has given this relay up for a newer one.
    [ "$1" -le "$generation" ] || exit
    say_if_ended "$launcher" && return
    each_new_request send_request
    [ "$(($2 % 4))" -ne 0 ] || nudge_shells
    send_head stdout "$3" "$head_bytes"
    send_head stderr "$4" "$head_bytes"
    say scanned "$2"
}

# stream GENERATION FIFO: .requests, or .relay if the host reads .requests itself and forwards the rest.
stream() {
    generation=$1 source=$2 known=
    [ -p "$source" ] || exit
    exec 4<>"$source" 5<&0
    (
        exec <&5 >/dev/null 2>&1
        run_commands
    ) &
    exec 5<&- </dev/null
    say hello
    while read -r notification rest <&4 || [ -p "$source" ]; do
        # shellcheck disable=SC2086
        case $notification in
        call) say call "$rest" ;;
        file) is_number "$rest" && known="$known $rest" && send_request "$rest" ;;
        have) known="$known $rest" ;;
        look) say_if_ended "$launcher" || say look ;;
        stored | ready) say "$notification" ;;
        scan) scan $rest ;;
        quit) [ "$rest" != "$generation" ] || exit ;;
        esac
    done
}
