# shellcheck shell=bash
# Runs the stages of CI side by side, so that one computes while another waits, and times them.

stages_at_once=2
stage_names=()

# begin_stages FOLDER: each stage's output goes to FOLDER/NAME.log.
begin_stages() {
    stage_logs=$1
    rm -rf -- "$stage_logs"
    mkdir -p "$stage_logs"
    trap print_stage_times EXIT
}

# stage NAME COMMAND...: starts COMMAND in the background, once there is room for it.
stage() {
    while (($(jobs -pr | wc -l) >= stages_at_once)); do
        wait -n || true
    done
    stage_names+=("$1")
    say "$1 starts"
    run_stage "$@" &
}

run_stage() {
    local name=$1 log=$stage_logs/$1.log result=passed clock user system TIMEFORMAT='%0R %0U %0S'
    shift
    # bash makes a background command ignore SIGINT, which tests send and Ctrl-C must deliver.
    { time env --default-signal=INT,QUIT "$@" >"$log" 2>&1; } 2>"$stage_logs/$name.time" ||
        result=FAILED
    read -r clock user system < <(tail -n 1 "$stage_logs/$name.time")
    echo "$result $clock $((user + system))" >"$stage_logs/$name.result"
    say "$name $result after $clock s"
}

# Waits for the stages that have started. If any failed, shows their output and ends the run.
await_stages() {
    local name failed=()
    wait
    for name in "${stage_names[@]}"; do
        grep -qs ^passed "$stage_logs/$name.result" && continue
        printf '\n==== %s ====\n' "$name"
        cat "$stage_logs/$name.log"
        failed+=("$name")
    done
    ((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
}

print_stage_times() {
    local name result clock processor row='%-12s %-8s %8s %12s\n'
    # shellcheck disable=SC2059 # the rows share one format
    {
        printf "\n$row" Stage Result Seconds Processor
        for name in "${stage_names[@]}"; do
            result=stopped clock='' processor=''
            [[ ! -f $stage_logs/$name.result ]] ||
                read -r result clock processor <"$stage_logs/$name.result"
            printf "$row" "$name" "$result" "$clock" "$processor"
        done
    }
    echo "$SECONDS seconds in all; each stage's output is in $stage_logs"
}
