# shellcheck shell=bash
# A one-node Kubernetes in namespaces of its own. Puts a `kubectl` that enters them on PATH, and
# `load-k8s-image ARCHIVE NAME`, which makes a tar of files an image of the node.

k8s_version=1.34
# The cluster's root. No account has ids in this range, so it holds no privilege on the machine.
k8s_first_id=1900000000

install_k8s() {
    umask 022
    need_conda_packages "$PWD/prefix" kubernetes-{server,node,client}="$k8s_version" etcd
    mkdir bin
    cp -L prefix/bin/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler,kubelet,kubectl} bin
    rm -rf prefix
}

# add_k8s_image FOLDER ARCHIVE NAME: wraps a tar of files as an image that containerd can import.
add_k8s_image() (
    cd "$1" || exit
    digest=$(sha256sum <"$2")
    ln -sf "$2" layer.tar
    cat >config.json <<EOT
{"architecture": "$(dpkg --print-architecture)", "os": "linux",
 "config": {"Env": ["PATH=/usr/bin:/bin"], "Cmd": ["sleep", "2147483647"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:${digest%% *}"]}}
EOT
    echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$3\"], \"Layers\": [\"layer.tar\"]}]" \
        >manifest.json
    tar --dereference -cf "${3##*:}.tar" config.json manifest.json layer.tar
    rm layer.tar
)

has_own_user_namespace() {
    local namespace
    namespace=$(readlink "/proc/$1/ns/user") && [[ $namespace != "$(readlink /proc/self/ns/user)" ]]
}

start_k8s() {
    local dir=$1 conda map
    conda=conda/kubernetes-$k8s_version-$(declare -f install_k8s | cksum | cut -d' ' -f1)
    need_packages curl iproute2 libseccomp2 openssl procps
    unpack_debian containerd containernetworking-plugins runc
    cached "$conda" install_k8s
    cp "${root:?}"/scripts/engines/k8s/* "$dir"
    mkdir "$dir/images" "$dir/tools"
    for_each_image add_k8s_image "$dir/images"
    chown -R "$k8s_first_id:$k8s_first_id" "$dir"

    start_service k8s unshare --mount "$dir/enter" "${cache:?}" "$k8s_first_id" "$conda"
    at_exit stop_namespace "${service_pid:?}"
    await_service has_own_user_namespace "$service_pid"
    for map in uid_map gid_map; do
        echo "0 $k8s_first_id 65536" >"/proc/$service_pid/$map"
    done
    await_service test -e "$dir/ready"

    cat >"$dir/kubectl" <<EOT
#!/bin/sh
exec '$(command -v nsenter)' --net=/proc/$service_pid/ns/net '$cache/$conda/bin/kubectl' "\$@"
EOT
    cat >"$dir/load-k8s-image" <<EOT
#!/bin/bash
set -euo pipefail
$(declare -f add_k8s_image)
add_k8s_image '$dir/images' "\$@"
'$cache/debian/containerd/usr/bin/ctr' -a /proc/$service_pid/root/run/containerd/containerd.sock \\
    -n k8s.io images import '$dir/images/'"\${2##*:}.tar"
EOT
    chmod +x "$dir/kubectl" "$dir/load-k8s-image"
    put_on_path "$dir/kubectl"
    put_on_path "$dir/load-k8s-image"
    export HOSTCALL_KUBECTL_BINARY=$cache/$conda/bin/kubectl HOSTCALL_K8S_NETWORK=/proc/$service_pid/ns/net
    export KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/client-cache
}
