/* What other layers may do with a registry, beyond its public API. */
#ifndef HC_REGISTRY_CATALOG_H
#define HC_REGISTRY_CATALOG_H

#include <hostcall/registry.h>

/* Adds all of `tools` or none, and takes them whatever it returns. With `require_declared`,
 * success also does what hc_registry_require_declared does. If one tool is the cause of a failure
 * and `refused` points to NULL, the caller gets that tool back there, to free. */
hc_status hc_registry_add_all(hc_registry *registry, hc_tool *const *tools, size_t count,
                              bool require_declared, hc_tool **refused, hc_error **error);
/* Registration does these two; a caller may do them earlier, on a tool that is fully described.
 * The first reports what went wrong while the tool, which may be NULL, was described. */
hc_status hc_tool_check(const hc_tool *tool, hc_error **error);
hc_status hc_tool_compile_schema(hc_tool *tool, hc_error **error);

/* These add a reference, to be dropped with hc_registry_free or hc_tool_free. */
hc_registry *hc_registry_retain(hc_registry *registry);
hc_tool *hc_tool_retain(hc_tool *tool);
/* A new registry with the tools, hooks and requirements of the sealed `base`, to which more tools
 * can be added. Only registries with one base may share a tool. NULL means no memory. */
hc_registry *hc_registry_extend(hc_registry *base);
/* Has an object of a higher layer travel with the registry, which releases it when it is freed.
 * One that was attached before is the caller's again. */
void hc_registry_attach(hc_registry *registry, void *object, hc_release_fn release);
void *hc_registry_attachment(const hc_registry *registry);

/* Seals the registry and finds a tool by its exact name. A NULL name gives NULL. */
hc_status hc_registry_choose(hc_registry *registry, const char *name, const hc_tool **tool,
                             hc_error **error);

/* The tools of a sealed registry, in order of registration. */
size_t hc_registry_count(const hc_registry *registry);
const hc_tool *hc_registry_at(const hc_registry *registry, size_t index);
const char *hc_tool_name(const hc_tool *tool);
bool hc_tool_name_is_valid(const char *name);
/* Empty if it has none. */
const char *hc_tool_description(const hc_tool *tool);
/* Whole lines that a model gets once with the signatures of all the tools that have the same: what
 * their server says of them. NULL if there are none. */
void hc_tool_set_instructions(hc_tool *tool, const char *lines);
const char *hc_tool_instructions(const hc_tool *tool);
bool hc_tool_needs_approval(const hc_tool *tool);
/* 0 if it has no cap of its own. */
uint64_t hc_tool_max_calls(const hc_tool *tool);
/* As they were given, or NULL. */
const hc_value *hc_tool_input_schema(const hc_tool *tool);
const hc_value *hc_tool_output_schema(const hc_tool *tool);
/* For a schema that the host did not write: what cannot be checked in it is then a warning in the
 * log, and no longer fails registration. Accepts NULL. */
void hc_tool_set_lenient_schema(hc_tool *tool);

/* As hc_call_return, with content blocks that the guest reaches from the value. Takes both. If the
 * blocks pass a limit, a note takes their place. */
void hc_call_return_with_content(hc_call *call, hc_value *value, hc_value *content);
/* As hc_call_fail, with `data` for the guest's error. It may be NULL, and is left out if it passes
 * a limit. */
void hc_call_fail_with_data(hc_call *call, hc_refusal refusal, const char *message,
                            const hc_value *data);
/* Sets a variable for a command, over the host's. Give each name once. */
void hc_tool_add_variable(hc_tool *tool, const char *name, const char *value);

#endif
