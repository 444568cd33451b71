# shellcheck shell=bash
# Engines are unpacked, not installed: installing would start services and displace the machine's
# own clients.

cache=${HOSTCALL_ENGINES_CACHE:-${root:?}/build-engines}

# cached NAME COMMAND...: unless $cache/NAME exists, runs COMMAND in a new folder that becomes it.
cached() {
    local folder=$cache/$1
    shift
    [[ ! -d $folder ]] || return 0
    mkdir -p "${folder%/*}"
    (
        flock 9
        [[ ! -d $folder ]] || exit 0
        rm -rf "$folder.partial"
        mkdir "$folder.partial"
        cd "$folder.partial" || exit
        "$@"
        mv "$folder.partial" "$folder"
    ) 9>"$folder.lock"
}

download_and_unpack() {
    local download=(apt-get -qq -o APT::Sandbox::User=root download "$1")
    say "unpacking Debian's $1"
    "${download[@]}" || { apt-get -qq update && "${download[@]}"; } ||
        die "cannot download Debian's package $1"
    dpkg -x ./*.deb .
    rm ./*.deb
}

# unpack_debian PACKAGE...: without their dependencies.
unpack_debian() {
    local package
    for package; do
        cached "debian/$package" download_and_unpack "$package"
    done
}

# unpacked PACKAGE: prints the folder that stands for / in the package.
unpacked() {
    echo "$cache/debian/$1"
}
