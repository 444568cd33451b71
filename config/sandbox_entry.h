/* A server's "sandbox", and VS Code's "sandboxEnabled" with its form of the same settings. */
#ifndef HC_CONFIG_SANDBOX_ENTRY_H
#define HC_CONFIG_SANDBOX_ENTRY_H

#include "config/document.h"
#include "sandbox/confinement.h"

/* Refuses a key of "sandbox" that stands in the entry itself, where it would confine nothing. */
hc_status hc_config_check_stray_sandbox_keys(hc_config *config, const hc_value *entry);
/* Whether the entry asks for a sandbox. */
hc_status hc_config_is_confined(hc_config *config, const hc_value *entry, bool *confined);
/* For an entry that does. `file_sandbox` is the top-level "sandbox", or NULL. */
hc_status hc_config_read_sandbox(hc_config *config, const hc_value *entry,
                                 const hc_value *file_sandbox, const hc_value *variables,
                                 hc_confinement *confinement);

#endif
