# shellcheck shell=sh disable=SC2154,SC3040
# Shows what a client carries: copies stdin, prints $bytes, and fills $filler_lines lines of 1 KiB.
case ${YASH_VERSION-} in ?*) set +o posixlycorrect ;; esac

# Input may neither arrive nor end, so the copy has a timer.
if command -v sleep >/dev/null && command -v head >/dev/null; then
    exec 3<&0
    sleep 5 >/dev/null 2>&1 &
    timer=$!
    (
        read -r line && echo "got $line" && head -c "$input_size"
        kill -KILL "$timer"
    ) <&3 &
    if wait "$timer"; then kill -KILL "$!"; fi
    wait
fi
# shellcheck disable=SC2059
printf "\\nbytes $bytes\\nfiller\\n"

line=
for _ in 1 2 3 4 5 6 7 8 9 10; do line=$line$line.; done
while [ "$((filler_lines -= 1))" -ge 0 ]; do echo "$line"; done
