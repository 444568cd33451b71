/* The text that tells a model how to call the tools. */
#ifndef HC_SHIM_PROMPT_H
#define HC_SHIM_PROMPT_H

#include "shim/generator.h"

/* Advice, an example and the signatures. */
void hc_write_prompt(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out);
void hc_write_signatures(const hc_wrappers *wrappers, const hc_generator *generator,
                         hc_buffer *out);
/* Stops once `out` has `enough` bytes, and returns how many it wrote. Unless `enough` is SIZE_MAX,
 * it abridges a signature that is over its budget even with the least detail. */
size_t hc_write_signatures_until(const hc_wrappers *wrappers, const hc_generator *generator,
                                 size_t enough, hc_buffer *out);
/* For tools too many for a prompt: their names, and which of them have limits of their own. */
void hc_write_overview(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out);

/* The same for a whole sealed registry. It is in stubs.c. */
void hc_registry_write_overview(const hc_registry *registry, hc_language language, hc_buffer *out);
/* hc_write_signatures_until for some tools of a sealed registry, in their order. */
size_t hc_registry_write_signatures(const hc_registry *registry, hc_language language,
                                    const hc_tool *const *tools, size_t count, size_t enough,
                                    hc_buffer *out);

#endif
