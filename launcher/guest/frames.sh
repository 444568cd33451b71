# shellcheck shell=sh
# How guest scripts speak to the host, from the run's host_tools directory. A frame is a line that
# starts with $mark, so an engine's banners are told apart. Expects: mark, attempt.
#
# Programs that every run starts are given LC_ALL=C, since loading a locale is much of their cost.

# Started as sh, yash hides each built-in that has no namesake on PATH.
# shellcheck disable=SC3040
case ${YASH_VERSION-} in ?*) set +o posixlycorrect ;; esac

has() { command -v "$1" >/dev/null 2>&1; }

say() { printf '%s %s\n' "${mark:?}" "$*"; }

# send_blob KIND WORDS COMMAND...: the command's output follows the frame, up to an end line.
send_blob() {
    blob_kind=$1 blob_words=$2
    shift 2
    if [ "${encoding-}" = base64 ]; then
        say "$blob_kind:base64" "$blob_words"
        "$@" | base64
    else
        say "$blob_kind" "$blob_words"
        "$@"
    fi
    printf '\n%s end\n' "$mark"
}

is_number() { case $1 in '' | *[!0-9]*) return 1 ;; esac; }

is_plain_file() { [ -f "$1" ] && [ ! -h "$1" ]; }

# Not "exists and is not plain", which is also true of a plain file that arrives between the tests.
is_odd_file() { [ -h "$1" ] || [ -p "$1" ] || [ -d "$1" ] || [ -S "$1" ] || [ -c "$1" ] || [ -b "$1" ]; }

# Writing would block on a FIFO that the program planted, and would follow its link.
may_write() { ! is_odd_file "$1"; }

make_empty() { may_write "$1" && true >"$1"; }

# In a shared /tmp, another user may have seen a run's name in the process list and come first.
# shellcheck disable=SC3065,SC3067
is_planted() { [ -k "${1%/*}/" ] && { [ -h "$1" ] || [ ! -O "$1" ]; }; }

# Opened for reading too, so that a FIFO without a reader does not block.
notify() { [ -p "$1" ] && printf '%s\n' "$2" 1<>"$1"; }

# Only the launcher of this attempt starts its program; those of lost attempts exit.
give_go_ahead() {
    if [ ! -s .go ] && may_write .go; then printf '%s %s\n' "${attempt:?}" "$1" >.go || return; fi
    for fifo in .go.*; do notify "$fifo" go; done
    return 0
}

say_exit() {
    is_plain_file program_exit_code || return
    set -- .exit.*
    if [ "$#" = 1 ] && is_number "${1#.exit.}"; then
        say exit "${1#.exit.}"
        return
    fi
    # read has no bound, and would take hours over a huge forgery.
    if has head; then code=$(LC_ALL=C head -c 8 program_exit_code); else read -r code <program_exit_code; fi &&
        is_number "$code" && say exit "$code"
}

# say_if_ended LAUNCHER: it is looked at first, since it writes the marker just before it exits.
say_if_ended() {
    if [ "$1" -le 1 ] || is_running "$1"; then say_exit; else say_exit || say gone; fi
}

# Sets $size to that of an output stream, and tells the host.
say_size() {
    size=0
    if is_plain_file "program_$1" && [ -s "program_$1" ]; then
        size=$(LC_ALL=C wc -c <"program_$1") || size=0
        size=$((size + 0))
    fi
    say size "$1" "$size"
}

# slice FILE FROM TO
slice() {
    if [ "$2" -eq 0 ]; then head -c "$3" "$1"; else tail -c "+$(($2 + 1))" "$1" | head -c "$(($3 - $2))"; fi
}

# send_output STREAM FROM TO
send_output() {
    [ "$3" -le "$2" ] || send_blob output "$1 $2" slice "program_$1" "$2" "$3"
}
