# shellcheck shell=sh
# Makes a workspace, or mends one that an earlier program removed or locked.
# Expects: workspace.

umask 077
for directory in "${workspace:?}" "$workspace/work"; do
    [ ! -h "$directory" ] && mkdir -p -- "$directory" || exit 1
    chmod u+rwx "$directory" 2>/dev/null
done
cd "$workspace/work" || exit 1
