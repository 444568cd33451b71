/* Other clients' rules name a tool together with its server: mcp__SERVER__TOOL or mcp__SERVER in
 * Claude Code, and mcp_SERVER_TOOL, SERVER__TOOL or just TOOL in Gemini CLI. "*" is any text. */
#ifndef HC_MCP_CLIENT_TOOL_RULES_H
#define HC_MCP_CLIENT_TOOL_RULES_H

#include "base/argv.h"

/* Whether `rule` covers the tool. A `tool` of "*" asks whether it covers all of the server's.
 * Clears *ok for want of memory. */
bool hc_tool_rule_covers(const char *rule, const char *server, const char *tool, bool *ok);
/* The same, for any of `rules`. */
bool hc_tool_rules_cover(const hc_argv *rules, const char *server, const char *tool, bool *ok);

#endif
