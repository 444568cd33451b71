# shellcheck shell=sh
# Carries calls between a run's files and FIFOs and the host, from the host_tools directory.
#
#   sh relay.sh stream ATTEMPT LAUNCHER MAX_BYTES HEAD_BYTES GENERATION
#
# Only one process writes to stdout, so frames never interleave. Expects: mark.

calls=host_tool_calls
no_room='{"refusal":"the sandbox has no room for the response; free some disk space","code":"limit"}'

send_file() {
    say "$1" "$2"
    head -c "$((max_bytes + 1))" "$3"
    end_blob
}

send_request() {
    stem=$calls/$1
    if is_plain_file "$stem.request.json"; then
        if is_plain_file "$stem.request.msgpack"; then
            send_file attachment "$1" "$stem.request.msgpack"
        fi
        send_file request "$1" "$stem.request.json"
    elif [ -e "$stem.request.json" ] || [ -h "$stem.request.json" ]; then
        say odd "$1"
    fi
}

# Finds requests that nobody rang for. $seen lists those that the host already has.
send_new_requests() {
    waiting=
    for file in "$calls"/*.request.json; do
        number=${file#"$calls"/}
        number=${number%.request.json}
        if ! is_number "$number" || [ -e "$calls/$number.response.json" ]; then continue; fi
        waiting="$waiting $number"
        case "$seen " in *" $number "*) ;; *) send_request "$number" ;; esac
    done
    seen=$waiting
}

# send_head STREAM HAVE
send_head() {
    say_size "$1"
    send_output "$1" "$2" "$((${size:?} < head_bytes ? size : head_bytes))"
}

# wake NUMBER LINE [TEXT]: a caller waits on the FIFO that it named, or on one beside its request.
wake() { ring ".line.$2" "$1 ${3-}" || ring "$calls/$1.wake" "$1 ${3-}"; }

# answer NUMBER LINE JSON
answer() {
    ring ".line.$2" "$1 $3" && return
    file=$calls/$1.response.json
    if [ ! -p "$file" ] && printf '%s' "$3" >"$file"; then wake "$1" "$2"; else wake "$1" "$2" "$3"; fi
}

# store NUMBER LINE KIND SIZE. head may read ahead, so the host sends nothing more until `stored`.
store() {
    file=$calls/$1.response.$3
    [ ! -p "$file" ] || file=/dev/null
    if ! head -c "$4" | { cat >"$file" || ! cat >/dev/null; }; then
        rm -f "$file"
        wake "$1" "$2" "$no_room"
    elif [ "$3" = json ]; then
        wake "$1" "$2"
    fi
    echo stored >&4
}

obey_host() {
    while read -r order number line rest; do
        case $order in
        answer) answer "$number" "$line" "$rest" ;;
        store) store "$number" "$line" "${rest% *}" "${rest#* }" ;;
        sweep) printf '\n%s\n' "sweep $generation $number $line $rest" >&4 ;;
        esac
    done
    printf '\n%s\n' "quit $generation" >&4
}

# sweep GENERATION TURN STDOUT_HAVE STDERR_HAVE
sweep() {
    is_number "${1-}" && is_number "${2-}" && is_number "${3-}" && is_number "${4-}" || return 0
    # The host has given this relay up for a newer one.
    [ "$1" -le "$generation" ] || exit
    say_if_ended "$launcher" && return
    send_new_requests
    send_head stdout "$3"
    send_head stderr "$4"
    say swept "$2"
}

stream() {
    generation=$1 seen=
    [ -p .bell ] || exit
    exec 4<>.bell 5<&0
    (
        exec <&5 >/dev/null 2>&1
        obey_host
    ) &
    exec 5<&- </dev/null
    give_go_ahead stream || exit
    say ready
    while read -r ring rest <&4 || [ -p .bell ]; do
        # shellcheck disable=SC2086
        case $ring in
        call) say call "$rest" ;;
        file) is_number "$rest" && seen="$seen $rest" && send_request "$rest" ;;
        look) say_if_ended "$launcher" || say look ;;
        stored) say stored ;;
        sweep) sweep $rest ;;
        quit) [ "$rest" != "$generation" ] || exit ;;
        esac
    done
}

# shellcheck disable=SC2034
mode=$1 attempt=$2 launcher=$3 max_bytes=$4 head_bytes=$5
shift 5
case $mode in
stream) stream "$@" ;;
esac
