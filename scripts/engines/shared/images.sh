# shellcheck shell=bash
# Guest images made from this machine's own programs, so that no registry is needed.

guest_images=(busybox python node)

# copy_in PATH...: to the same paths below the current folder.
copy_in() {
    cp -RL --parents --preserve=mode,timestamps "$@" .
}

copy_libraries_of() {
    local libraries
    mapfile -t libraries < <(ldd "$@" | grep -oP '\s\K/\S+(?= \(0x)' | sort -u)
    copy_in "${libraries[@]}"
}

fill_busybox() {
    local applet
    mkdir -p bin etc root usr/bin
    mkdir -m 1777 tmp
    cp "$(unpacked busybox-static)/bin/busybox" bin/
    for applet in $(bin/busybox --list); do
        [[ -e bin/$applet ]] || ln -s busybox "bin/$applet"
    done
    ln -s /bin/env usr/bin/env
    printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false >etc/passwd
    printf '%s\n' root:x:0: nogroup:x:65534: >etc/group
}

fill_python() {
    local library
    library=$("${python:?}" -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
    fill_busybox
    copy_in "$python" "$library"
    rm -rf ".$library"/{test,config-*,idlelib,lib2to3}
    copy_libraries_of "$python" "$library"/lib-dynload/*.so
}

fill_node() {
    local node builtins
    node=$(node -p process.execPath)
    fill_busybox
    cp "$node" usr/bin/node
    copy_libraries_of "$node"
    # Debian's node loads some of its built-in modules from here.
    for builtins in /usr/share/nodejs/{acorn,acorn-walk,cjs-module-lexer,undici}; do
        [[ ! -d $builtins ]] || copy_in "$builtins"
    done
}

pack_image() {
    mkdir root
    (
        cd root || exit
        "fill_$1"
    )
    tar -C root --owner=0 --group=0 -cf root.tar .
    rm -rf root
}

# for_each_image COMMAND...: runs COMMAND ARCHIVE NAME for each image, where ARCHIVE is a tar of
# its files and NAME is localhost/hostcall-test:busybox, :python or :node.
for_each_image() {
    local image recipe
    unpack_debian busybox-static
    need_command node nodejs
    recipe=$(cksum <"${BASH_SOURCE[0]}")
    for image in "${guest_images[@]}"; do
        cached "images/$image-${recipe%% *}" pack_image "$image"
        "$@" "${cache:?}/images/$image-${recipe%% *}/root.tar" "localhost/hostcall-test:$image"
    done
}
