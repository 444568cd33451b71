# shellcheck shell=sh disable=SC2154,SC3040
# Runs $hc_script between marks on both streams. Expects: hc_mark, hc_stand_in, hc_input.
case ${YASH_VERSION-} in ?*) set +o posixlycorrect ;; esac
if [ -n "$hc_stand_in" ]; then
    set -f
    IFS=$hc_stand_in
    # shellcheck disable=SC2086
    set -- $hc_script
    IFS=\'
    hc_script="$*"
fi
# A signal to the group is for the script to answer, and remarks of this shell are not its stderr.
trap : HUP INT QUIT TERM USR1 USR2
exec 8>&2 2>/dev/null
echo "$hc_mark(" >&8
echo "$hc_mark<"
case $hc_input in
all) (exec sh -c "$hc_script" 2>&8 8>&-) ;;
0) (exec sh -c "$hc_script" 2>&8 8>&- </dev/null) ;;
*) head -c "$hc_input" 8>&- | (exec sh -c "$hc_script" 2>&8 8>&-) ;;
esac
echo "$hc_mark>$?"
echo "$hc_mark)" >&8
