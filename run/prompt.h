/* What a prompt says beyond the tools: the limits, what lasts, and the guest's packages. */
#ifndef HC_RUN_PROMPT_H
#define HC_RUN_PROMPT_H

#include "run/options.h"

/* One line. */
void hc_write_limits(const hc_run_options *options, hc_buffer *out);

/* Whole lines if the sandbox's network is hostcall's proxy; otherwise nothing. */
void hc_write_network(const hc_sandbox *sandbox, hc_language language, hc_buffer *out);

/* Asks the guest which well-known packages a program with these options would find, and writes a
 * line if there are any. False, with nothing written, if the guest gave no answer in time. */
bool hc_write_packages(hc_sandbox *sandbox, const hc_run_options *options, hc_cancel *cancel,
                       hc_buffer *out);

/* The whole prompt. `lasting` and `packages` are whole lines. */
hc_status hc_compose_prompt(hc_registry *registry, const char *only, const hc_run_options *options,
                            const char *lasting, const hc_buffer *packages, char **text,
                            hc_error **error);

#endif
