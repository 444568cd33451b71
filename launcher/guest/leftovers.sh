# shellcheck shell=sh
# Finds the directories that hosts made under a work root, and stops a run that has no host.

# A kind may put its runs one level down. Another user's directory could name any run as dead.
list_owned() {
    if cd -- "$1" 2>/dev/null; then
        for path in */hostcall-*.* hostcall-*.*; do
            case $path in *[!A-Za-z0-9._/-]*) continue ;; esac
            # shellcheck disable=SC3067
            if [ -d "$path" ] && [ -O "$path" ] && [ ! -h "$path" ] && [ ! -h "${path%/*}" ]; then
                say owned "$path"
            fi
        done
    elif [ -e "$1" ]; then
        say denied
    fi
    say over
}

# The host that knew the pids is gone, so only the run's tags can tell its processes.
stop_abandoned() {
    if has_proc && has grep; then
        cd /proc || exit
        stop_program 0 0 0
        stop_helpers 0 || confirmed=no
        say stopped "${confirmed:?}"
    else
        say blind
    fi
    say over
}
