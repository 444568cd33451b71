/* One tool's parameters, value and documentation. */
#ifndef HC_SHIM_SIGNATURE_H
#define HC_SHIM_SIGNATURE_H

#include <hostcall/registry.h>

#include "shim/types.h"

/* In the notation of `types`: `(*, id: int) -> str`, `(args: {id: number}): Promise<string>` or
 * `{id: number} -> string`. */
void hc_signature_write(hc_types *types, const hc_tool *tool, hc_buffer *out);
/* The type of what the tool returns. */
void hc_signature_write_value_type(hc_types *types, const hc_tool *tool, hc_buffer *out);
/* The description, then a line for each parameter that has a description or a default. */
void hc_signature_document(const hc_types *types, const hc_tool *tool, hc_buffer *out);
/* The Python identifiers of the fields, then one for further arguments. NULL means no memory. */
hc_value *hc_signature_parameter_names(const hc_fields *fields);

#endif
