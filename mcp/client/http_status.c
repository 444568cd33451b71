#include "mcp/client/http_status.h"

#include <inttypes.h>
#include <stdio.h>

#define CHECK_ADDRESS                                                                              \
    "check that \"url\" is its Streamable HTTP address, which often ends in /mcp (the "            \
    "deprecated SSE transport is not supported)"
#define REDIRECT "a redirect that could carry its headers elsewhere or change the request"
#define WRITE_ADDRESS "write the final address in \"url\" (check for https and a trailing slash)"

typedef struct meaning {
    long code;
    bool may_have_acted;
    const char *cause;
    const char *remedy;
} meaning;

/* After any other code, the server may have acted. */
static const meaning meanings[] = {
    {301, false, REDIRECT, WRITE_ADDRESS},
    {302, true, REDIRECT, WRITE_ADDRESS},
    {303, true, REDIRECT, WRITE_ADDRESS},
    {307, false, REDIRECT, WRITE_ADDRESS},
    {308, false, REDIRECT, WRITE_ADDRESS},
    {400, false, "bad request", "see its own log"},
    {401, false, "not authorized", "retry once the user has renewed its credentials"},
    {403, false, "forbidden", "retry once its credentials have the permission"},
    {404, false, "not found", CHECK_ADDRESS},
    {405, false, "method not allowed", CHECK_ADDRESS},
    {406, false, "not acceptable", CHECK_ADDRESS},
    {407, false, "from a proxy", "retry once the proxy has its credentials"},
    {413, false, "the request is too large", "retry with smaller arguments"},
    {415, false, "unsupported media type", CHECK_ADDRESS},
    {429, false, "too many requests", "wait before you retry"},
    {431, false, "the headers are too large", "retry with shorter headers or arguments"},
};

bool hc_http_is_refusal(long code)
{
    return code == 401 || code == 403 || code == 413 || code == 429;
}

hc_status hc_http_explain_status(const hc_http_transfer *transfer, hc_error **error)
{
    char wait[48] = "";
    if (transfer->retry_after_seconds > 0)
        (void)snprintf(wait, sizeof wait, "retry after %" PRId64 " s",
                       transfer->retry_after_seconds);
    for (const meaning *row = meanings; row < meanings + HC_COUNT(meanings); row++)
        if (row->code == transfer->code)
            return hc_fail(error, row->may_have_acted ? HC_ERR_BACKEND : HC_ERR_UNSUPPORTED,
                           "it answered HTTP %ld, %s; %s", row->code, row->cause,
                           *wait ? wait : row->remedy);
    return hc_fail(error, HC_ERR_BACKEND, "it answered HTTP %ld; %s", transfer->code,
                   *wait ? wait : "see its own log");
}
