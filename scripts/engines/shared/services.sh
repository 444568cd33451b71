# shellcheck shell=bash
# The lifetime of what an engine's script starts: all of it ends when scripts/with-engines does.

exit_steps=()

# Sets $state. The path is short because sockets go below it.
make_state_folder() {
    state=$(mktemp -d /tmp/hc-engines.XXXXXX)
    chmod 755 "$state"
    mkdir "$state/bin"
    PATH=$state/bin:$PATH
    trap run_exit_steps EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 143' TERM
    at_exit rm -rf --one-file-system "$state"
}

# at_exit COMMAND...: the last one added runs first.
at_exit() {
    exit_steps=("${*@Q}" "${exit_steps[@]}")
}

run_exit_steps() {
    local status=$? step
    trap '' HUP INT TERM PIPE
    for step in "${exit_steps[@]}"; do
        eval "$step" </dev/null >&2 || {
            say "could not clean up: $step" || true
            ((status)) || status=1
        }
    done
    exit "$status"
}

# put_on_path FILE...: offers clients to the command.
put_on_path() {
    ln -sf "$@" "$state/bin/"
}

# start_service NAME COMMAND...: logs to $state/NAME.log, and sets $service_pid.
start_service() {
    service_log=$state/$1.log
    shift
    # In a session of its own, so that Ctrl-C reaches the command first and the engines last.
    setsid "$@" >"$service_log" 2>&1 &
    service_pid=$!
    at_exit stop_child "$service_pid"
}

# start_contained_service NAME COMMAND...: the same in new pid, mount and network namespaces, so
# that no process, mount or network setting of the service outlives it.
start_contained_service() {
    unpack_debian tini
    start_service "$1" unshare --pid --mount --net --mount-proc --kill-child \
        "$(unpacked tini)/usr/bin/tini-static" -- "${@:2}"
    at_exit stop_namespace "$service_pid"
}

stop_child() {
    kill "$1" 2>/dev/null || true
    wait "$1" 2>/dev/null || true
}

# unshare returns once its child has, and the kernel holds that back until the namespace is empty.
stop_namespace() {
    local first
    first=$(pgrep -P "$1") || first=$1
    kill -KILL "$first" 2>/dev/null || true
    wait "$1" 2>/dev/null || true
}

# await_service COMMAND...: waits until COMMAND succeeds, or fails with the last service's log.
await_service() {
    local deadline=$((SECONDS + 180))
    until "$@" >/dev/null 2>&1; do
        if ! kill -0 "$service_pid" 2>/dev/null || ((SECONDS > deadline)); then
            tail -n 30 "$service_log" >&2
            die "$(basename "$service_log" .log) did not start"
        fi
        sleep 0.1
    done
}

# remove_cgroups NAME: removes the emptied group NAME, and those below it, from every hierarchy.
remove_cgroups() {
    local group
    for group in /sys/fs/cgroup/"$1" /sys/fs/cgroup/*/"$1"; do
        [[ ! -d $group ]] || find "$group" -depth -type d -delete || return
    done
}

# bash runs a trap during `wait`, but not during a command in the foreground.
run_in_foreground() {
    env --default-signal=INT,QUIT "$@" <&0 &
    local pid=$!
    at_exit stop_child "$pid"
    wait "$pid"
}
