# shellcheck shell=sh disable=SC2154 # relay.sh comes first
# The relay for one exec: it delivers responses, and then waits for a request or the exit.

# Sends a request if the reply has room. One that no reply could hold is left for the host to read.
offer_request() {
    cost=100 attached=
    for part in json msgpack; do
        is_plain_file "$calls/$1.request.$part" || continue
        bytes=$(wc -c <"$calls/$1.request.$part") || bytes=0
        [ "$((bytes + 0))" -le "$max_bytes" ] || bytes=$max_bytes
        cost=$((cost + bytes + 100))
        [ "$part" = json ] || attached=attached
    done
    if [ "$cost" -le "$room" ] && { [ "$encoding" != none ] || [ "$cost" -eq 100 ]; }; then
        room=$((room - cost))
        send_request "$1"
    elif [ -z "$news" ]; then
        say bulky "$1" "$attached"
    else
        return 1
    fi
    news=yes
}

# Wakes the relay now and then, for requests that came with no notification, and ends the wait
# after five seconds.
tick() {
    for pause in 0.05 0.1 0.2 0.4 0.75 1 1; do
        sleep "$pause" || sleep 1
        printf '\n%s\n' nudge >&4
    done
    # Repeated, in case the relay of an exec that the host has lost takes the tick.
    for pause in 1.5 1 1 1 1 1 1 1; do
        sleep "$pause" || sleep 1
        printf '\n%s\n' "tick $sequence" >&4
    done
}

await_news() {
    news='' ticker=''
    until say_if_ended "$launcher"; do
        each_new_request offer_request
        [ -z "$news" ] || break
        if [ -z "$ticker" ]; then
            (
                exec </dev/null >/dev/null 2>&1
                tick
            ) &
            ticker=$!
        fi
        read -r notification rest <&4
        case $notification in
        look) news=yes ;;
        tick) [ "$rest" != "$sequence" ] || news=yes ;;
        esac
    done
    [ -z "$ticker" ] || kill "$ticker"
}

# exchange SEQUENCE STDOUT_HAVE STDERR_HAVE ENCODING ROOM KNOWN [NUMBER JSON]...
# With the sequence number 0 it only delivers.
exchange() {
    sequence=$1 stdout_have=$2 stderr_have=$3 encoding=$4 room=$5 known=$6
    shift 6
    [ -p .requests ] && give_go_ahead exchange || exit
    exec 4<>.requests
    while [ "$#" -ge 2 ]; do
        answer "$1" - "$2"
        shift 2
    done
    if [ "$sequence" != 0 ]; then
        room=$((room - ${#known}))
        await_news
        say "known$known"
        [ "$encoding" != none ] || room=0
        send_head stdout "$stdout_have" "$((room / 2))"
        send_head stderr "$stderr_have" "$((room / 2))"
    fi
    say over
}
