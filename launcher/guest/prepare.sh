# shellcheck shell=sh
# The first exec of a run: makes its directories, writes small files and starts the launcher.
# Expects: run, run_id, attempt, and tracked, which is 1 if the sandbox ends all that this starts.

give_up() {
    say failed "$1"
    say over
    exit 0
}

make_directories() {
    umask 077
    LC_ALL=C mkdir -p -- "${run:?}/work" "$run/host_tools/host_tool_calls" "$@" || give_up mkdir
    umask 022
    if is_planted "$run"; then
        echo "$run is a link, or another user's" >&2
        give_up mkdir
    fi
    cd "$run/host_tools" || give_up cd
    # An exec that was given up on may still arrive, long after a later one has started the program.
    [ ! -e .go ] || give_up late
}

put() { printf '%s' "$2" >"$1" || give_up write; }

# The launcher needs only its own file, so the others are written while it starts.
launch() {
    found=
    for program in setsid sleep cat mkfifo head tail wc grep base64; do
        if has "$program"; then found="$found $program"; fi
    done
    [ ! -r "/proc/$$/stat" ] || found="$found proc"
    if has mkfifo; then
        set -- ".go.${attempt:?}"
        [ -p .requests ] || set -- "$@" .requests .relay
        if has cat; then set -- "$@" ".stdout.$attempt" ".stderr.$attempt"; fi
        if LC_ALL=C mkfifo "$@" 2>/dev/null; then found="$found fifo"; fi
    fi
    say "has$found"

    sessions=0
    set -- sh
    if has setsid; then
        sessions=1
        # A sandbox that tracks has already given this exec a session of its own.
        [ "${tracked:?}" = 1 ] || set -- setsid sh
    fi
    # The report comes before the program exists, so the program cannot forge it.
    (
        export HOSTCALL_HELPER="${run_id:?}"
        exec </dev/null 2>/dev/null
        (exec "$@" launcher.sh keep "$attempt" "$sessions" "$tracked") &
    ) | {
        read -r report
        say "${report:-failed launcher}"
    } &
}

await_report() {
    wait
    say over
}
