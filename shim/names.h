/* The one rule that makes identifiers of the names of tools, servers and parameters. Shims, type
 * declarations and prompts all use it, so a name that a model was shown is one that it can call. */
#ifndef HC_SHIM_NAMES_H
#define HC_SHIM_NAMES_H

#include <hostcall/run.h>

typedef enum hc_name_kind { HC_NAME_TOOL, HC_NAME_PARAMETER } hc_name_kind;

/* These return an array or object that the caller owns, or NULL for want of memory. */

/* A distinct identifier for each of the strings in the array `names`, in their order. */
hc_value *hc_names_assign(hc_language language, hc_name_kind kind, const hc_value *names);
/* Maps each wrapper's name to its tool's index in the sealed registry. A tool named SERVER.TOOL
 * lies in an object of the same form under its server's name. */
hc_value *hc_names_of_wrappers(const hc_registry *registry, hc_language language);
/* The tool that an index in that map stands for. NULL for a server. */
const hc_tool *hc_names_tool(const hc_registry *registry, const hc_value *entry);

#endif
