#include "conformance/suites.h"

/* The last probe of exec may cost the sandbox its life. */
static const hc_suite *const suites[] = {
    &hc_suite_files_in, &hc_suite_files_out, &hc_suite_files_delete, &hc_suite_host_tools,
    &hc_suite_egress,   &hc_suite_hardening, &hc_suite_exec,
};

const hc_suite *hc_suite_at(size_t index)
{
    return index < HC_COUNT(suites) ? suites[index] : NULL;
}

const char *hc_conformance_suite(size_t index)
{
    const hc_suite *suite = hc_suite_at(index);
    return suite ? suite->name : NULL;
}
