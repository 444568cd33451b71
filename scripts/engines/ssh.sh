# shellcheck shell=bash
# OpenSSH's server on a loopback port. Each guest image is the root of a user of its name, as in
# `ssh -F "$HOSTCALL_SSH_CONFIG" python@guest`. Users and mounts exist only for the server.

start_ssh() {
    local dir=$1 port
    need_command ssh openssh-client
    need_packages libgssapi-krb5-2 libpam0g libnsl2
    unpack_debian openssh-server libwrap0 tini
    ssh-keygen -q -t ed25519 -N '' -f "$dir/host_key"
    ssh-keygen -q -t ed25519 -N '' -f "$dir/client_key"
    port=$("${python:?}" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    printf '%s\n' 'root:*:0:0::/:/bin/false' 'sshd:*:100:65534::/run/sshd:/bin/false' >"$dir/passwd"
    for_each_image add_ssh_user "$dir"

    cat >"$dir/sshd_config" <<EOF
ListenAddress 127.0.0.1:$port
HostKey $dir/host_key
AuthorizedKeysFile $dir/client_key.pub
ChrootDirectory /run/guests/%u
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
Banner $dir/banner
SetEnv PATH=/usr/bin:/bin
MaxStartups 200
EOF
    echo 'Authorised users only' >"$dir/banner"
    echo "guest $(cat "$dir/host_key.pub")" >"$dir/known_hosts"
    chmod 644 "$dir/client_key.pub" "$dir/passwd"
    export HOSTCALL_SSH_CONFIG=$dir/config
    cat >"$HOSTCALL_SSH_CONFIG" <<EOF
HostName 127.0.0.1
Port $port
HostKeyAlias guest
UserKnownHostsFile $dir/known_hosts
IdentityAgent none
Match !user stranger
IdentityFile $dir/client_key
Match user stranger
PubkeyAuthentication no
EOF

    start_service sshd unshare --pid --mount --mount-proc --kill-child \
        "$(unpacked tini)/usr/bin/tini-static" -- bash -ec "$(declare -f serve_ssh); serve_ssh \"\$@\"" \
        bash "$dir" "$(unpacked openssh-server)" "$(unpacked libwrap0)"
    at_exit stop_namespace "${service_pid:?}"
    await_service ssh -F "$HOSTCALL_SSH_CONFIG" -o BatchMode=yes busybox@guest true
}

# add_ssh_user DIR ARCHIVE IMAGE
add_ssh_user() {
    local user=${3##*:}
    mkdir -p "$1/guests/$user"/{dev,proc}
    tar -C "$1/guests/$user" -xpf "$2"
    chmod 755 "$1/guests" "$1/guests/$user"
    echo "$user:*:$((61000 + $(wc -l <"$1/passwd"))):65534::/:/bin/sh" >>"$1/passwd"
}

# serve_ssh DIR SERVER LIBWRAP. sshd wants every parent of a user's root closed to others.
serve_ssh() {
    local guest
    mount --bind "$1/passwd" /etc/passwd
    mount -t tmpfs -o mode=755 tmpfs /run
    mkdir -m 755 /run/sshd /run/guests
    mount --bind "$1/guests" /run/guests
    for guest in /run/guests/*; do
        mount --rbind /dev "$guest/dev"
        mount -t proc proc "$guest/proc"
    done
    LD_LIBRARY_PATH=$(echo "$3"/usr/lib/*-linux-*) exec "$2/usr/sbin/sshd" -D -e -f "$1/sshd_config"
}
