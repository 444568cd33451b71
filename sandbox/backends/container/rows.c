/* The rows for Docker and Podman in the table of built-in backends. Each engine has one that makes
 * a container, and one that attaches to a running container. */
#include "sandbox/backends/container/container.h"

#define MAKES(engine)                                                                              \
    {                                                                                              \
        .name = (engine), .isolation = HC_ISOLATION_CONTAINER,                                     \
        .egress_modes = HC_EGRESS_CLOSED | HC_EGRESS_ALLOWLIST | HC_EGRESS_UNRESTRICTED,           \
        .takes_image = true, .open = hc_container_open,                                            \
        .find_isolation = hc_container_find_isolation, .dispose = hc_container_dispose,            \
        .gc = hc_container_gc                                                                      \
    }
#define ATTACHES(backend)                                                                          \
    {                                                                                              \
        .name = (backend), .declared = HC_DECLARED_ISOLATION | HC_DECLARED_EGRESS,                 \
        .open = hc_container_attach                                                                \
    }

const hc_builtin hc_docker_builtin = MAKES("docker");
const hc_builtin hc_podman_builtin = MAKES("podman");
const hc_builtin hc_docker_attach_builtin = ATTACHES("docker-attach");
const hc_builtin hc_podman_attach_builtin = ATTACHES("podman-attach");
