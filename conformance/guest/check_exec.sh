# shellcheck shell=sh
# The guest's side of the exec suite. The first argument names a function.

exit_with() { exit "$1"; }

# SIGKILL, which no wrapper can have told the shell to ignore.
kill_self() { kill -KILL $$; }

print_on_both() {
    printf %s "$1"
    printf %s "$2" >&2
}

print_words() { printf '[%s]' "$@"; }

print_kibibytes() {
    line=0123456789abcdef
    for _ in 1 2 3 4 5 6; do line=$line$line; done
    count=0
    while [ "$count" -lt "$1" ]; do
        printf %s "$line"
        count=$((count + 1))
    done
}

print_binary() { printf 'a\000\377\r\n\200'; }

leave_file() { : >left; }

find_file() { [ -f left ]; }

# Gives up when the probe's directory is removed, so that no wait outlives its probe.
pause() { [ -d "$PWD" ] && { sleep 0.05 2>/dev/null || sleep 1; }; }

start_child() {
    (
        exec </dev/null >/dev/null 2>&1
        until [ -e ping ]; do pause || exit; done
        : >pong
    ) &
    echo $! >child.pid
}

ping_child() {
    read -r child <child.pid && : >ping || return
    while [ ! -e pong ] && kill -0 "$child" 2>/dev/null; do pause || return; done
    [ -e pong ]
}

# Ends by itself in a sandbox that fails to end it.
linger() {
    count=0
    while [ "$count" -lt 60 ] && [ -d "$PWD" ]; do
        sleep 1
        count=$((count + 1))
    done
}

"$@"
