# shellcheck shell=sh disable=SC3067
# Empties the scratch places, or fails if something that a program made may be left. It starts no
# process when there is nothing to remove. What another user owns came with the image.
# Expects: work_root, remove_tree.

is_ours() { [ -O "$1" ] || [ -h "$1" ]; }

# Never enters another mount, such as a share under /tmp.
empty() {
    { [ -r "$1" ] && [ -w "$1" ] && [ -x "$1" ]; } || [ ! -O "$1" ] || chmod u+rwx "$1" || exit 1
    for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        is_ours "$entry" || continue
        case $mounts in
        *"$newline$entry$newline"*) ;;
        *"$newline$entry/"*) [ ! -h "$entry" ] && empty "$entry" || exit 1 ;;
        *) remove_tree "$entry" || exit 1 ;;
        esac
    done
}

newline='
'
mounts=$newline
while read -r _ path type options _; do
    mounts=$mounts$path$newline
    case $path in
    *\\*) exit 1 ;; # escaped, so it would not be recognised
    /tmp | "${work_root:?}" | /dev | /dev/* | /proc/* | /sys/*) continue ;;
    esac
    # An image's volume may have started with files, which only a new sandbox gives back.
    case $type,$options in tmpfs,rw*)
        [ -w "$path" ] || continue
        for entry in "$path"/* "$path"/.[!.]* "$path"/..?*; do
            [ ! -O "$entry" ] || exit 1
        done
        ;;
    esac
done </proc/self/mounts || exit 1

for place in /tmp /dev/shm "$work_root"; do
    [ ! -h "$place" ] || exit 1
    empty "$place"
done
