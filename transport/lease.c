#include "transport/lease.h"

#include "base/workers.h"

/* Well within the lease's grace, so that a failed extension is made up for by the next. */
enum { EXTEND_EVERY_MS = 2000, EXEC_SECONDS = 30 };

static void extend(void *argument)
{
    hc_lease *lease = argument;
    hc_error *error = NULL;
    hc_status status = hc_launch_extend_lease(lease->launch, (double)lease->extra_ms / 1000,
                                              hc_within(EXEC_SECONDS, lease->halt), &error);
    if (status != HC_OK && !hc_cancel_requested(lease->halt))
        hc_log(HC_LOG_WARNING, "the run's lease was not extended: %s", hc_error_message(error));
    hc_error_free(error);
    sem_post(&lease->idle);
}

void hc_lease_cover(hc_lease *lease, const hc_launch *launch, int64_t extra_ms)
{
    if (extra_ms - lease->extra_ms < EXTEND_EVERY_MS)
        return;
    if (!lease->halt) {
        lease->halt = hc_cancel_new();
        if (!lease->halt)
            return;
        sem_init(&lease->idle, 0, 1);
    }
    if (sem_trywait(&lease->idle) != 0)
        return;
    lease->launch = launch;
    lease->extra_ms = extra_ms;
    if (hc_workers_run(extend, lease, NULL) != HC_OK)
        sem_post(&lease->idle);
}

void hc_lease_close(hc_lease *lease)
{
    if (!lease->halt)
        return;
    hc_cancel_request(lease->halt);
    while (sem_wait(&lease->idle) != 0)
        continue;
    sem_destroy(&lease->idle);
    hc_cancel_free(lease->halt);
    lease->halt = NULL;
}
