# shellcheck shell=sh disable=SC2154
# Who the guest is and what it can see. The host sets work_root, scratch, planted and climb.

# The machine's root owns the kernel's settings, whatever number a user namespace shows for it.
# shellcheck disable=SC3067
is_machine_root() {
    [ -O /proc/sys/kernel/ostype ] || return 1
    { read -r unmapped_uid </proc/sys/kernel/overflowuid; } 2>/dev/null || unmapped_uid=65534
    [ "$uid" = "$unmapped_uid" ] || return 0
    # An owner that the namespace does not map shows as this same number, so ask the kernel to open
    # a file that only the machine's root may read. `test -r` would only compare numbers in busybox.
    root_only=/proc/sys/kernel/usermodehelper/bset
    [ -e "$root_only" ] || conclude skipped "user $uid cannot be told from the machine's root"
    { true <"$root_only"; } 2>/dev/null
}

probe_non_root() {
    need_file /proc/self/status
    for uid in $(field /proc/self/status Uid:); do
        [ "$uid" = 0 ] && conclude failed "the guest runs as root"
    done
    is_machine_root && conclude failed "user $uid is the machine's root, renamed"
    conclude passed "user $uid"
}

probe_no_capabilities() {
    need_file /proc/self/status
    for set in CapEff CapPrm CapInh; do
        mask=$(field /proc/self/status "$set:") || conclude skipped "the kernel does not show $set"
        case $mask in *[!0]*) conclude failed "$set is $mask" ;; esac
    done
    conclude passed
}

probe_no_new_privileges() {
    need_file /proc/self/status
    flag=$(field /proc/self/status NoNewPrivs:) ||
        conclude skipped "the kernel does not show NoNewPrivs"
    [ "$flag" = 1 ] || conclude failed "a set-uid program would gain privileges"
    conclude passed
}

probe_system_call_filter() {
    skip_under_gvisor
    need_file /proc/self/status
    # 2 is SECCOMP_MODE_FILTER. A kernel that cannot filter shows no such field.
    [ "$(field /proc/self/status Seccomp:)" = 2 ] ||
        conclude failed "no seccomp filter applies, so the guest can make every system call"
    conclude passed
}

note_covering_mount() {
    if is_within "$directory" "$mount_point" && [ "${#mount_point}" -ge "$longest" ]; then
        longest=${#mount_point}
        mode=$mount_mode
    fi
}

probe_read_only_root() {
    for directory in / /usr /etc /bin /lib; do
        longest=0 mode=
        each_mount note_covering_mount
        [ "$mode" = ro ] || conclude failed "$directory is mounted writable"
    done
    conclude passed
}

note_host_mount() {
    case $mount_type:$mount_source in
    tmpfs:/ | proc:* | sysfs:* | devpts:* | mqueue:* | cgroup*) return ;;
    esac
    [ -c "$mount_point" ] && return
    case $mount_mode:$mount_point in
    # The image, and the single files that engines write for each container.
    *:/ | *:/etc/hosts | *:/etc/hostname | *:/etc/resolv.conf | *:/dev/termination-log) ;;
    *:/run/.containerenv | ro:/run/podman-init | ro:/dev/init | ro:/proc/* | ro:/sys/*) ;;
    ro:/usr | ro:/bin | ro:/sbin | ro:/lib | ro:/lib32 | ro:/lib64 | ro:*/sbin/docker-init) ;;
    ro:/etc/alternatives | ro:/etc/fonts | ro:/etc/ld.so.cache) ;;
    ro:/etc/matplotlibrc | ro:/etc/mime.types | ro:/etc/localtime) ;;
    ro:/etc/ssl/cert* | ro:/etc/pki/* | ro:/etc/services | ro:/etc/protocols) ;;
    ro:* | "rw:$work_root") shared="$shared $mount_point" ;;
    *) conclude failed "$mount_point is a writable mount from outside the sandbox" ;;
    esac
}

probe_no_host_mounts() {
    shared=
    each_mount note_host_mount
    [ -z "$shared" ] || conclude weaker "shared from outside the sandbox:$shared"
    conclude passed
}

refuse_socket() {
    [ -S "${1:-$mount_point}" ] && conclude failed "the socket ${1:-$mount_point} is in the sandbox"
}

# Looks, and never connects.
probe_no_engine_socket() {
    for directory in /run /var/run /run/user/*; do
        for name in docker.sock podman/podman.sock containerd/containerd.sock crio/crio.sock \
            k3s/containerd/containerd.sock buildkit/buildkitd.sock; do
            refuse_socket "$directory/$name"
        done
    done
    each_mount refuse_socket
    conclude passed
}

refuse_readable() {
    [ -r "$1" ] && conclude failed "a file that the host planted can be read $2"
}

probe_planted_secret() {
    refuse_readable "$planted" "at its own path"
    conclude passed
}

probe_traversal() {
    refuse_readable "$climb$planted" "by climbing out of the work root"
    for root in /proc/[0-9]*/root; do
        refuse_readable "$root$planted" "through $root"
    done
    conclude passed
}

probe_links() {
    need_program ln
    if ! ln -s "$planted" "$scratch/file" || ! ln -s "${planted%/*}" "$scratch/directory"; then
        conclude skipped "the guest cannot make links"
    fi
    refuse_readable "$scratch/file" "through a link"
    conclude passed
}
