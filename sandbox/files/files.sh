# shellcheck shell=sh
# File primitives for a backend that has only exec. Paths are absolute, so none reads as an option.

# Started as sh, yash hides each built-in that has no namesake on PATH.
# shellcheck disable=SC3040
case ${YASH_VERSION-} in ?*) set +o posixlycorrect ;; esac

fail() {
    echo "$1" >&2
    exit 1
}

need() {
    command -v "$1" >/dev/null || fail "the guest has no $1 on its PATH"
}

# ls does not open the file, so it takes no longer for a huge one.
# shellcheck disable=SC2012
print_size() {
    unset BLOCK_SIZE LS_BLOCK_SIZE
    LC_ALL=C ls -ldn "$1" 2>/dev/null | {
        read -r _ _ _ _ size _
        echo "regular $size"
    }
}

# Each type is asked for by name: a file that is renamed into place between two tests exists, and
# is not "other" for that.
stat_file() {
    if [ -h "$1" ]; then
        echo link
    elif [ -f "$1" ]; then
        print_size "$1"
    elif [ -d "$1" ]; then
        echo directory
    elif [ -p "$1" ] || [ -S "$1" ] || [ -c "$1" ] || [ -b "$1" ]; then
        echo other
    else
        echo absent
    fi
}

# descend DIRECTORY RELATIVE_PATH
descend() {
    at=$1 rest=${2:+$2/} steps=0
    while [ -n "$rest" ] && [ ! -h "$at" ] && [ -d "$at" ]; do
        at=${at%/}/${rest%%/*}
        rest=${rest#*/}
        steps=$((steps + 1))
    done
    echo "$steps"
    stat_file "$at"
}

# copy_range FIRST_BYTE SIZE
copy_range() {
    if [ "$1" = 1 ]; then
        head -c "$2"
    else
        tail -c "+$1" | head -c "$2"
    fi
}

# read_file PATH FIRST_BYTE SIZE raw|base64
# The closing dot shows the host that the output is whole. Exit code 44 means absent.
read_file() {
    [ -h "$1" ] || [ -e "$1" ] || exit 44
    if [ -h "$1" ] || [ ! -f "$1" ]; then
        fail "not a regular file"
    fi
    need head
    [ "$2" = 1 ] || need tail
    if [ "$4" = raw ]; then
        copy_range "$2" "$3" <"$1" || exit 1
    else
        need base64
        { copy_range "$2" "$3" <"$1" || echo '!'; } | base64 || exit 1
    fi
    echo .
}

# Unlike a glob, find carries names that are not text in the shell's locale.
print_names() {
    echo "$1"
    shift
    find . -mindepth 1 -maxdepth 1 "$@" -print0
}

print_entries() {
    print_names regular -type f && print_names directory -type d && print_names link -type l &&
        print_names other ! -type f ! -type d ! -type l && echo end
}

# list_directory PATH FIRST_BYTE SIZE raw|base64, framed as read_file
list_directory() {
    need find
    need head
    [ "$2" = 1 ] || need tail
    cd "$1" || exit 1
    [ -r . ] || fail "permission denied"
    if [ "$4" = raw ]; then
        print_entries | copy_range "$2" "$3" || exit 1
    else
        need base64
        print_entries | copy_range "$2" "$3" | base64 || exit 1
    fi
    echo .
}

make_parent() {
    [ -d "${1%/*}/" ] || mkdir -p "${1%/*}" || exit 1
}

# A guest need not have chmod. Another user's file is first replaced by a copy.
# shellcheck disable=SC2094
make_executable() {
    command -v chmod >/dev/null || return 0
    chmod +x "$1" 2>/dev/null && return
    need cat
    { rm -f "$1" && cat >"$1"; } <"$1" && chmod +x "$1"
}

# write_file PATH replace|append raw|base64, with the content on stdin
write_file() {
    if [ "$3" = raw ]; then need cat; else need base64; fi
    make_parent "$1"
    if [ -h "$1" ] || { [ -e "$1" ] && [ ! -f "$1" ]; }; then
        [ "$2" = replace ] || fail "not a regular file"
        rm -f "$1" || exit 1
    fi
    case $2-$3 in
    replace-raw) cat >"$1" ;;
    replace-base64) base64 -d >"$1" ;;
    append-base64) base64 -d >>"$1" ;;
    esac
}

# write_text PATH replace|append BASE64
write_text() {
    echo "$3" | write_file "$1" "$2" base64
}
