/* A server's `instructions`, made fit to stand among hostcall's own words to a model. */
#ifndef HC_MCP_CLIENT_INSTRUCTIONS_H
#define HC_MCP_CLIENT_INSTRUCTIONS_H

#include "base/buffer.h"

/* Appends them cut to a size, under the server's name. Blank or NULL ones give nothing. */
void hc_write_instructions(const char *server, const char *instructions, hc_buffer *text);

#endif
