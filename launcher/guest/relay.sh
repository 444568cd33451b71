# shellcheck shell=sh
# Carries calls between a run's files and FIFOs and the host, from the host_tools directory.
#
#   sh relay.sh MODE ATTEMPT LAUNCHER MAX_BYTES HEAD_BYTES ARGUMENT...
#
# This is the part that both modes share; the file of each follows it.
# Only one process writes to stdout, so frames never interleave. Expects: mark.

# shellcheck disable=SC2034
mode=$1 attempt=$2 launcher=$3 max_bytes=$4 head_bytes=$5 calls=host_tool_calls
shift 5

send_request() {
    stem=$calls/$1
    if is_plain_file "$stem.request.json"; then
        if is_plain_file "$stem.request.msgpack"; then
            send_blob attachment "$1" head -c "$((max_bytes + 1))" "$stem.request.msgpack"
        fi
        send_blob request "$1" head -c "$((max_bytes + 1))" "$stem.request.json"
    elif is_odd_file "$stem.request.json"; then
        say odd "$1"
    fi
}

# Calls $1 for each unanswered request that is not in $known, and adds it there if that succeeds.
each_new_request() {
    still_known=
    for file in "$calls"/*.request.json; do
        number=${file#"$calls"/}
        number=${number%.request.json}
        if ! is_number "$number" || [ -e "$calls/$number.response.json" ]; then continue; fi
        case "$known " in *" $number "*) ;; *) "$1" "$number" || continue ;; esac
        still_known="$still_known $number"
    done
    known=$still_known
}

# send_head STREAM HAVE MOST
send_head() {
    say_size "$1"
    [ "${size:?}" -le "$head_bytes" ] || size=$head_bytes
    [ "$((size - $2))" -le "$3" ] || size=$(($2 + $3))
    send_output "$1" "$2" "$size"
}

# wake NUMBER REPLY_FIFO [TEXT]: a caller waits on the FIFO that it named, or on one beside its request.
wake() { notify ".reply.$2" "$1 ${3-}" || notify "$calls/$1.wake" "$1 ${3-}"; }

# answer NUMBER REPLY_FIFO JSON. An empty JSON has been written already.
answer() {
    if [ -z "$3" ]; then
        wake "$1" "$2"
        return
    fi
    notify ".reply.$2" "$1 $3" && return
    file=$calls/$1.response.json
    if may_write "$file" && printf '%s' "$3" >"$file"; then
        wake "$1" "$2"
    elif [ "${#3}" -le 4000 ]; then
        wake "$1" "$2" "$3"
    else
        refuse_for_room "$1" "$2"
    fi
}

refuse_for_room() {
    wake "$1" "$2" '{"code":"limit","refusal":"the sandbox has no room for the response; free some disk space"}'
}
