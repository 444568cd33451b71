# shellcheck shell=sh
# What the hardening probes share. A probe ends by printing one line: its outcome, then why.

conclude() {
    printf '%s\n' "$*"
    exit 0
}

have() {
    command -v "$1" >/dev/null 2>&1
}

need_file() {
    [ -r "$1" ] || conclude skipped "the guest has no $1"
}

need_program() {
    have "$1" || conclude skipped "the guest has no $1 command"
}

# Prints what follows the key $2 in the file $1.
field() {
    while read -r key value; do
        [ "$key" = "$2" ] && printf '%s\n' "$value" && return
    done <"$1"
    return 1
}

# Calls $1 for each mount, with mount_source, mount_point, mount_mode (ro or rw), mount_type and
# mount_options set.
# shellcheck disable=SC2034
each_mount() {
    need_file /proc/self/mountinfo
    while read -r _ _ _ mount_source mount_point mount_mode rest; do
        case $mount_point in
        *\\*) mount_point=$(unescape "$mount_point") ;;
        esac
        mount_mode=${mount_mode%%,*}
        rest=${rest#*- }
        mount_type=${rest%% *}
        mount_options=,${rest##* },
        case $mount_options in ,ro,*) mount_mode=ro ;; esac
        "$1"
    done </proc/self/mountinfo
}

# The kernel writes \040 where printf reads \0040.
unescape() {
    escaped=$1
    while [ "${escaped#*\\}" != "$escaped" ]; do
        printf '%s' "${escaped%%\\*}"
        escaped=${escaped#*\\}
        printf '%b' "\\0${escaped%"${escaped#???}"}"
        escaped=${escaped#???}
    done
    printf '%s' "$escaped"
}

is_within() {
    case $1/ in "${2%/}"/*) return 0 ;; esac
    return 1
}

is_running() {
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
    case ${stat##*) } in [ZX]*) return 1 ;; esac
}
