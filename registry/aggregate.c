/* What a registry's tools declare, summed up. A guest may call any of them and pass one's value to
 * another, so a host has to judge the whole set as if it were one tool. */
#include <string.h>

#include "registry/tool.h"

static void add_sink(hc_aggregate *aggregate, const char *sink)
{
    size_t rank = 0;
    while (rank < aggregate->sink_count && strcmp(aggregate->sinks[rank], sink) < 0)
        rank++;
    const char **place = aggregate->sinks + rank;
    if (rank < aggregate->sink_count && strcmp(*place, sink) == 0)
        return;
    memmove(place + 1, place, (aggregate->sink_count - rank) * sizeof(char *));
    *place = sink;
    aggregate->sink_count++;
}

static void add_tool(hc_aggregate *aggregate, const hc_tool *tool)
{
    if (tool->source != HC_SOURCE_NONE && aggregate->result_integrity != HC_SOURCE_UNTRUSTED)
        aggregate->result_integrity = tool->source;
    if (tool->sink)
        add_sink(aggregate, tool->sink);
    aggregate->app_identity |= tool->identity == HC_IDENTITY_APP;
    aggregate->user_identity |= tool->identity == HC_IDENTITY_USER;
    aggregate->undeclared |= !tool->declared;
    aggregate->needs_approval |= tool->needs_approval;
}

const hc_aggregate *hc_registry_aggregate(hc_registry *registry)
{
    pthread_mutex_lock(&registry->lock);
    if (!registry->sealed) {
        for (size_t i = 0; i < registry->count; i++)
            add_tool(&registry->aggregate, registry->tools[i]);
        registry->sealed = true;
    }
    pthread_mutex_unlock(&registry->lock);
    return &registry->aggregate;
}

hc_source hc_aggregate_result_integrity(const hc_aggregate *aggregate)
{
    return aggregate->result_integrity;
}

const char *hc_aggregate_outbound_cap(const hc_aggregate *aggregate, size_t index)
{
    return index < aggregate->sink_count ? aggregate->sinks[index] : NULL;
}

bool hc_aggregate_has_identity(const hc_aggregate *aggregate, hc_identity identity)
{
    return (identity == HC_IDENTITY_APP && aggregate->app_identity) ||
           (identity == HC_IDENTITY_USER && aggregate->user_identity);
}

bool hc_aggregate_requires_approval(const hc_aggregate *aggregate)
{
    return aggregate->user_identity || aggregate->needs_approval;
}

bool hc_aggregate_has_undeclared(const hc_aggregate *aggregate)
{
    return aggregate->undeclared;
}
