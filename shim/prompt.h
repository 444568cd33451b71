/* The text that tells a model how to call the tools. */
#ifndef HC_SHIM_PROMPT_H
#define HC_SHIM_PROMPT_H

#include "shim/generator.h"

/* Advice, an example and the signatures. */
void hc_write_prompt(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out);
void hc_write_signatures(const hc_wrappers *wrappers, const hc_generator *generator,
                         hc_buffer *out);
/* For tools too many for a prompt: their names, and which of them have limits of their own. */
void hc_write_overview(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out);

/* The same for a whole sealed registry. It is in stubs.c. */
void hc_registry_write_overview(const hc_registry *registry, hc_language language, hc_buffer *out);

#endif
