# shellcheck shell=sh disable=SC2154 # relay.sh comes first
# The relay that stays. A child obeys the host's orders, while this process speaks for the bell.

# store NUMBER LINE KIND SIZE. head may read ahead, so the host sends nothing more until `stored`.
store() {
    file=$calls/$1.response.$3
    may_write "$file" || file=/dev/null
    if ! head -c "$4" | { cat >"$file" || ! cat >/dev/null; }; then
        [ "$file" = /dev/null ] || rm -f "$file"
        refuse_for_room "$1" "$2"
    elif [ "$3" = json ]; then
        wake "$1" "$2"
    fi
    tell_speaker stored
}

# The first newline ends any half line that a program left on the bell.
tell_speaker() { printf '\n%s\n' "$1" >&4; }

obey_host() {
    while read -r order number line rest; do
        case $order in
        answer) answer "$number" "$line" "$rest" ;;
        store) store "$number" "$line" "${rest% *}" "${rest#* }" ;;
        sweep) tell_speaker "sweep $generation $number $line $rest" ;;
        file | have | look) tell_speaker "$order $number" ;;
        go) give_go_ahead stream && tell_speaker ready ;;
        esac
    done
    tell_speaker "quit $generation"
}

# sh cannot read with a timeout, so its callers are told when to repeat a ring that may be lost.
nudge_shells() {
    for fifo in .line.0000000000000*; do ring "$fifo" nudge; done
}

# sweep GENERATION TURN STDOUT_HAVE STDERR_HAVE
sweep() {
    is_number "${1-}" && is_number "${2-}" && is_number "${3-}" && is_number "${4-}" || return 0
    # The host has given this relay up for a newer one.
    [ "$1" -le "$generation" ] || exit
    say_if_ended "$launcher" && return
    each_new_request send_request
    [ "$(($2 % 4))" -ne 0 ] || nudge_shells
    send_head stdout "$3" "$head_bytes"
    send_head stderr "$4" "$head_bytes"
    say swept "$2"
}

# stream GENERATION FIFO: .bell, or .speaker if the host hears the bell itself and passes rings on.
stream() {
    generation=$1 heeded=$2 known=
    [ -p "$heeded" ] || exit
    exec 4<>"$heeded" 5<&0
    (
        exec <&5 >/dev/null 2>&1
        obey_host
    ) &
    exec 5<&- </dev/null
    say hello
    while read -r ring rest <&4 || [ -p "$heeded" ]; do
        # shellcheck disable=SC2086
        case $ring in
        call) say call "$rest" ;;
        file) is_number "$rest" && known="$known $rest" && send_request "$rest" ;;
        have) known="$known $rest" ;;
        look) say_if_ended "$launcher" || say look ;;
        stored | ready) say "$ring" ;;
        sweep) sweep $rest ;;
        quit) [ "$rest" != "$generation" ] || exit ;;
        esac
    done
}
