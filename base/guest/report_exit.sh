# shellcheck shell=sh
# Runs its arguments and writes their exit code to descriptor 9, for a parent that cannot wait.
# A signal to the group is the command's to answer, and this shell's remarks are not its stderr.
trap : HUP INT QUIT TERM USR1 USR2
exec 8>&2 2>/dev/null
(exec "$@" 2>&8 8>&- 9>&-)
echo "$?" >&9
