# shellcheck shell=sh
# Makes a workspace, or mends one that an earlier program removed or locked.
# Expects: workspace, keeps_reserve.

umask 077
for directory in "${workspace:?}" "$workspace/work"; do
    [ ! -h "$directory" ] && mkdir -p -- "$directory" || exit 1
    chmod u+rwx "$directory" 2>/dev/null
done
cd "$workspace/work" || exit 1

# A run needs room for its own files, even one that is to free the disk. So 256 KiB are held while
# as much again is free, and are given up once it is not.
[ -n "${keeps_reserve-}" ] || exit 0
if [ ! -f ../reserve ] || [ -h ../reserve ] || [ ! -w ../reserve ]; then rm -rf ../reserve; fi
if (printf '%524288s' '' >../reserve && printf '%262144s' '' >../reserve) 2>/dev/null; then
    exit 0
fi
rm -f ../reserve
exit 28
