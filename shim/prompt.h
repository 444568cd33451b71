/* The text that tells a model how to call the tools. */
#ifndef HC_SHIM_PROMPT_H
#define HC_SHIM_PROMPT_H

#include "shim/generator.h"

/* Advice, an example and the signatures. */
void hc_write_prompt(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out);
void hc_write_signatures(const hc_wrappers *wrappers, const hc_generator *generator,
                         hc_buffer *out);

#endif
