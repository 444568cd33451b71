/* The arguments of execute_code and search_tools: their schemas, and checking a call against them.
 * Null counts as omitted, as models often mean. */
#ifndef HC_MCP_SERVER_SCHEMAS_H
#define HC_MCP_SERVER_SCHEMAS_H

#include <hostcall/run.h>

/* An object with each tool's schema under its name. NULL means no memory. */
hc_value *hc_server_schemas_new(void);
/* `schema` is one of those. Sets `language` only if the arguments name one. */
hc_status hc_server_check_arguments(const hc_value *schema, const hc_value *arguments,
                                    hc_language *language, hc_error **error);
/* For execute_code's checked `arguments`: lets the program's own text settle *language. */
hc_status hc_server_choose_language(const hc_run_options *defaults, const hc_value *arguments,
                                    hc_language *language, hc_error **error);

#endif
