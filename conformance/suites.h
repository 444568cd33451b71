/* The suites. Each has a row in the table in suites.c. */
#ifndef HC_CONFORMANCE_SUITES_H
#define HC_CONFORMANCE_SUITES_H

#include "conformance/probe.h"

extern const hc_suite hc_suite_files_in;
extern const hc_suite hc_suite_files_out;
extern const hc_suite hc_suite_files_delete;
extern const hc_suite hc_suite_host_tools;
extern const hc_suite hc_suite_egress;
extern const hc_suite hc_suite_exec;
extern const hc_suite hc_suite_hardening;

#endif
