# shellcheck shell=sh
# Finds and ends a run's processes. Expects: run_id, limit_tag.
#
# A process is the program's if it is in the program's session, or has inherited either tag: a
# variable, or a huge and unique limit on its resident set. Linux does not enforce that limit, so
# programs leave it alone, and it survives a cleared environment. A process that has shed all three
# is still found while its stdout or stderr is the program's.

# Sets the patterns that find_processes uses.
set_tags() {
    before_session='^[0-9]+ [(].*[)] . [0-9]+ [0-9]+ '
    program_tags="HOSTCALL_RUN=${run_id:?}|^Max resident set +[^ ]+ +${limit_tag:?} "
    helper_tag=HOSTCALL_HELPER=$run_id
}

nap() { sleep 0.02 2>/dev/null || sleep 1 2>/dev/null; }

# Sets $live, $parent, $session and $started for a pid, or fails if there is no such process.
inspect() {
    stat=
    # The name may hold anything, so the fields are those after the last bracket.
    { while read -r stat_line; do stat=$stat_line; done <"/proc/$1/stat"; } 2>/dev/null
    [ -n "$stat" ] || [ -e "/proc/$1/stat" ] || return 1
    # shellcheck disable=SC2086
    set -- ${stat##*) }
    live=yes parent=${2-0} session=${4-} started=${20-}
    case ${1-}:${18-} in [ZX]:[01]) live= ;; esac
}

has_proc() { [ -r "/proc/$$/stat" ]; }

is_running() {
    if has_proc; then inspect "$1" && [ -n "$live" ]; else kill -0 "$1" 2>/dev/null; fi
}

# find_processes SESSION PATTERN: sets $found to the live pids that match either.
find_processes() {
    found=
    if has grep; then
        [ "$1" -le 1 ] || set -- "$1" "$2|$before_session$1 "
        candidates=$(
            LC_ALL=C grep -l -s -E -e "$2" /proc/[0-9]*/environ /proc/[0-9]*/limits /proc/[0-9]*/stat
            [ $? -le 2 ]
        ) || return 1
        set -- ''
    else
        candidates=$(echo /proc/[0-9]*/stat)
        [ "$1" -gt 1 ] || return 0
    fi
    for candidate in $candidates; do
        candidate=${candidate#/proc/}
        candidate=${candidate%/*}
        case "$found " in *" $candidate "*) continue ;; esac
        if [ "$candidate" -gt 1 ] && inspect "$candidate" && [ -n "$live" ]; then
            [ "${1:-$session}" != "$session" ] || found="$found $candidate"
        fi
    done
    return 0
}

# Adds to $found the processes that write to the run's output FIFOs.
# shellcheck disable=SC3013
find_writers() {
    for output in "1:.stdout.${attempt-}" "2:.stderr.${attempt-}"; do
        if [ ! -p "${output#*:}" ] || [ -h "${output#*:}" ]; then continue; fi
        for candidate in /proc/[0-9]*; do
            if [ "$candidate/fd/${output%:*}" -ef "${output#*:}" ]; then found="$found ${candidate#/proc/}"; fi
        done
    done
}

# Kills what the two searches above find until nothing is left, and fails if something stays.
hunt() {
    round=0
    while [ "$((round += 1))" -le 150 ]; do
        if find_processes "$1" "$2"; then
            [ -n "$found" ] || find_writers
            [ -n "$found" ] || return 0
            for victim in $found; do
                if kill -KILL "$victim" 2>/dev/null; then hunted=sent; else hunted=${hunted:-refused}; fi
            done
        fi
        [ "$round" -le 2 ] || nap
    done
    return 1
}

# has_strays STARTED: whether a process lives that may be the program's, though it has no tag. A hard
# limit can be lowered but not lifted, so one without a limit, or with another run's, is not ours.
# Nor is one that is older than the program, or whose parent is not an older process that adopted it.
# shellcheck disable=SC2013,SC2015,SC3013
has_strays() {
    inspect $$ || return 1
    own_session=$session
    if [ -e /proc/$$/limits ]; then
        set -- "$1" limits -l '^Max resident set +[^ ]+ +[0-9]{1,12} '
    else
        set -- "$1" environ -L 'HOSTCALL_(RUN|HELPER)='
    fi
    for candidate in $(LC_ALL=C grep "$3" -s -E -e "$4" /proc/[0-9]*/"$2"); do
        candidate=${candidate#/proc/}
        inspect "${candidate%/*}" && [ -n "$live" ] && [ "$session" != "$own_session" ] || continue
        [ "$((${started:-0} - $1))" -ge 0 ] && [ "$parent" -gt 0 ] || continue
        adopter=/proc/$parent/ns/pid
        # Otherwise it is in a sandbox of its own, which was there before the program.
        if [ -e "$adopter" ] && [ ! "$adopter" -ef /proc/$$/ns/pid ]; then continue; fi
        if inspect "$parent" && [ "$((${started:-0} - $1))" -lt 0 ]; then return 0; fi
    done
    return 1
}

await_gone() {
    round=0
    while is_running "$1"; do
        [ "$((round += 1))" -le 150 ] || return 1
        nap
    done
}

# stop_program PID GROUP STARTED: sets $signal, $reach and $confirmed.
# shellcheck disable=SC2034
stop_program() {
    signal=none reach=program confirmed=no target=$1 hunted=
    set_tags
    # Keeps the launcher from recording the kill as the program's own exit.
    if [ "${PWD##*/}" = host_tools ] && [ ! -e .stopped ] && [ ! -h .stopped ]; then true 2>/dev/null >.stopped; fi
    if [ "$2" -gt 1 ]; then reach=group target=-$2; fi
    if [ "$1" -le 1 ] || { has_proc && inspect "$1" && [ "$started" != "$3" ]; }; then
        # The pid is unknown, or is another process's by now.
        set -- 0 0
    elif kill -KILL "$target" 2>/dev/null; then
        signal=sent
    elif has_proc && is_running "$1"; then
        signal=refused
    fi
    if has_proc; then
        if has grep; then reach=run; fi
        hunt "$2" "$program_tags" &&
            { [ "$1" -le 1 ] || await_gone "$1"; } && confirmed=yes
        [ "$signal" = sent ] || signal=${hunted:-$signal}
    elif [ "$1" -le 1 ] || await_gone "$target"; then
        confirmed=yes
    fi
}

# stop_helpers LAUNCHER_GROUP PROGRAM_STARTED: the launcher, its guard, the pumps and the relay.
stop_helpers() {
    set_tags
    # The launcher is older than its program, so a younger process has reused its pid.
    if has_proc && inspect "$1" && [ "$((${started:-0} - $2))" -gt 0 ]; then set -- 0; fi
    # First, so that one search is usually enough.
    [ "$1" -le 1 ] || kill -KILL "-$1" 2>/dev/null
    if has_proc; then hunt "$1" "$helper_tag"; fi
}
