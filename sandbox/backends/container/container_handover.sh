# shellcheck shell=sh
# Runs the mounted program $0 with these arguments. The mount is noexec if the host's TMPDIR is, and
# a copy runs instead.
"$0" "$@" || {
    status=$?
    [ "$status" -eq 126 ] || exit "$status"
    trap 'rm -f /tmp/.hostcall' EXIT
    cp "$0" /tmp/.hostcall && /tmp/.hostcall "$@"
}
