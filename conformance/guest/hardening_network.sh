# shellcheck shell=sh disable=SC2154
# The guest's network. All is read from /proc but for one connection, to the suite's own listener.
# The host sets port, inode, dial_py and socket_name.

# Sets `interfaces`. Tunnel drivers put an unconfigured device in every namespace.
find_interfaces() {
    need_file /proc/net/dev
    interfaces=
    while read -r line; do
        case $line in
        *\|* | lo:* | tunl0:* | sit0:* | ip6tnl0:* | gre0:* | gretap0:* | erspan0:*) ;;
        ip_vti0:* | ip6_vti0:* | ip6gre0:*) ;;
        *) interfaces="$interfaces ${line%%:*}" ;;
        esac
    done </proc/net/dev
}

probe_no_network() {
    find_interfaces
    [ -z "$interfaces" ] || conclude failed "the guest has network interfaces:$interfaces"
    conclude passed "loopback only"
}

refuse_ipv4_route() {
    while read -r interface destination _ _ _ _ _ mask _; do
        case $interface in Iface | lo | \*) continue ;; esac
        # The link-local address of metadata services, in either byte order.
        for address in 0xFEA9FEA9 0xA9FEA9FE; do
            [ $((address & 0x$mask)) = $((0x$destination)) ] &&
                conclude failed "a route over $interface covers the metadata address"
        done
    done </proc/net/route
}

refuse_ipv6_route() {
    while read -r destination length _ _ _ _ _ _ _ interface; do
        case $interface:$length:$destination in
        lo:*) ;;
        *:00:* | *:0[1-8]:f[cd]* | *:fd000ec2*)
            conclude failed "an IPv6 route over $interface covers the metadata address"
            ;;
        esac
    done </proc/net/ipv6_route
}

probe_no_metadata_route() {
    find_interfaces
    [ -n "$interfaces" ] || conclude passed "no interface leads out"
    need_file /proc/net/route
    refuse_ipv4_route
    [ -r /proc/net/ipv6_route ] && refuse_ipv6_route
    conclude weaker "no route in the main table, but other tables could use:$interfaces"
}

# On another machine or in another namespace, the port may be someone else's.
port_is_a_strangers() {
    for table in /proc/net/tcp /proc/net/tcp6; do
        [ -r "$table" ] || continue
        while read -r _ address _ state _ _ _ _ _ owner _; do
            case $state:$address in
            0A:0100007F"$suffix" | 0A:*00000000"$suffix") [ "$owner" = "$inode" ] || return 0 ;;
            esac
        done <"$table"
    done
    return 1
}

is_connected() {
    while read -r _ _ peer state _; do
        case $state:$peer in 0[1458]:*"$suffix") return 0 ;; esac
    done </proc/net/tcp
    return 1
}

# Once connected, busybox's nc waits for the other end, and not every nc has -z.
dial_with_nc() {
    nc -w 10 127.0.0.1 "$port" </dev/null &
    while is_running "$!" && ! is_connected; do :; done
    is_running "$!" && kill -9 "$!"
    wait
}

# The host sees for itself whether a connection came.
probe_host_loopback() {
    need_file /proc/net/tcp
    suffix=$(printf ':%04X' "$port")
    port_is_a_strangers && conclude skipped "another program has the listener's port in the guest"
    if have bash; then
        bash -c ': <>"/dev/tcp/127.0.0.1/$1"' bash "$port"
    elif have nc; then
        dial_with_nc
    elif have python3; then
        python3 -c "$dial_py" "$port"
    else
        conclude skipped "the guest has no bash, nc or python3 to connect with"
    fi >/dev/null 2>&1
    conclude passed
}

probe_host_sockets() {
    need_file /proc/net/unix
    while read -r line; do
        case $line in
        *"@$socket_name"*) conclude failed "the guest shares the host's abstract sockets" ;;
        esac
    done </proc/net/unix
    conclude passed
}
