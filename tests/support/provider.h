/* A provider of local sandboxes that keeps its own list of them, as a remote service would. */
#ifndef HC_TESTS_PROVIDER_H
#define HC_TESTS_PROVIDER_H

#include <hostcall/backend.h>
#include <stdatomic.h>

#include "tests/support/check.h"

#define PATIENT hc_within(300, NULL)

enum { PROVIDER_CAPACITY = 16 };

typedef struct provider {
    atomic_int made;
    atomic_int released;
    char listed[PROVIDER_CAPACITY][64]; /* "SCOPE/THREAD/AGENT/KIND"; empty once disposed of */
    hc_status failure;                  /* of every callback */
    hc_cancel *entered; /* if set, requested when acquire begins for the kind "slow" */
    hc_cancel *proceed; /* and then awaited */
} provider;

/* It declares `microvm` and closed egress, and nothing optional. */
hc_backend_ops provider_ops(void);
/* Adds the backend, and returns the router: a new one if `router` is NULL. */
hc_router *provider_router(hc_router *router, hc_backend_ops ops, provider *self);
/* Fails the test on a refusal. The spec is the default one. */
hc_sandbox *acquire_kind(hc_router *router, hc_key key, const char *kind);
/* Waits for the event. */
void await_event(hc_cancel *event);

#endif
