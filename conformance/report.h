/* Filling in a report. */
#ifndef HC_CONFORMANCE_REPORT_H
#define HC_CONFORMANCE_REPORT_H

#include <hostcall/conformance.h>

/* Borrows `suite`. NULL means no memory. */
hc_report *hc_report_new(const char *suite, bool measurement);
/* False for want of memory. */
bool hc_report_add(hc_report *report, const char *probe, hc_probe_outcome outcome,
                   const char *detail);

#endif
