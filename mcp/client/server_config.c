#include "mcp/client/server_config.h"

#include <stdlib.h>

enum { DEFAULT_TIMEOUT_SECONDS = 60 };

static void forget_oauth(hc_oauth_config *oauth)
{
    free(oauth->client_id);
    free(oauth->client_secret);
    free(oauth->client_metadata_url);
    free(oauth->issuer);
    free(oauth->scope);
    free(oauth->redirect_uri);
    free(oauth->login_command);
    *oauth = (hc_oauth_config){0};
}

void hc_server_config_forget_transport(hc_server_config *config)
{
    hc_argv_free(&config->command);
    hc_argv_free(&config->environment);
    free(config->directory);
    hc_confinement_clear(&config->confinement);
    free(config->url);
    hc_argv_free(&config->headers);
    hc_argv_free(&config->roots);
    forget_oauth(&config->oauth);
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

double hc_server_config_timeout(const hc_server_config *config)
{
    double seconds = config->policy.timeout_seconds;
    return seconds > 0 ? seconds : DEFAULT_TIMEOUT_SECONDS;
}
