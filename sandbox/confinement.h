/* What a confined command may reach, besides what it needs to start. */
#ifndef HC_SANDBOX_CONFINEMENT_H
#define HC_SANDBOX_CONFINEMENT_H

#include "base/argv.h"

/* Start from {0}. Paths are absolute. A denial wins over all else. */
typedef struct hc_confinement {
    hc_argv read;
    hc_argv write;
    hc_argv deny_read;
    hc_argv deny_write;
    hc_argv hosts; /* as in egress/allowlist.h */
} hc_confinement;

static inline void hc_confinement_clear(hc_confinement *confinement)
{
    hc_argv_free(&confinement->read);
    hc_argv_free(&confinement->write);
    hc_argv_free(&confinement->deny_read);
    hc_argv_free(&confinement->deny_write);
    hc_argv_free(&confinement->hosts);
}

#endif
