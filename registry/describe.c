/* A registry's tools and their policy, as a value. */
#include <hostcall/stubs.h>

#include "base/error.h"
#include "registry/catalog.h"
#include "registry/tool.h"

typedef struct member {
    const char *key;
    hc_value *value;
} member;

static const char *const sources[] = {NULL, "trusted", "untrusted"};
static const char *const identities[] = {NULL, "app", "user"};

static hc_value *keep_if(bool ok, hc_value *value)
{
    if (!ok)
        hc_value_free(value);
    return ok ? value : NULL;
}

/* Takes the members' values. */
static hc_value *object_of(const member *members, size_t count)
{
    hc_value *object = hc_value_new_object();
    bool ok = true;
    for (size_t i = 0; i < count; i++)
        ok &= hc_value_set(object, members[i].key, members[i].value) == HC_OK;
    return keep_if(ok, object);
}

static hc_value *text_or_null(const char *text)
{
    return text ? hc_value_new_string(text) : hc_value_new_null();
}

static hc_value *copy_or_null(const hc_value *value)
{
    return value ? hc_value_copy(value) : hc_value_new_null();
}

static hc_value *describe_tool(const hc_tool *tool)
{
    const member members[] = {
        {"name", hc_value_new_string(tool->name)},
        {"description", hc_value_new_string(hc_tool_description(tool))},
        {"declared", hc_value_new_bool(tool->declared)},
        {"source", text_or_null(sources[tool->source])},
        {"sink", text_or_null(tool->sink)},
        {"identity", text_or_null(identities[tool->identity])},
        {"timeout", tool->timeout_ms ? hc_value_new_float((double)tool->timeout_ms / 1000)
                                     : hc_value_new_null()},
        {"maxCalls",
         tool->max_calls ? hc_value_new_int((int64_t)tool->max_calls) : hc_value_new_null()},
        {"approve", hc_value_new_bool(tool->needs_approval)},
        {"inputSchema", copy_or_null(hc_tool_input_schema(tool))},
        {"outputSchema", copy_or_null(hc_tool_output_schema(tool))},
    };
    hc_value *object = object_of(members, HC_COUNT(members));
    return keep_if(!tool->confined ||
                       hc_value_set(object, "confined", hc_value_new_bool(true)) == HC_OK,
                   object);
}

static hc_value *describe_aggregate(const hc_aggregate *aggregate)
{
    hc_value *caps = hc_value_new_array();
    hc_value *used = hc_value_new_array();
    bool ok = true;
    for (size_t i = 0; i < aggregate->sink_count; i++)
        ok &= hc_value_append(caps, hc_value_new_string(aggregate->sinks[i])) == HC_OK;
    for (unsigned identity = HC_IDENTITY_APP; identity <= HC_IDENTITY_USER; identity++)
        if (hc_aggregate_has_identity(aggregate, (hc_identity)identity))
            ok &= hc_value_append(used, hc_value_new_string(identities[identity])) == HC_OK;
    const member members[] = {
        {"result_integrity", text_or_null(sources[aggregate->result_integrity])},
        {"outbound_caps", caps},
        {"identities", used},
        {"requires_approval", hc_value_new_bool(hc_aggregate_requires_approval(aggregate))},
        {"has_undeclared", hc_value_new_bool(aggregate->undeclared)},
    };
    return keep_if(ok, object_of(members, HC_COUNT(members)));
}

hc_status hc_registry_choose(hc_registry *registry, const char *name, const hc_tool **tool,
                             hc_error **error)
{
    hc_registry_aggregate(registry);
    *tool = name ? hc_registry_find(registry, name) : NULL;
    if (name && !*tool)
        return hc_fail(error, HC_ERR_NOT_FOUND, "there is no tool \"%.256s\"; give its exact name",
                       name);
    return HC_OK;
}

hc_status hc_registry_describe(hc_registry *registry, const char *only, hc_value **description,
                               hc_error **error)
{
    *description = NULL;
    const hc_tool *chosen;
    hc_status status = hc_registry_choose(registry, only, &chosen, error);
    if (status != HC_OK)
        return status;
    hc_value *tools = hc_value_new_array();
    bool ok = true;
    for (size_t i = 0; ok && i < registry->count; i++)
        if (!chosen || registry->tools[i] == chosen)
            ok = hc_value_append(tools, describe_tool(registry->tools[i])) == HC_OK;
    const member members[] = {{"tools", tools},
                              {"aggregate", describe_aggregate(&registry->aggregate)}};
    *description = keep_if(ok, object_of(members, HC_COUNT(members)));
    return *description ? HC_OK : hc_fail_memory(error);
}
