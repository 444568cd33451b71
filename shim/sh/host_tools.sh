#!/bin/sh
# host_tools [--whole] NAME [JSON | -]: calls a tool of the host, and prints its value as JSON.
#
# A small call on the stream channel uses only built-ins.

# Started as sh, yash hides each built-in that has no namesake on PATH.
# shellcheck disable=SC3040
case ${YASH_VERSION-} in ?*) set +o posixlycorrect ;; esac
export LC_ALL=C

calls=host_tool_calls
# The relay reads a byte per system call, so only this much is sent through a FIFO.
max_inline=2000
# Larger responses are never refusals, and never have their non-ASCII text escaped.
max_escaped=65536
# Call N hands its FIFO on to call N + stride, which needs no lock.
stride=16
# The relay nudges the reply FIFOs whose names start so, as sh cannot read with a timeout.
fifo_prefix=0000000000000

# mksh has no built-in printf.
case ${KSH_VERSION-} in
?*) say() { print -r -- "$1"; } ;;
*) say() { printf '%s\n' "$1"; } ;;
esac

has() { command -v "$1" >/dev/null 2>&1; }

refuse() {
    say "host_tools: $1: $2" >&2
    exit 1
}

# Sets $id to a call number as file names spell it.
spell() {
    case $1 in ?) id=000$1 ;; ??) id=00$1 ;; ???) id=0$1 ;; *) id=$1 ;; esac
}

is_claimed() { spell "$1" && [ -e "$calls/$id.claim" ]; }

# In a session, sets $execution to the member that names the running one. Claims below $lowest may
# have been removed, but the host remembers their numbers.
join_execution() {
    { read -r token lowest <"$HOSTCALL_SESSION"; } 2>/dev/null || lowest=
    [ -n "$lowest" ] || refuse unavailable "no tool runs between a session's executions"
    members=$((members + 1)) execution="\"execution\":\"$token\","
}

# Sets $number and $id. Claims are dense, so doubling and halving find their end.
claim() {
    number=$((lowest > 1 ? lowest - 1 : 0))
    while :; do
        step=1
        while is_claimed "$((number + step))"; do step=$((step * 2)); done
        while [ "$((step /= 2))" -gt 0 ]; do
            if is_claimed "$((number + step))"; then number=$((number + step)); fi
        done
        number=$((number + 1))
        spell "$number"
        set -C
        true 2>/dev/null >"$calls/$id.claim" && break
        [ -e "$calls/$id.claim" ] || refuse unavailable "cannot claim a call number in $PWD/$calls"
    done
    set +C
}

# Sets $quoted to the inside of a JSON string.
quote() {
    quoted='' rest=$1
    while :; do
        plain=${rest%%[\\\"]*}
        quoted=$quoted$plain rest=${rest#"$plain"}
        case $rest in
        '') return ;;
        \"*) quoted=$quoted\\\" ;;
        *) quoted=$quoted\\\\ ;;
        esac
        rest=${rest#?}
    done
}

show_with_awk() { awk -f bin/show.awk; }

show_text() {
    case $1 in *\\*) if has awk; then
        say "$1" | show_with_awk
        return
    fi ;; esac
    case $1 in
    '{"value":'*)
        text=${1#????????:}
        say "${text%?}"
        ;;
    *)
        code=${1##*\"code\":\"} text=${1#*\"refusal\":\"}
        text=${text%\"\}}
        refuse "${code%%\"*}" "${text%\",\"code\":\"*}"
        ;;
    esac
}

# show_file FILE ENDING: ENDING counts the bytes after the JSON.
show_file() {
    size=$(wc -c <"$1") || refuse unavailable "cannot read the response"
    if [ "$((size + 0))" -le "$max_escaped" ] && has awk; then
        show_with_awk <"$1"
    elif [ "$(head -c 3 "$1")" = '{"v' ]; then
        tail -c +10 "$1" | head -c "$((size - 10 - $2))" && say ''
    else
        show_text "$(cat "$1")"
    fi
}

# Shows the response that a notification carried or announced, and removes the call's files.
finish() {
    if [ -n "$1" ]; then
        (show_text "$1")
    else
        (show_file "$stem.response.json" "$(($(tail -c 1 "$stem.response.json" | wc -l)))")
    fi
    status=$?
    rm -f "$stem.request.json" "$stem.response.json" "$stem.wake"
    exit "$status"
}

notify() { say "
$1" 1<>.requests; }

take_fifo() {
    spare=.spare.$((number % stride))
    # The number is there twice, so that a half-written note matches nothing.
    { read -r first fifo last <"$spare"; } 2>/dev/null &&
        [ "$first $last" = "$((number - stride)) $((number - stride))" ] && return
    fifo=$fifo_prefix$number
    mkfifo ".reply.$fifo" 2>/dev/null
}

pass_fifo_on() {
    if is_claimed "$((number + stride))"; then
        rm -f ".reply.$fifo"
    else
        say "$number $fifo $number" 2>/dev/null 1<>"$spare"
    fi
}

call_by_fifo() {
    exec 3<>".reply.$fifo"
    notification="call $id $fifo ${#1} $1"
    notify "$notification"
    # The notification may have been lost. The host knows a call that it has already seen.
    while read -r heard response <&3 && [ "$heard" != "$id" ]; do
        [ "$heard" != nudge ] || notify "$notification"
    done
    pass_fifo_on
    [ -n "$response" ] || finish ''
    show_text "$response"
    exit
}

write_request() {
    say "$opening" &&
        if [ "$arguments" = - ]; then cat; else say "$arguments"; fi &&
        say '}'
}

# A response that the host writes itself ends with a newline, and holds no other.
poll_for_response() {
    naps=0
    until [ -s "$stem.response.json" ] && [ "$(($(wc -l <"$stem.response.json")))" -gt 0 ]; do
        if [ "$((naps += 1))" -le 20 ]; then pause=0.005; else pause=0.05; fi
        sleep "$pause" 2>/dev/null || sleep 1 2>/dev/null
    done
}

call_by_file() {
    if [ "$channel" != poll ]; then
        mkfifo "$stem.wake" || refuse limit "cannot make a FIFO; free some disk space"
        exec 3<>"$stem.wake"
    fi
    if ! write_request >"$stem.part" || ! mv "$stem.part" "$stem.request.json"; then
        rm -f "$stem.part" "$stem.wake"
        refuse limit "cannot write the request; send less, or free some disk space"
    fi
    response=
    if [ "$channel" = poll ]; then
        poll_for_response
    else
        notify "file $id"
        read -r _ response <&3
    fi
    finish "$response"
}

members=4 whole=''
if [ "${1-}" = --whole ]; then
    members=5 whole='"whole":true,'
    shift
fi
case $#:${1-} in
[12]:--help | [12]:-h | [!12]:* | [0-9][0-9]*:*)
    say "usage: host_tools NAME [JSON | -]
Give the arguments as one quoted JSON object, or - to read them from stdin.
With --whole before NAME, it prints the value and any content that came beside it." >&2
    exit 2
    ;;
esac
arguments=${2-'{}'}
quote "$1"

case $0 in /*) home=${0%/*} ;; */*) home=./${0%/*} ;; *) home=. ;; esac
cd -P "$home/.." || refuse unavailable "the run is over"
{ read -r _ channel <.go; } 2>/dev/null || channel=poll
execution='' lowest=1
[ -z "${HOSTCALL_SESSION-}" ] || join_execution
claim
stem=$calls/$id
# With the count, the host refuses arguments whose text would add members to the envelope.
opening="{\"id\":\"$id\",\"members\":$members,$whole$execution\"name\":\"$quoted\",\"arguments\":"

if [ "$channel" = stream ] && [ "$arguments" != - ] &&
    [ "$((${#opening} + ${#arguments}))" -le "$max_inline" ]; then
    case $opening$arguments in
    *[!\ -~]*) ;;
    *) take_fifo && call_by_fifo "$opening$arguments}" ;;
    esac
fi
call_by_file
