/* The tools that a guest may call, and what the host declares about them. Every call, from any
 * sandbox, is checked here on the host before its tool runs. */
#ifndef HOSTCALL_REGISTRY_H
#define HOSTCALL_REGISTRY_H

#include <hostcall/value.h>

HC_BEGIN_DECLS

typedef struct hc_registry hc_registry;
typedef struct hc_tool hc_tool;
typedef struct hc_call hc_call;
typedef struct hc_aggregate hc_aggregate;

/* Why a call was refused: the `code` of the guest's HostToolError. */
typedef enum hc_refusal {
    HC_REFUSAL_NONE,
    HC_REFUSAL_UNKNOWN_TOOL,
    HC_REFUSAL_INVALID_ARGUMENTS,
    HC_REFUSAL_LIMIT,
    HC_REFUSAL_DENIED,
    HC_REFUSAL_FAILED,
    HC_REFUSAL_TIMEOUT,
    HC_REFUSAL_UNAVAILABLE
} hc_refusal;

/* Such as "unknown_tool", as a guest sees it. */
HC_API const char *hc_refusal_name(hc_refusal refusal);

/* ---- A call, as its tool sees it ---- */

/* Runs on a worker thread. It ends the call with hc_call_return or hc_call_fail, before it
 * returns or, after hc_call_defer, later from any thread. Returning with neither fails the call. */
typedef void (*hc_tool_fn)(hc_call *call, void *user);

/* The same for every call of one run, and as in the journal. */
HC_API const char *hc_call_run_id(const hc_call *call);
/* The number that the guest gave the call. No two calls of a run have the same. */
HC_API uint64_t hc_call_number(const hc_call *call);
/* The name that the guest asked for; empty if the request could not be read. */
HC_API const char *hc_call_tool_name(const hc_call *call);
/* An object; NULL only for an observer, when the request could not be read. */
HC_API const hc_value *hc_call_arguments(const hc_call *call);
/* What hc_run_options_set_context gave the call's run, or NULL. */
HC_API void *hc_call_context(const hc_call *call);
/* When the tool should give up. The library never stops a tool function by force. */
HC_API hc_bound hc_call_bound(hc_call *call);
/* Keeps the call open after the tool function returns. */
HC_API void hc_call_defer(hc_call *call);
/* Ends the call, which must not be used afterwards. Takes `value`; NULL fails the call for want of
 * memory. */
HC_API void hc_call_return(hc_call *call, hc_value *value);
/* Ends the call too. The guest may read `message`; `detail` goes to the log only. Either may be
 * NULL. */
HC_API void hc_call_fail(hc_call *call, hc_refusal refusal, const char *message,
                         const char *detail);

/* ---- Describing a tool ---- */

typedef enum hc_source { HC_SOURCE_NONE, HC_SOURCE_TRUSTED, HC_SOURCE_UNTRUSTED } hc_source;
typedef enum hc_identity { HC_IDENTITY_NONE, HC_IDENTITY_APP, HC_IDENTITY_USER } hc_identity;

/* The caller owns a new tool until hc_registry_add. Its setters accept a NULL tool, and a fault
 * is reported by hc_registry_add. */
HC_API hc_tool *hc_tool_new(const char *name, hc_tool_fn body, void *user);
/* Runs the NULL-terminated `argv` without a shell in `directory` (NULL: the host's), with the
 * arguments as JSON on stdin and the value as JSON on stdout. Such tools are concurrent. */
HC_API hc_tool *hc_tool_new_command(const char *name, const char *const *argv,
                                    const char *directory);
/* For a tool that is not given to hc_registry_add. */
HC_API void hc_tool_free(hc_tool *tool);
/* What a model reads in stubs and prompts. */
HC_API void hc_tool_set_description(hc_tool *tool, const char *description);
/* A JSON Schema that each call's arguments must fit before the tool runs. NULL removes it. */
HC_API void hc_tool_set_input_schema(hc_tool *tool, const hc_value *schema);
/* A JSON Schema that describes the tool's value in stubs. Values are not checked against it. */
HC_API void hc_tool_set_output_schema(hc_tool *tool, const hc_value *schema);
/* Says whether the tool's values can be trusted, where it sends data, and whose authority it uses.
 * HC_SOURCE_NONE, a NULL sink and HC_IDENTITY_NONE each declare that there is none. */
HC_API void hc_tool_declare(hc_tool *tool, hc_source source, const char *sink,
                            hc_identity identity);
/* Otherwise a tool takes one call at a time, across all runs. */
HC_API void hc_tool_set_concurrent(hc_tool *tool, bool concurrent);
/* The default is 60 s for a command, and the run's deadline for a function. */
HC_API void hc_tool_set_timeout(hc_tool *tool, double seconds);
/* Each call then needs a yes from the run's approver; see policy.h. */
HC_API void hc_tool_set_needs_approval(hc_tool *tool, bool needs_approval);
/* How many calls with valid arguments one run may make to it. 0, the default, is no cap. */
HC_API void hc_tool_set_max_calls(hc_tool *tool, uint64_t max_calls);
/* `release` gets the tool's user data once the tool is freed and its last call has ended. */
HC_API void hc_tool_set_release(hc_tool *tool, hc_release_fn release);

/* ---- The registry ---- */

/* Empty: a guest can call nothing until a tool is added. */
HC_API hc_registry *hc_registry_new(void);
/* Drops the caller's reference. Its tools are freed once no run or call uses them. */
HC_API void hc_registry_free(hc_registry *registry);
/* Refuses tools without a declaration from now on, and fails if it holds one already. */
HC_API hc_status hc_registry_require_declared(hc_registry *registry, hc_error **error);
/* Takes `tool` whatever it returns. */
HC_API hc_status hc_registry_add(hc_registry *registry, hc_tool *tool, hc_error **error);

/* Called before and after every call, refused ones too, on any thread. What `begin` returns is
 * handed to `end`, which comes before the guest's answer. */
typedef void *(*hc_call_begin_fn)(const hc_call *call, void *user);
typedef void (*hc_call_end_fn)(const hc_call *call, hc_refusal refusal, void *span, void *user);
/* `begin` or `end` may be NULL. Takes `user` whatever it returns, and fails once the registry is
 * sealed. */
HC_API hc_status hc_registry_set_observer(hc_registry *registry, hc_call_begin_fn begin,
                                          hc_call_end_fn end, void *user, hc_release_fn release,
                                          hc_error **error);

/* Sums up what the tools declare. This seals the registry, as its first run also does: no tool or
 * hook can be added afterwards. */
HC_API const hc_aggregate *hc_registry_aggregate(hc_registry *registry);
/* The weakest source; HC_SOURCE_NONE if no tool is one. */
HC_API hc_source hc_aggregate_result_integrity(const hc_aggregate *aggregate);
/* The distinct sink labels, sorted; NULL past the last. */
HC_API const char *hc_aggregate_outbound_cap(const hc_aggregate *aggregate, size_t index);
/* Whether any tool acts with that authority. */
HC_API bool hc_aggregate_has_identity(const hc_aggregate *aggregate, hc_identity identity);
/* Whether any tool needs approval, or acts as the user. */
HC_API bool hc_aggregate_requires_approval(const hc_aggregate *aggregate);
/* Whether any tool lacks a declaration. */
HC_API bool hc_aggregate_has_undeclared(const hc_aggregate *aggregate);

HC_END_DECLS

#endif
