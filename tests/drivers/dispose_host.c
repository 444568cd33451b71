/* dispose_host hold|dispose SANDBOX SCOPE THREAD [AGENT_DIR]
 * Holds that key's sandbox until stdin ends, or disposes of it and prints the count. Without an
 * agent directory it disposes of the scope's thread. */
#include <hostcall/router.h>
#include <stdio.h>
#include <string.h>

enum { AMPLE_SECONDS = 600 };

static void hold(hc_router *router, const hc_key *key, hc_bound bound, hc_error **error)
{
    hc_spec *spec = hc_spec_new("test");
    hc_sandbox *sandbox = NULL;
    if (hc_router_acquire(router, key, spec, bound, &sandbox, error) == HC_OK) {
        puts("held");
        fflush(stdout);
        (void)getchar();
        hc_file_info info;
        puts(hc_status_name(hc_sandbox_stat(sandbox, "file", bound, &info, NULL)));
    }
    hc_sandbox_free(sandbox);
    hc_spec_free(spec);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    hc_key key = {argv[3], argv[4], argv[5]};
    hc_bound bound = hc_within(AMPLE_SECONDS, NULL);
    hc_error *error = NULL;
    hc_backend *backend = NULL;
    hc_router *router = hc_router_new();
    hc_router_set_min_isolation(router, HC_ISOLATION_CONTAINER);
    if (hc_backend_open(argv[2], NULL, &backend, &error) == HC_OK &&
        hc_router_add(router, backend, &error) == HC_OK) {
        if (strcmp(argv[1], "hold") == 0)
            hold(router, &key, bound, &error);
        else
            printf("%zu\n", key.agent_dir
                                ? hc_router_dispose(router, &key, bound)
                                : hc_router_dispose_scope(router, key.scope, key.thread, bound));
    }
    hc_router_free(router);
    int status = error != NULL;
    if (error)
        fprintf(stderr, "%s\n", hc_error_message(error));
    hc_error_free(error);
    return status;
}
