# shellcheck shell=sh
# An execution needs room for its own files, even one that is to free the disk. So 256 KiB are held
# while as much again is free, and are given up once it is not.
# Expects: work_root, keeps_reserve.

[ -n "${keeps_reserve-}" ] || exit 0
reserve=${work_root:?}/.reserve
if [ ! -f "$reserve" ] || [ -h "$reserve" ] || [ ! -w "$reserve" ]; then rm -rf "$reserve"; fi
if (printf '%524288s' '' >"$reserve" && printf '%262144s' '' >"$reserve") 2>/dev/null; then
    exit 0
fi
rm -f "$reserve"
exit 28
