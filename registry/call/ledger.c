/* A ledger's lifetime. Tools and approvers are never torn down, so it may outlast its run. The
 * functions of ledger.h that move calls are in driver.c. */
#include "registry/call/ledger.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/bound.h"
#include "registry/call/call.h"

/* A condition variable cannot watch a cancel handle, so a drain looks at it this often. */
enum { DRAIN_SLICE_MS = 20 };

hc_status hc_ledger_new(hc_registry *registry, const char *run_id, hc_ledger_config config,
                        hc_response_fn respond, void *user, hc_ledger **ledger, hc_error **error)
{
    *ledger = NULL;
    hc_ledger *made = malloc(sizeof *made);
    char *id = strdup(run_id);
    if (!registry || !made || !id) {
        free(made);
        free(id);
        return hc_fail_memory(error);
    }
    (void)hc_registry_aggregate(registry); /* seals it */
    *made = (hc_ledger){.registry = hc_registry_retain(registry),
                        .run_id = id,
                        .config = config,
                        .respond = respond,
                        .user = user,
                        .response_bytes_left = config.response_bytes,
                        .shortest_timeout_ms = INT64_MAX};
    hc_user_data_retain(config.approver_data);
    hc_user_data_retain(config.context_data);
    TAILQ_INIT(&made->awaiting_slot);
    TAILQ_INIT(&made->review.awaiting_approver);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&made->idle, &monotonic);
    pthread_condattr_destroy(&monotonic);
    *ledger = made;
    return HC_OK;
}

void hc_ledger_lock(hc_ledger *ledger)
{
    pthread_mutex_lock(&ledger->registry->base->lock);
}

void hc_ledger_unlock(hc_ledger *ledger)
{
    hc_ledger_assert_locked(ledger);
    pthread_mutex_unlock(&ledger->registry->base->lock);
}

static bool is_busy(const hc_ledger *ledger)
{
    return ledger->running_count > 0 || ledger->review.callbacks > 0;
}

void hc_ledger_unlock_and_collect(hc_ledger *ledger)
{
    bool unused = ledger->freed && !is_busy(ledger) && ledger->review.calls == 0;
    hc_ledger_unlock(ledger);
    if (!unused)
        return;
    assert(LIST_EMPTY(&ledger->running) && LIST_EMPTY(&ledger->waiting));
    assert(LIST_EMPTY(&ledger->review.open) && ledger->waiting_bytes == 0);
    pthread_cond_destroy(&ledger->idle);
    hc_registry_free(ledger->registry);
    hc_journal_free(ledger->journal);
    hc_user_data_free(ledger->config.approver_data);
    hc_user_data_free(ledger->config.context_data);
    hc_failures_clear(&ledger->failures);
    free(ledger->review.uses);
    free(ledger->run_id);
    free(ledger);
}

hc_ledger_counts hc_ledger_drain(hc_ledger *ledger, hc_bound bound)
{
    hc_ledger_lock(ledger);
    while (is_busy(ledger) && hc_bound_check(bound, NULL) == HC_OK) {
        int64_t until_ms = hc_bound_at_most(bound, DRAIN_SLICE_MS).deadline_ms;
        struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
        pthread_cond_timedwait(&ledger->idle, &ledger->registry->base->lock, &until);
    }
    hc_ledger_counts counts = ledger->counts;
    for (hc_call *call = LIST_FIRST(&ledger->running); call; call = LIST_NEXT(call, in_ledger))
        counts.unfinished += !call->ended;
    hc_ledger_unlock(ledger);
    return counts;
}

const char *hc_ledger_awaited_tool(hc_ledger *ledger)
{
    hc_ledger_lock(ledger);
    const hc_tool *tool = ledger->awaited_tool;
    hc_ledger_unlock(ledger);
    return tool ? tool->name : NULL;
}

hc_failures hc_ledger_take_failures(hc_ledger *ledger)
{
    hc_ledger_lock(ledger);
    hc_failures failures = ledger->failures;
    ledger->failures.count = 0;
    hc_ledger_unlock(ledger);
    return failures;
}
