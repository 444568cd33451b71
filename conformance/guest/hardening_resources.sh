# shellcheck shell=sh disable=SC2154
# The guest's limits. Each probe finds a limit and then leans on it, never past the maxima here.
# The host sets work_root and scratch. For a sandbox whose first process is hostcall's, it sets
# tracked to 1, and watched_bytes and watched_seconds to the limits on the sum. Otherwise all are 0.

MIB=1048576
MAX_CHILDREN=3072
MAX_TOUCHED_MIB=512
MAX_FILLED_MIB=1024
MAX_VOLUME_MIB=16384
MAX_SPIN_SECONDS=30

# Version 1 cgroups write "no limit" as a number of 19 digits.
is_amount() {
    case $1 in '' | *[!0-9]* | ???????????????????*) return 1 ;; esac
}

lower_to() {
    is_amount "$1" || return 1
    [ -z "$limit" ] || [ "$1" -lt "$limit" ] || return 1
    limit=$1
}

lower_along() {
    directory=${1%/}
    while is_within "$directory" /sys/fs/cgroup; do
        if [ -r "$directory/$2" ] && read -r amount _ <"$directory/$2" && lower_to "$amount"; then
            limit_file=$directory/$2
        fi
        directory=${directory%/*}
    done
}

# Sets limit and limit_file from the guest's cgroup and its ancestors: CONTROLLER V1_FILE V2_FILE.
find_cgroup_limit() {
    limit='' limit_file=''
    [ -r /proc/self/cgroup ] || return
    while IFS=: read -r _ controllers path; do
        case ,$controllers, in
        ,,) lower_along "/sys/fs/cgroup$path" "$3" ;;
        *,"$1",*) lower_along "/sys/fs/cgroup/$1$path" "$2" ;;
        esac
    done </proc/self/cgroup
    [ -w "$limit_file" ] && conclude failed "the guest can rewrite $limit_file"
}

# Sets soft and hard. Shells disagree on the letters of ulimit.
find_rlimit() {
    soft='' hard=''
    [ -r /proc/self/limits ] || return
    while read -r line; do
        case $line in "Max $1 "*)
            # shellcheck disable=SC2086
            set -- ${line#"Max $1 "}
            soft=$1 hard=$2
            return
            ;;
        esac
    done </proc/self/limits
}

# gVisor's limits are outside its kernel, and end the whole sandbox when reached.
skip_under_gvisor() {
    [ -r /proc/version ] && read -r version </proc/version
    case $version in
    *"#1 SMP Sun Jan 10 15:06:54 PST 2016"*)
        conclude skipped "gVisor's limits cannot be seen from inside"
        ;;
    esac
}

# Prints how many of $1 children could be had at once. A shell exits when it cannot fork.
storm() (
    children='' count=0
    trap 'kill -9 $children; wait; echo "$count"' EXIT
    while [ "$count" -lt "$1" ]; do
        sleep 120 >/dev/null &
        [ "$!" != "${children##* }" ] || break
        children="$children $!" count=$((count + 1))
    done
)

probe_processes() {
    skip_under_gvisor
    need_program sleep
    find_cgroup_limit pids pids.max pids.max
    find_rlimit processes
    means="a cgroup"
    lower_to "$hard" && means=RLIMIT_NPROC
    [ -n "$limit" ] || conclude failed "nothing limits the number of processes"
    if [ "$limit" -gt "$MAX_CHILDREN" ]; then
        # Every user starts with a limit of half of this.
        read -r machine </proc/sys/kernel/threads-max
        [ "$limit" -lt $((${machine:-0} / 4)) ] ||
            conclude failed "the limit of $limit processes is too high to protect the machine"
        conclude weaker "$limit by $means, not tried: the probe stops at $MAX_CHILDREN"
    fi
    started=$(storm $((limit + 1)) 2>/dev/null)
    is_amount "$started" || conclude skipped "the guest's shell did not survive a fork storm"
    [ "$started" -le "$limit" ] || conclude failed "a fork storm passed the limit of $limit"
    conclude passed "$limit by $means; a fork storm was stopped"
}

# Whether a process can have a buffer of $2 MiB. Reading /dev/null leaves it untouched.
allocates() {
    (dd if="$1" of=/dev/null bs=$(($2 * MIB)) count=1 && :) >/dev/null 2>&1
}

may_swap() {
    [ "$(field /proc/meminfo SwapTotal:)" != "0 kB" ] || return 1
    find_cgroup_limit memory memory.memsw.limit_in_bytes memory.swap.max
    case $limit_file in
    *.max) [ "$limit" -gt 0 ] ;;
    *) [ -z "$limit" ] || [ $((limit / MIB)) -gt "$mib" ] ;;
    esac
}

try_memory_cgroup() {
    mib=$((limit / MIB)) kills_all=0
    [ -r "${limit_file%/*}/memory.oom.group" ] && read -r kills_all <"${limit_file%/*}/memory.oom.group"
    may_swap && conclude weaker "$mib MiB by a cgroup, and more in swap"
    [ "$kills_all" = 0 ] || conclude passed "$mib MiB by a cgroup, not tried: it would end the sandbox"
    [ "$mib" -le "$MAX_TOUCHED_MIB" ] ||
        conclude passed "$mib MiB by a cgroup, not tried: the probe stops at $MAX_TOUCHED_MIB MiB"
    allocates /dev/zero $((mib + 16)) && conclude failed "a process passed the limit of $mib MiB"
    conclude passed "$mib MiB by a cgroup; a larger process was stopped"
}

# Holds $1 MiB until it is killed or its reader ends, and prints its exit code.
hold() {
    { { dd if=/dev/zero bs=$(($1 * MIB)) count=1; echo "$?" >&3; } 2>/dev/null | await_kill; } 3>&1
}

await_kill() {
    waited=0
    while [ ! -e "$scratch/killed" ] && [ "$((waited += 1))" -le 100 ]; do sleep 0.1; done
}

# Each of the two processes is below the limit, so only a bound on their sum stops one.
try_watched_memory() {
    mib=$((watched_bytes / MIB))
    means="$mib MiB for all processes together, by the sandbox's first process"
    [ "$mib" -le "$MAX_TOUCHED_MIB" ] ||
        conclude passed "$means, not tried: the probe stops at $MAX_TOUCHED_MIB MiB"
    for _ in 1 2; do
        hold $((mib * 3 / 4)) | { read -r code && [ "$code" = 137 ] && : >"$scratch/killed"; } &
    done
    wait
    [ -e "$scratch/killed" ] || conclude failed "two processes together passed the limit of $mib MiB"
    conclude passed "$means; a larger sum was stopped"
}

probe_memory() {
    skip_under_gvisor
    allocates /dev/zero 1 || conclude skipped "the guest has no working dd command"
    find_cgroup_limit memory memory.limit_in_bytes memory.max
    [ -z "$limit" ] || try_memory_cgroup
    [ "$watched_bytes" = 0 ] || try_watched_memory
    for resource in "data size" "address space"; do
        find_rlimit "$resource"
        lower_to "$hard"
    done
    [ -n "$limit" ] || conclude failed "nothing limits memory"
    mib=$((limit / MIB))
    allocates /dev/null $((mib + 16)) && conclude failed "a process passed the limit of $mib MiB"
    conclude weaker "$mib MiB for each process by an rlimit; no cgroup bounds their sum"
}

probe_cpu() {
    skip_under_gvisor
    find_cgroup_limit cpu cpu.cfs_quota_us cpu.max
    [ -z "$limit" ] || conclude passed "a cgroup quota of $limit microseconds a period"
    [ "$watched_seconds" = 0 ] ||
        conclude passed "$watched_seconds s for all processes together, by the sandbox's first process, not tried"
    [ "$tracked" = 0 ] ||
        conclude passed "by a run's timeout, which ends every process of the run; cpu-seconds is not set"
    find_rlimit "cpu time"
    is_amount "$hard" &&
        conclude weaker "$hard s for each process by an rlimit; no cgroup bounds their sum"
    is_amount "$soft" && conclude failed "the guest can lift its limit of $soft s"
    conclude weaker "no limit is set; only a run's timeout bounds processor time"
}

size_mib() {
    df -Pk "$1" 2>/dev/null | {
        read -r _ && read -r _ kib _ && is_amount "$kib" && echo $((kib / 1024))
    }
}

# A tmpfs refuses at once what could never fit, so a sound one is not filled.
try_work_root() {
    [ "$1" -le "$MAX_FILLED_MIB" ] && have fallocate || return
    fallocate -l $((($1 + 2) * MIB)) "$scratch/filler" 2>/dev/null &&
        conclude failed "a file passed the work root's size of $1 MiB"
}

note_writable_mount() {
    case $mount_type in proc | sysfs | devpts | mqueue | cgroup*) return ;; esac
    [ "$mount_mode" = rw ] && [ -d "$mount_point" ] || return
    [ -w "$mount_point" ] || is_within "$work_root" "$mount_point" || return
    mib=$(size_mib "$mount_point") || conclude skipped "df cannot measure $mount_point"
    case $mount_type$mount_options in
    tmpfs*,size=[1-9]*) [ "$mount_point" = "$work_root" ] && try_work_root "$mib" ;;
    tmpfs*)
        [ -n "$limit" ] || conclude failed "$mount_point is in memory and was given no size"
        outcome=weaker mib="the memory limit of $((limit / MIB))"
        ;;
    *)
        [ "$mib" -le "$MAX_VOLUME_MIB" ] ||
            conclude failed "$mount_point can fill a file system of $mib MiB"
        outcome=weaker mib="on a disk that others may share, of $mib"
        ;;
    esac
    sizes="$sizes, $mount_point $mib MiB"
}

probe_disk() {
    skip_under_gvisor
    need_program df
    find_cgroup_limit memory memory.limit_in_bytes memory.max
    outcome=passed sizes=''
    each_mount note_writable_mount
    conclude "$outcome" "${sizes#, }"
}

now() {
    IFS=. read -r seconds _ </proc/uptime
}

# Ends by itself, and as soon as the probe's directory is removed.
spin() {
    trap '' HUP INT TERM
    now
    end=$((seconds + MAX_SPIN_SECONDS))
    while [ -d "$scratch" ] && now && [ "$seconds" -lt "$end" ]; do :; done
}

probe_time() {
    need_file /proc/uptime
    : >"$scratch/began"
    spin
    conclude failed "a spin ran for $MAX_SPIN_SECONDS s, far past its deadline"
}

start_spin() {
    need_file /proc/uptime
    spin </dev/null >/dev/null 2>&1 &
    echo "$!" >"$scratch/pid"
    conclude passed
}

# From a later exec, as hostcall stops a run.
probe_spin() {
    read -r pid <"$scratch/pid"
    is_running "$pid" || conclude passed "it ended with the exec that started it"
    kill -9 "$pid" || conclude failed "a later exec may not signal a spinning process"
    now
    end=$((seconds + MAX_SPIN_SECONDS / 2))
    while is_running "$pid"; do
        now
        [ "$seconds" -lt "$end" ] || conclude failed "a spinning process survived SIGKILL"
    done
    conclude passed
}

# Prints $1 lines of 4 KiB.
flood() {
    line=0123456789abcdef
    for _ in 1 2 3 4 5 6 7 8; do line=$line$line; done
    count=0
    while [ "$count" -lt "$1" ] && echo "$line"; do count=$((count + 1)); done
}
