/* Many servers declare an optional parameter as {"type": "string", "default": null}. A program may
 * pass that default, but a server that checks its own schema would refuse it. Leaving the member
 * out means the same to every server. */
#ifndef HC_MCP_CLIENT_NULL_DEFAULTS_H
#define HC_MCP_CLIENT_NULL_DEFAULTS_H

#include <hostcall/value.h>

/* A copy of `arguments` without such members, at any depth. NULL for want of memory. */
hc_value *hc_without_null_defaults(const hc_value *schema, const hc_value *arguments);

#endif
