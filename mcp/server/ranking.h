/* Ordering a registry's tools by how well they match a query. */
#ifndef HC_MCP_SERVER_RANKING_H
#define HC_MCP_SERVER_RANKING_H

#include <hostcall/registry.h>

typedef struct hc_match {
    size_t index; /* in the registry */
    double score;
} hc_match;

/* The tools that match, the best first; all of them if the query has no word. The caller frees the
 * result, which is NULL for want of memory. */
hc_match *hc_rank_tools(const hc_registry *registry, const char *query, size_t *count);

#endif
