/* A network namespace with two web servers, and a sandbox in it that enforces an allowlist. */
#ifndef HC_TESTS_PRIVATE_NETWORK_H
#define HC_TESTS_PRIVATE_NETWORK_H

#include <hostcall/backend.h>

/* Documentation addresses, which exist only on the namespace's loopback. */
#define FIRST_HOST "192.0.2.1"
#define SECOND_HOST "192.0.2.2"

/* Moves the process into a user namespace, so call it before any thread starts. A cmocka group
 * set-up. */
int enter_user_namespace(void **state);
/* Runs lines such as "link set lo up" in the thread's network namespace. */
void run_ip(const char *commands);

/* Moves the thread into a fresh network namespace in which both hosts serve port 80, and routing
 * rules prohibit all but the NULL-terminated `allowlist`. /moved redirects to the second host. */
hc_sandbox *allowlist_sandbox_new(const char *const *allowlist);
/* Stops the servers, and returns how many connections the second host took. */
int private_network_close(void);

#endif
