#include "launcher/retry.h"

#include "base/bound.h"
#include "base/error.h"
#include "sandbox/sandbox.h"

enum { FIRST_DELAY_MS = 16, MAX_DOUBLINGS = 6 };

int64_t hc_retry_delay_ms(hc_retry *retry, hc_status status)
{
    bool may_pass =
        status == HC_ERR_BACKEND || status == HC_ERR_BACKEND_TIMEOUT || status == HC_ERR_SYSTEM;
    if (!may_pass || retry->left == 0)
        return -1;
    retry->left--;
    unsigned doublings = retry->failures++;
    return (int64_t)FIRST_DELAY_MS << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);
}

bool hc_retry_again(hc_retry *retry, hc_status status, hc_bound bound, hc_error **error)
{
    if (retry->awaits_descriptors && error && hc_error_lacks_descriptors(*error))
        retry->left++;
    int64_t delay = hc_retry_delay_ms(retry, status);
    if (delay < 0 || delay >= hc_bound_remaining_ms(bound) ||
        hc_bound_sleep(bound, delay, NULL) != HC_OK)
        return false;
    hc_log(HC_LOG_DEBUG, "trying again after: %s", hc_error_message(error ? *error : NULL));
    hc_error_clear(error);
    return true;
}

hc_status hc_write_with_retries(hc_sandbox *sandbox, const char *path, const void *bytes,
                                size_t size, hc_bound bound, hc_error **error)
{
    hc_retry retry = {.left = HC_RETRIES_BRIEF};
    hc_status status;
    do
        status = hc_sandbox_write_raw(sandbox, path, bytes, size, bound, error);
    while (hc_retry_again(&retry, status, bound, error));
    return status;
}
