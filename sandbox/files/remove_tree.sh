# shellcheck shell=sh

# Succeeds only if the path is gone. Neither rm -r nor chmod -R follows a link that it meets, but
# chmod follows one that it is given.
remove_tree() {
    LC_ALL=C rm -rf -- "$1" 2>/dev/null || (
        # Started as sh, yash hides its own [ unless PATH has one too.
        # shellcheck disable=SC3040
        case ${YASH_VERSION-} in ?*) set +o posixlycorrect ;; esac
        [ ! -h "$1" ] && chmod -R u+rwX -- "$1" 2>/dev/null
        rm -rf -- "$1"
    ) || return 1
    ! { [ -e "$1" ] || [ -h "$1" ]; } 2>/dev/null
}
