/* The parts of the hardening suite. Most of each probe is a function in guest/hardening_*.sh. */
#ifndef HC_CONFORMANCE_HARDENING_H
#define HC_CONFORMANCE_HARDENING_H

#include "conformance/probe.h"

/* Calls the guest function, and takes the outcome that it prints. `settings` is NULL, or names of
 * sh variables, each followed by its value. Returns whether the probe still stands as passed. */
bool hc_hardening_ask(hc_probe *probe, const char *function, const char *const *settings);

/* Probes for which the host plants something to be found. */
void hc_hardening_planted_secret(hc_probe *probe);
void hc_hardening_traversal(hc_probe *probe);
void hc_hardening_links(hc_probe *probe);
void hc_hardening_host_environment(hc_probe *probe);

void hc_hardening_no_network(hc_probe *probe);
void hc_hardening_no_metadata_route(hc_probe *probe);
void hc_hardening_host_loopback(hc_probe *probe);
void hc_hardening_host_sockets(hc_probe *probe);

#endif
