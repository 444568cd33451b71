/* One tool's parameters, value and documentation. */
#ifndef HC_SHIM_SIGNATURE_H
#define HC_SHIM_SIGNATURE_H

#include <hostcall/registry.h>

#include "shim/types.h"

enum { HC_MAX_SIGNATURE_BYTES = 8 << 10 };

/* In the notation of `types`: `(id: int) -> str`, `(args: {id: number}): Promise<string>` or
 * `{id: number} -> string`. */
void hc_signature_write(hc_types *types, const hc_tool *tool, hc_buffer *out);
/* The type of what the tool returns. */
void hc_signature_write_value_type(hc_types *types, const hc_tool *tool, hc_buffer *out);
/* The same for Python where an optional parameter precedes a required one, which `def` cannot say.
 * It takes two overloads: one where all up to the last required one must be given, and one with
 * keywords only from that required one on. */
bool hc_signature_needs_overloads(const hc_tool *tool, bool *failed);
void hc_signature_write_overload(hc_types *types, const hc_tool *tool, bool by_position,
                                 hc_buffer *out);
/* Call this for each tool before writing any, so that a type which repeats gets one name. Returns
 * false for want of memory. */
bool hc_signature_survey(hc_types *types, const hc_tool *tool);
/* For a model: the signature, and indented below it the documentation and the types that it is
 * the first to name. Detail gives way until that fits in HC_MAX_SIGNATURE_BYTES, if it can. */
void hc_signature_write_entry(hc_types *types, const hc_tool *tool, hc_buffer *out);
/* The description, then the notes on the parameters and on the result. */
void hc_signature_document(const hc_types *types, const hc_tool *tool, hc_buffer *out);
/* The Python identifiers of the fields, then one for further arguments. NULL means no memory. */
hc_value *hc_signature_parameter_names(const hc_fields *fields);

#endif
