# shellcheck shell=sh
# Starts one program, records how it ended, and cleans up if the host never comes back.
#
#   sh launcher.sh keep ATTEMPT SESSIONS [TRACKED]   the launcher, which runs the next line as its child
#   sh launcher.sh start ATTEMPT SESSIONS   reports its pid, awaits the go-ahead, becomes the program
#
# SESSIONS is 1 where the guest has setsid. TRACKED is 1 in a sandbox that tracks the run's processes
# and dies with its host. Expects: hc_run, hc_work, hc_interpreter, hc_program, run_id, hc_language,
# hc_fallback, tag_kib, output_blocks, lease, message_bytes, and the function export_variables.

is_chosen() { is_plain_file .go && read -r chosen channel 2>/dev/null <.go && [ "$chosen" = "$attempt" ]; }

# A file as stderr would be truncated by `>/dev/stderr`, so output passes through a FIFO.
pump() {
    ulimit -f "${output_blocks:?}"
    # Room set aside, so that a program which fills the disk can still say so.
    if has fallocate; then true >>"program_$1" && LC_ALL=C fallocate -n -l 65536 "program_$1"; fi
    exec 3<".$1.$attempt"
    if ! LC_ALL=C cat <&3 >>"program_$1"; then
        make_empty ".$1.cut"
        notify .requests look
        cat <&3 >/dev/null
    fi
    make_empty ".$1.done"
}

# The host extends the lease by appending a new total, in seconds since the launch.
await_lease_end() {
    slept=0
    while [ "$slept" -lt "${lease:?}" ]; do
        LC_ALL=C sleep "$((lease - slept))" || return
        slept=$lease
        is_plain_file .lease || continue
        while read -r granted; do
            if is_number "$granted"; then lease=$granted; fi
        done <.lease
    done
}

guard() {
    await_lease_end || exit
    # The program may outlive its files, but only /proc can tell whether the pid is still its own.
    [ -d "${hc_run:?}" ] || has_proc || exit
    if [ -s .go ] && ! is_chosen; then exit; fi
    stop_program "$1" "$2" "$3"
    remove_tree "$hc_run"
    [ "$sessions" = 0 ] || kill -KILL 0
}

# Tells the host that it needs no exec to stop the run: all the output is saved, and no helper is
# left. The relays of the exchange channel leave timers behind.
record_drain() {
    wait
    [ "$channel" != exchange ] && [ -e .stdout.done ] && [ -e .stderr.done ] || return
    [ ! -e .stdout.cut ] && [ ! -e .stderr.cut ] && may_write .drained && echo "$code" >.drained
}

keep() {
    trap '' HUP
    # Held open, so that notifications are kept while no relay listens.
    if [ -p .requests ]; then exec 4<>.requests; fi
    # Given up for the exit marker if the program fills the disk.
    echo >.reserve
    exec 5>&1 >/dev/null
    if [ "$sessions" = 1 ]; then set -- setsid sh; else set -- sh; fi
    (
        unset HOSTCALL_HELPER
        export HOSTCALL_RUN="${run_id:?}"
        exec "$@" launcher.sh start "$attempt" "$sessions" >&5 4>&- 5>&-
    ) &
    program=$!
    exec 5>&-
    if [ -p ".stdout.$attempt" ]; then
        pump stdout &
        pump stderr &
    fi
    if [ "$tracked" = 0 ] && has sleep; then
        started=0
        if has_proc; then inspect "$program"; fi
        guard "$program" "$((sessions * program))" "$started" &
    fi
    wait "$program"
    code=$?
    [ -w . ] || chmod u+rwx "$hc_run" "$hc_run/host_tools"
    if is_chosen && [ ! -e .stopped ] && [ ! -e program_exit_code ] && [ ! -h program_exit_code ]; then
        make_empty .reserve
        echo "$code" >program_exit_code
        # A name is read without starting a process.
        make_empty ".exit.$code"
    else
        code=
    fi
    notify .requests look
    if [ "$tracked" = 1 ] && [ -n "$code" ]; then record_drain; fi
}

await_go_ahead() {
    if [ -p ".go.$attempt" ]; then
        [ -s .go ] || read -r _ <&3
        exec 3<&-
    fi
    # Without sleep there is no guard either, so the wait is bounded by a count.
    spins=0
    until read -r _ 2>/dev/null <.go; do
        [ -e launcher.sh ] && [ "$((spins += 1))" -le 5000000 ] || exit
        if has sleep; then nap; fi
    done
    is_chosen
}

print_if_program() {
    case $1 in /*) [ -f "$1" ] && [ -x "$1" ] && command -v "$1" ;; *) false ;; esac
}

# Not `command -v`, which gives no path for a built-in or one of busybox's applets.
find_interpreter() {
    case ${hc_interpreter:?} in */*)
        print_if_program "$hc_interpreter"
        return
        ;;
    esac
    folders=$PATH:
    while [ -n "$folders" ]; do
        print_if_program "${folders%%:*}/$hc_interpreter" && return
        folders=${folders#*:}
    done
    false
}

# A kind's own program may be missing, or not be source text. And as Python is the default language,
# the interpreter may be any other.
become_python() {
    case ${hc_interpreter##*/} in *python* | *pypy*) ;; *) return ;; esac
    case ${hc_program:?} in *.py) if [ -f "$hc_program" ] && [ -f "$1" ]; then
        export HOSTCALL_MESSAGE_BYTES="${message_bytes:?}"
        exec "$hc_interpreter" "$1" "$hc_program"
    fi ;; esac
}

become_javascript() {
    export HOSTCALL_MESSAGE_BYTES="${message_bytes:?}"
    export NODE_PATH="$1${NODE_PATH:+:$NODE_PATH}"
    exec "$hc_interpreter" --require "$1/host_tools/preload.cjs" "${hc_program:?}"
}

become_sh() {
    export PATH="$1:$PATH"
    if chmod +x "$1/host_tools" 2>/dev/null && [ -x "$1/host_tools" ]; then
        exec "$hc_interpreter" "$hc_program"
    fi
    # Without chmod, or on a noexec mount, a function stands in for the command.
    # shellcheck disable=SC2016
    exec "$hc_interpreter" -c \
        'hc_shim=$1; shift; host_tools() { sh "$hc_shim" "$@"; }; . "$0"' "$hc_program" "$1/host_tools"
}

start() {
    if [ -p ".go.$attempt" ]; then exec 3<>".go.$attempt"; fi
    started=0
    if has_proc; then inspect $$; fi
    hc_interpreter=$(
        export_variables
        find_interpreter || { [ -n "${hc_fallback?}" ] && hc_interpreter=$hc_fallback && find_interpreter; }
    )
    if [ -z "$hc_interpreter" ]; then
        echo no_interpreter
        exit
    fi
    echo launched "$$" "$((sessions * $$))" "${started:-0}" "$PPID"
    exec >/dev/null
    await_go_ahead || exit

    if [ -p ".stdout.$attempt" ]; then
        exec >".stdout.$attempt" 2>".stderr.$attempt"
    else
        exec >>program_stdout 2>>program_stderr
    fi
    # shellcheck disable=SC3045 # not POSIX, but every shell has it
    ulimit -m "${tag_kib:?}" 2>/dev/null
    cd "${hc_work:?}" || exit 125
    unset OLDPWD
    export PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1 PYTHONUTF8=1
    export_variables
    set_python_path "$hc_run"
    case ${hc_language:?} in
    python) become_python "$hc_run/host_tools/host_tools_run.py" ;;
    javascript) become_javascript "$hc_run/host_tools/node_modules" ;;
    sh) become_sh "$hc_run/host_tools/bin" ;;
    esac
    exec "$hc_interpreter" "${hc_program:?}"
}

attempt=$2 sessions=$3 tracked=${4-0}
case $1 in
keep) keep ;;
start) start ;;
esac
