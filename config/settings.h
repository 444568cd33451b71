/* A whole settings file of Claude Code, Gemini CLI, Copilot or VS Code. Most of it is no concern of
 * ours, but it may restrict its servers from outside their entries. Each such restriction is
 * honoured, or else named in a warning. */
#ifndef HC_CONFIG_SETTINGS_H
#define HC_CONFIG_SETTINGS_H

#include "config/document.h"
#include "mcp/client/server_config.h"

/* Checks the top-level keys, and the form of the restrictions. Sets `config->project`. */
hc_status hc_settings_check(hc_config *config);
/* Whether member `index` of "tools" is one of Gemini CLI's settings, and so not a command. */
bool hc_settings_owns_tool_key(const hc_value *tools, size_t index);
/* Makes the project's folder, if there is a project, the one that servers start from. */
hc_status hc_settings_enter_project(hc_config *config);

/* Adds all the files' rules about tools to `server`, and says whether one leaves out the server of
 * this name altogether. */
hc_status hc_settings_restrict(hc_config *config, const char *name, hc_server_config *server,
                               bool *left_out);

/* Warns of each rule that names none of the files' servers, which `names` lists. */
hc_status hc_settings_warn_of_strays(hc_config *config, const hc_argv *names);

#endif
