#include "tests/fuzz/support/one_thread.h"

enum { MAX_WAITING = 4096 };

static struct {
    void (*job)(void *argument);
    void *argument;
} waiting[MAX_WAITING];
static size_t added;
static size_t done;

hc_status add_work(void (*job)(void *argument), void *argument, hc_error **error)
    STANDS_IN_FOR(hc_workers_run);
hc_status skip_sleep(hc_bound bound, int64_t milliseconds, hc_error **error)
    STANDS_IN_FOR(hc_bound_sleep);

hc_status add_work(void (*job)(void *argument), void *argument, hc_error **error)
{
    (void)error;
    REQUIRE(added - done < MAX_WAITING);
    waiting[added % MAX_WAITING].job = job;
    waiting[added++ % MAX_WAITING].argument = argument;
    return HC_OK;
}

hc_status skip_sleep(hc_bound bound, int64_t milliseconds, hc_error **error)
{
    (void)bound, (void)milliseconds, (void)error;
    return HC_OK;
}

bool fuzz_do_work(void)
{
    bool any = done < added;
    for (; done < added; done++)
        waiting[done % MAX_WAITING].job(waiting[done % MAX_WAITING].argument);
    added = done = 0;
    return any;
}

static void echo(hc_call *call, void *user)
{
    (void)user;
    hc_call_return(call, hc_value_copy(hc_call_arguments(call)));
}

hc_registry *fuzz_registry(void)
{
    hc_registry *registry = hc_registry_new();
    REQUIRE(hc_registry_add(registry, hc_tool_new("echo", echo, NULL), NULL) == HC_OK);
    hc_tool *tool = hc_tool_new("files.read_text", echo, NULL);
    hc_tool_set_description(tool, "Reads the lines of a textFile.");
    REQUIRE(hc_registry_add(registry, tool, NULL) == HC_OK);
    return registry;
}
