/* A tools file loads or is refused by name, and making it strict leaves strict JSON as it is. The
 * two functions that act on what a file names are replaced, so no server is started or called and
 * no other file is opened. */
#include <hostcall/tools_file.h>

#include "config/text.h"
#include "config/variables.h"
#include "mcp/client/server_config.h"
#include "tests/fuzz/support/fuzz.h"

hc_status check_servers(hc_server_config *servers, size_t count, hc_bound bound, hc_tool ***tools,
                        size_t *tool_count, hc_error **error) STANDS_IN_FOR(hc_servers_start);
hc_status skip_env_file(const char *path, hc_bound bound, hc_value *variables, hc_error **error)
    STANDS_IN_FOR(hc_config_read_env_file);
hc_status read_env_file(const char *path, hc_bound bound, hc_value *variables, hc_error **error)
    ORIGINAL(hc_config_read_env_file);

hc_status check_servers(hc_server_config *servers, size_t count, hc_bound bound, hc_tool ***tools,
                        size_t *tool_count, hc_error **error)
{
    (void)bound, (void)tools, (void)tool_count, (void)error;
    for (hc_server_config *server = servers; server < servers + count; server++) {
        REQUIRE((server->url != NULL) != (server->command.count > 0));
        REQUIRE(!server->directory || server->directory[0] == '/');
        for (size_t i = 0; i < server->headers.count; i++)
            REQUIRE(!strpbrk(server->headers.words[i], "\r\n"));
        for (size_t i = 0; i < server->environment.count; i++)
            REQUIRE(strchr(server->environment.words[i] + 1, '='));
        hc_server_config_free(server);
    }
    return HC_OK;
}

hc_status skip_env_file(const char *path, hc_bound bound, hc_value *variables, hc_error **error)
{
    (void)bound, (void)variables, (void)error;
    REQUIRE(path[0] == '/');
    return HC_OK;
}

static void check_strict_json_is_kept(hc_span input)
{
    hc_value *value = fuzz_value(input);
    if (!value)
        return;
    hc_buffer text = {0};
    hc_buffer_append(&text, input.data, input.size);
    hc_config_make_strict(&text);
    REQUIRE(hc_span_is(input, hc_buffer_text(&text)));
    hc_buffer_free(&text);
    hc_value_free(value);
}

void fuzz_one(hc_span input)
{
    const char *path = fuzz_file(input);
    hc_error *error = NULL;
    hc_registry *registry = hc_registry_new();
    hc_status status = hc_registry_load(registry, path, fuzz_bound(), &error);
    REQUIRE(!error || strstr(hc_error_message(error), path));
    fuzz_succeeded(status, &error);
    hc_registry_free(registry);

    hc_value *variables = hc_value_new_object();
    fuzz_succeeded(read_env_file(path, fuzz_bound(), variables, &error), &error);
    hc_value_free(variables);
    check_strict_json_is_kept(input);
}
