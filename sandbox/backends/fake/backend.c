/* A fake as a router's backend. Its sandboxes end with the process, so it lists none. */
#include "base/error.h"
#include "sandbox/backends/fake/fake.h"

enum {
    EVERY_EGRESS = HC_EGRESS_CLOSED | HC_EGRESS_ALLOWLIST | HC_EGRESS_UNRESTRICTED,
    /* Host tools need a guest that runs. */
    OWN_CAPABILITIES = HC_CAP_EXEC | HC_CAP_RUN_CODE | HC_CAP_FILES_IN | HC_CAP_FILES_OUT |
                       HC_CAP_FILES_LIST | HC_CAP_FILES_DELETE
};

static hc_status acquire(void *self, const hc_key *key, const hc_spec *spec, hc_bound bound,
                         hc_sandbox **sandbox, hc_error **error)
{
    (void)key;
    (void)bound;
    return hc_fake_open(self, hc_spec_work_dir(spec), sandbox, error);
}

static void release(void *self)
{
    hc_fake_free(self);
}

hc_status hc_fake_backend(hc_fake *fake, hc_isolation isolation, unsigned capabilities,
                          hc_backend **backend, hc_error **error)
{
    *backend = NULL;
    if (!fake)
        return hc_fail_memory(error);
    const hc_backend_ops ops = {.size = sizeof ops,
                                .name = "fake",
                                .isolation = isolation,
                                .egress_modes = EVERY_EGRESS,
                                .capabilities = capabilities ? capabilities : OWN_CAPABILITIES,
                                .os_families = HC_OS_POSIX,
                                .acquire = acquire,
                                .release = release};
    return hc_backend_new(&ops, hc_fake_retain(fake), backend, error);
}
