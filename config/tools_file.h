/* Reading one server of a tools file without starting anything. */
#ifndef HC_CONFIG_TOOLS_FILE_H
#define HC_CONFIG_TOOLS_FILE_H

#include "mcp/client/server_config.h"

/* HC_ERR_NOT_FOUND if the file has no such server, or disables it. Other entries are not read. */
hc_status hc_tools_file_read_server(const char *path, const char *name, hc_bound bound,
                                    hc_server_config *server, hc_error **error);

#endif
