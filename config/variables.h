/* The ${...} forms of MCP clients' settings, and their files of variables. */
#ifndef HC_CONFIG_VARIABLES_H
#define HC_CONFIG_VARIABLES_H

#include "config/document.h"

/* Appends the string `value`, found under `key`, with its variables replaced. Those of the object
 * `extra`, which may be NULL, come after the host's. Numbers and booleans count as their JSON text,
 * as in "PORT": 8080. No error quotes a value. */
hc_status hc_config_expand(hc_config *config, const char *key, const hc_value *value,
                           const hc_value *extra, hc_buffer *out);

/* Sets a member of the object `variables` for each of an entry's `env`, which may be NULL. */
hc_status hc_config_read_env(hc_config *config, const hc_value *env, hc_value *variables);

void hc_config_append_workspace(const char *folder, bool base_name_only, hc_buffer *out);
/* Makes `path` absolute, from `~` or from `base`. A NULL `base` is the workspace. */
hc_status hc_config_resolve_path(const hc_config *config, const char *base, hc_buffer *path);

/* Sets a member of the object `variables` for each NAME=VALUE line of the file. */
hc_status hc_config_read_env_file(const char *path, hc_bound bound, hc_value *variables,
                                  hc_error **error);

#endif
