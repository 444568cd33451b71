# shellcheck shell=sh
# The program's environment.

# Without tzdata the C library takes a zone's name for UTC, so it gets the zone's rule instead.
use_time_zone_rule() {
    if [ -n "${HOSTCALL_TZ_RULE-}" ] && [ ! -f "/usr/share/zoneinfo/${TZ-}" ]; then
        export TZ="$HOSTCALL_TZ_RULE"
    fi
}

# Words of values are tried as names too, which at worst unsets a variable of this shell.
keep_allowed_variables() {
    set -f
    for hc_word in $(export -p); do
        hc_word=${hc_word%%=*}
        case $hc_word in
        '' | [0-9]* | *[!A-Za-z0-9_]* | export | PWD) ;;
        PATH | HOME | USER | LOGNAME | LANG | LC_ALL | LC_CTYPE | TZ | TMPDIR) ;;
        PYTHONPATH | HOSTCALL_HELPER) ;;
        *) command unset -v "$hc_word" 2>/dev/null ;;
        esac
    done
    set +f
}

# set_python_path RUN_DIR: the shim comes first, and nothing that could name a file in work/ stays.
set_python_path() {
    hc_rest=${PYTHONPATH-}:
    PYTHONPATH=$1/host_tools
    while [ -n "$hc_rest" ]; do
        hc_entry=${hc_rest%%:*}
        hc_rest=${hc_rest#*:}
        case $hc_entry/ in
        / | "$1"/* | /proc/* | */./* | */../* | *//?*) ;;
        /*) PYTHONPATH=$PYTHONPATH:$hc_entry ;;
        esac
    done
    export PYTHONPATH PYTHONNOUSERSITE=1
}
