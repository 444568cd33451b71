# shellcheck shell=bash
# Podman with runc and a store of its own. Puts `podman` and `rootless-podman` on PATH.

start_podman() {
    local dir=$1 libraries
    need_packages libdevmapper1.02.1 libseccomp2 libgpgme11 libglib2.0-0
    unpack_debian podman conmon runc tini libsubid4 uidmap
    # Only rootless-podman's private copies need the privilege.
    chmod u-s "$(unpacked uidmap)"/usr/bin/*
    libraries=$(echo "$(unpacked libsubid4)"/usr/lib/*-linux-*)

    # crun rejects hybrid cgroups, and Podman's default ulimits can be above the machine's.
    cat >"$dir/containers.conf" <<EOF
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
init_path = "$(unpacked tini)/usr/bin/tini-static"
[network]
network_backend = "cni"
network_config_dir = "$dir/networks"
[engine]
runtime = "runc"
conmon_path = ["$(unpacked conmon)/usr/bin/conmon"]
conmon_env_vars = ["LD_LIBRARY_PATH=$libraries", "CONTAINERS_CONF=$dir/containers.conf", "CONTAINERS_STORAGE_CONF=$dir/storage.conf"]
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "$dir/tmp"
image_copy_tmp_dir = "$dir"
[engine.runtimes]
runc = ["$(unpacked runc)/usr/sbin/runc"]
EOF
    cat >"$dir/storage.conf" <<EOF
[storage]
driver = "overlay"
graphroot = "$dir/root"
runroot = "$dir/run"
EOF
    echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$dir/policy.json"
    cat >"$dir/podman" <<EOF
#!/bin/sh
export LD_LIBRARY_PATH='$libraries'
export CONTAINERS_CONF='$dir/containers.conf' CONTAINERS_STORAGE_CONF='$dir/storage.conf'
exec '$(unpacked podman)/usr/bin/podman' "\$@"
EOF
    chmod +x "$dir/podman"
    put_on_path "$dir/podman" "${root:?}/scripts/engines/shared/rootless-podman"
    export HOSTCALL_ENGINES_CACHE=${cache:?}

    unset CONTAINER_HOST CONTAINER_CONNECTION
    at_exit stop_podman "$dir"
    for_each_image import_into_podman "$dir" >/dev/null
}

# An import writes a cache below /var/lib whatever the store is.
import_into_podman() {
    unshare --mount sh -ec 'mount -t tmpfs tmpfs /var/lib; exec "$@"' sh \
        "$1/podman" import --quiet --signature-policy "$1/policy.json" "$2" "$3"
}

stop_podman() {
    "$1/podman" rm --all --force --time 0 >/dev/null || return
    ! mountpoint -q "$1/root/overlay" || umount --recursive --lazy "$1/root/overlay"
}
