#include "mcp/client/server_config.h"

#include <stdlib.h>

void hc_server_config_forget_transport(hc_server_config *config)
{
    hc_argv_free(&config->command);
    hc_argv_free(&config->environment);
    free(config->directory);
    free(config->url);
    hc_argv_free(&config->headers);
    hc_argv_free(&config->roots);
    config->directory = config->url = NULL;
}

void hc_server_config_free(hc_server_config *config)
{
    if (config->unresolved)
        config->unresolved->release(config->unresolved);
    free(config->name);
    hc_server_config_forget_transport(config);
    hc_argv_free(&config->allow);
    hc_argv_free(&config->disabled);
    hc_argv_free(&config->approve);
    hc_argv_free(&config->deny_rules);
    hc_argv_free(&config->ask_rules);
    hc_tool_policy_clear(&config->policy);
    *config = (hc_server_config){0};
}
