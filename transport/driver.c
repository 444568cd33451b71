#include "transport/driver.h"

#include "base/bound.h"

static hc_action launch(const hc_run_plan *plan, hc_execution *execution)
{
    hc_error *cause = NULL;
    hc_bound bound = hc_execution_bound(execution);
    if (hc_guest_launch(execution->guest, plan->files, plan->file_count, bound, &cause) != HC_OK ||
        plan->put_inputs(execution->guest, bound, plan->user, &cause) != HC_OK ||
        hc_bound_check(bound, &cause) != HC_OK) {
        hc_execution_fail(execution, cause);
        return HC_ACTION_STOP;
    }
    return hc_execution_step(execution, HC_EVENT_LAUNCHED, 0);
}

static hc_action serve(hc_execution *execution)
{
    hc_loop_wake_at(&execution->guest->loop, execution->supervisor.deadline_ms);
    hc_guest_serve(execution->guest);
    return HC_ACTION_STOP;
}

static hc_action stop(const hc_run_plan *plan, hc_execution *execution)
{
    hc_guest *guest = execution->guest;
    hc_outcome *outcome = execution->outcome;
    hc_bound patience = {hc_now_ms() + HC_UNFINISHED_AFTER_MS, NULL};
    hc_guest_stop(guest);
    outcome->stop = guest->stop;
    outcome->channel = guest->channel ? guest->channel->name : HC_CHANNEL_AUTO;
    outcome->output_lost = guest->output_was_cut || guest->output_in_doubt;
    if (guest->output_was_cut)
        hc_execution_step(execution, HC_EVENT_OUTPUT_LOST, 0);
    hc_execution_conclude(execution, patience);
    plan->take_outputs(guest, plan->user);
    return hc_execution_step(execution, HC_EVENT_STOPPED, 0);
}

static hc_action reclaim(const hc_run_plan *plan, hc_execution *execution)
{
    execution->outcome->reclaimed = hc_guest_reclaim(execution->guest, plan->remove);
    execution->outcome->backend_ops = hc_sandbox_op_count(execution->guest->launch.sandbox);
    return hc_execution_step(execution, HC_EVENT_REMOVED, 0);
}

static void follow_supervisor(const hc_run_plan *plan, hc_execution *execution)
{
    hc_action action = hc_execution_step(execution, HC_EVENT_START, 0);
    while (action != HC_ACTION_FINISH) {
        if (action == HC_ACTION_LAUNCH)
            action = launch(plan, execution);
        else if (action == HC_ACTION_SERVE)
            action = serve(execution);
        else if (action == HC_ACTION_STOP)
            action = stop(plan, execution);
        else
            action = reclaim(plan, execution);
    }
}

static hc_status init_guest(const hc_run_plan *plan, hc_execution *execution, hc_error **error)
{
    const hc_ledger_config *ledger = &plan->execution.ledger;
    const hc_guest_config config = {
        .sandbox = plan->sandbox,
        .layout = plan->layout,
        .launch = plan->launch,
        .channel = plan->channel,
        .latest_deadline_ms = ledger->deadline_ms + ledger->approval_ms,
        .max_requests = hc_supervisor_flood_mark(&execution->supervisor),
        .cancel = plan->execution.cancel,
        .loop_callbacks = hc_execution_loop_callbacks,
        .events = &hc_execution_events,
        .owner = execution,
        .notes = &execution->outcome->notes,
    };
    return hc_guest_init(execution->guest, &config, error);
}

static void deliver(void *guest, uint64_t number, hc_response *response)
{
    hc_guest_deliver(guest, number, response);
}

static void stop_serving(void *guest)
{
    hc_loop_stop(&((hc_guest *)guest)->loop);
}

hc_status hc_drive_run(const hc_run_plan *plan, hc_outcome *outcome, hc_error **error)
{
    hc_guest guest = {0};
    hc_execution execution;
    const hc_execution_hooks hooks = {.deliver = deliver, .on_end = stop_serving, .user = &guest};
    hc_status status =
        hc_execution_init(&execution, &plan->execution, hooks, &guest, outcome, error);
    if (status == HC_OK)
        status = init_guest(plan, &execution, error);
    if (status == HC_OK)
        status = hc_execution_record_start(&execution, error);
    if (status == HC_OK) {
        follow_supervisor(plan, &execution);
        hc_execution_record_end(&execution);
    }
    hc_execution_clear(&execution);
    hc_guest_clear(&guest);
    return status;
}
