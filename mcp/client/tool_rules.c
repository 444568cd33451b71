#include "mcp/client/tool_rules.h"

#include <fnmatch.h>
#include <string.h>

#define KEPT_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-*"

/* Those clients write "_" for each character that a model's API forbids in a name. */
static void normalize(char *name)
{
    char *out = name;
    for (; *name; name++)
        if (strchr(KEPT_BYTES, *name))
            *out++ = *name;
        else if ((*name & 0xc0) != 0x80)
            *out++ = '_';
    *out = '\0';
}

bool hc_tool_rule_covers(const char *rule, const char *server, const char *tool, bool *ok)
{
    enum { RULE, WHOLE_SERVER, FIRST_SPELLING };
    hc_argv names = {0};
    hc_argv_add(&names, rule);
    hc_argv_printf(&names, "mcp__%s", server);
    hc_argv_printf(&names, "mcp__%s__%s", server, tool);
    if (strncasecmp(rule, "mcp__", strlen("mcp__")) != 0) {
        hc_argv_printf(&names, "mcp_%s_%s", server, tool);
        hc_argv_printf(&names, "%s__%s", server, tool);
        hc_argv_add(&names, tool);
    }
    for (size_t i = 0; i < names.count; i++)
        normalize(names.words[i]);
    bool covers = !names.failed && strcasecmp(names.words[RULE], names.words[WHOLE_SERVER]) == 0;
    for (size_t i = FIRST_SPELLING; i < names.count; i++)
        covers |= fnmatch(names.words[RULE], names.words[i], FNM_CASEFOLD) == 0;
    *ok &= !names.failed;
    hc_argv_free(&names);
    return covers;
}

bool hc_tool_rules_cover(const hc_argv *rules, const char *server, const char *tool, bool *ok)
{
    for (size_t i = 0; i < rules->count; i++)
        if (hc_tool_rule_covers(rules->words[i], server, tool, ok))
            return true;
    return false;
}
