# shellcheck shell=sh disable=SC3067
# Empties the scratch places, or fails if something that a program made may be left. It starts no
# process when there is nothing to remove. What another user owns came with the image.
# Expects: work_root, spared, removes, remove_tree.

is_ours() { [ -O "$1" ] || [ -h "$1" ]; }

# Never enters what is kept: the spared directory, and other mounts such as a share under /tmp.
empty() {
    { [ -r "$1" ] && [ -w "$1" ] && [ -x "$1" ]; } || [ ! -O "$1" ] || chmod u+rwx "$1" || exit 1
    for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        is_ours "$entry" || continue
        case $kept in
        *"$newline$entry$newline"*) ;;
        *"$newline$entry/"*) [ ! -h "$entry" ] && empty "$entry" || exit 1 ;;
        *) [ -n "${removes-}" ] && remove_tree "$entry" || exit 1 ;;
        esac
    done
}

newline='
'
kept=$newline${spared-}$newline
while read -r _ path type options _; do
    kept=$kept$path$newline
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

[ -n "$spared" ] || exit 0
cd "$spared" || exit 1
echo ./* ./.[!.]* ./..?* ./*/* ./*/.[!.]* ./*/..?*
for entry in ./* ./.[!.]* work/* work/.[!.]* work/..?*; do
    [ -e "$entry" ] || continue
    case $entry in ./*) [ -f "$entry" ] || continue ;; esac
    ls -lAR --full-time "$entry" 2>/dev/null || ls -lAR "$entry"
done
