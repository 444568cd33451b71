/* Docker and Podman, through their own clients. */
#ifndef HC_SANDBOX_BACKENDS_CONTAINER_ENGINE_H
#define HC_SANDBOX_BACKENDS_CONTAINER_ENGINE_H

#include "base/argv.h"
#include "sandbox/backends/builtin.h"

typedef struct hc_engine {
    const char *program;
    bool is_podman;
} hc_engine;

const hc_engine *hc_engine_of(const hc_backend_request *request);

/* Runs the client with `words`, as hc_client_manage does. */
hc_status hc_engine_ask(const hc_engine *engine, const char *const *words, hc_bound bound,
                        hc_buffer *out, hc_error **error);
#define HC_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Whether the client failed because there is no such image or container. */
bool hc_engine_lacks_it(const hc_error *cause);
/* Kills and removes a container. One that is gone already is a success. */
hc_status hc_engine_remove(const hc_engine *engine, const char *name, hc_bound bound,
                           hc_error **error);
/* HC_ERR_SANDBOX_GONE if the container is absent or has stopped. */
hc_status hc_engine_check_running(const hc_engine *engine, const char *name, hc_bound bound,
                                  hc_error **error);

#endif
