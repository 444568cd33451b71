/* The registry is the list of what a guest may do on the host. A host fills it with tools, and its
 * first run seals it, so that what was told to a model or checked against a policy stays true.
 * call/ takes each request to its tool, and journal/ records what happened.
 *
 * This header is private to the folder. Other folders use catalog.h and call/ledger.h. */
#ifndef HC_REGISTRY_TOOL_H
#define HC_REGISTRY_TOOL_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include <hostcall/policy.h>
#include <hostcall/registry.h>

#include "base/argv.h"
#include "base/fork.h"
#include "registry/catalog.h"

typedef TAILQ_HEAD(hc_call_queue, hc_call) hc_call_queue;

struct hc_tool {
    atomic_int sharers; /* its owners besides the first: registries that extend the same one */
    char *name;
    char *description;
    char *instructions;
    hc_value *input_schema;
    hc_value *output_schema;
    struct hc_schema *schema; /* input_schema, compiled at registration */
    bool lenient_schema;
    hc_tool_fn body;
    void *user;
    void (*release)(void *user);
    char **argv; /* these three are a command's */
    char *directory;
    hc_argv variables; /* NAME=VALUE, laid over the host's */
    bool concurrent;
    int64_t timeout_ms; /* 0: only the run's deadline */
    uint64_t max_calls; /* 0: only the run's cap */
    bool needs_approval;
    bool confined; /* its server runs in a sandbox */
    bool declared;
    hc_source source;
    char *sink;
    hc_identity identity;
    const char *fault; /* a bad setting, for hc_registry_add to report */
    bool out_of_memory;

    /* Under the registry's lock, and only for a tool that is not concurrent. */
    bool busy;
    hc_call_queue queue; /* the calls, of any run, that wait while it is busy */
};

struct hc_aggregate {
    hc_source result_integrity;
    const char **sinks;
    size_t sink_count;
    bool app_identity;
    bool user_identity;
    bool undeclared;
    bool needs_approval;
};

/* A policy has `ask`, and an observer `begin` and `end`. */
typedef struct hc_hook {
    hc_question_fn ask;
    hc_call_begin_fn begin;
    hc_call_end_fn end;
    void *user;
    hc_release_fn release;
} hc_hook;

/* Once it is sealed, only a tool's `busy` and `queue` change, so the rest needs no lock. */
struct hc_registry {
    atomic_int refcount; /* the host, and whatever may still call a tool; zero frees the tools */
    /* The base's also guards every ledger of the registry, because runs share the tools' queues. */
    pthread_mutex_t lock;
    hc_fork_hook fork_hook;
    bool sealed;
    bool require_declared;
    hc_tool **tools;
    hc_tool **by_name;
    size_t count;
    size_t capacity;
    hc_aggregate aggregate;
    hc_hook observer;
    hc_hook policy;
    struct hc_source_file *source_files;
    unsigned barred_identities; /* a bit for each */
    hc_registry *base;          /* the one that it extends, or else itself */
    hc_hook attachment;
};

/* A copy of `text`, which may be NULL. The tool remembers a lack of memory. */
char *hc_tool_copy_text(hc_tool *tool, const char *text);

/* Where `name` is, or belongs, in by_name. */
size_t hc_registry_rank(const hc_registry *registry, const char *name);
hc_tool *hc_registry_find(const hc_registry *registry, const char *name);

#endif
