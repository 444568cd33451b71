#include "conformance/suites.h"

static const hc_suite *const suites[] = {
    &hc_suite_hardening,
};

const hc_suite *hc_suite_at(size_t index)
{
    return index < HC_COUNT(suites) ? suites[index] : NULL;
}

const char *hc_suite_name(size_t index)
{
    const hc_suite *suite = hc_suite_at(index);
    return suite ? suite->name : NULL;
}
