# shellcheck shell=bash
# A dockerd with no network, and with gVisor as the runtime "runsc". Exports DOCKER_HOST.

start_docker() {
    local dir=$1 cgroup path
    cgroup=$(basename "${state:?}")-docker
    need_packages libdevmapper1.02.1 libseccomp2 procps
    unpack_debian docker.io containerd runc runsc tini
    have docker || put_on_path "$(unpacked docker.io)/usr/bin/docker"
    ln -s "$(unpacked tini)/usr/bin/tini-static" "$dir/docker-init"
    path=$dir:$(unpacked docker.io)/usr/sbin:$(unpacked containerd)/usr/bin
    path+=:$(unpacked runc)/usr/sbin:$PATH

    cat >"$dir/daemon.json" <<EOF
{
  "hosts": ["unix://$dir/docker.sock"],
  "data-root": "$dir/data",
  "exec-root": "$dir/exec",
  "containerd": "$dir/containerd.sock",
  "pidfile": "$dir/pid",
  "deprecated-key-path": "$dir/key.json",
  "cgroup-parent": "/$cgroup",
  "exec-opts": ["native.cgroupdriver=cgroupfs"],
  "bridge": "none",
  "iptables": false,
  "ip6tables": false,
  "ip-forward": false,
  "ip-masq": false,
  "runtimes": {
    "runsc": {"path": "$(unpacked runsc)/usr/bin/runsc", "runtimeArgs": ["--network=none"]}
  }
}
EOF
    cat >"$dir/containerd.toml" <<EOF
version = 2
root = "$dir/containerd"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
grpc.address = "$dir/containerd.sock"
EOF
    at_exit remove_cgroups "$cgroup"
    # containerd writes to /run whatever it is told.
    # shellcheck disable=SC2016
    start_contained_service dockerd env PATH="$path" sh -ec '
        mount -t tmpfs tmpfs /run
        containerd --config "$0/containerd.toml" &
        until [ -S "$0/containerd.sock" ]; do kill -0 $!; sleep 0.05; done
        exec dockerd --config-file "$0/daemon.json"' "$dir"

    unset DOCKER_CONTEXT DOCKER_TLS_VERIFY DOCKER_CERT_PATH
    mkdir "$dir/client"
    echo "{}" >"$dir/client/config.json"
    export DOCKER_HOST=unix://$dir/docker.sock DOCKER_CONFIG=$dir/client
    await_service docker version
    for_each_image docker import >/dev/null
}
