#include "conformance/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

typedef struct finding {
    char *probe;
    hc_probe_outcome outcome;
    char *detail;
} finding;

struct hc_report {
    const char *suite;
    bool measurement;
    finding *findings;
    size_t count;
};

const char *hc_probe_outcome_name(hc_probe_outcome outcome)
{
    static const char *const names[] = {"passed", "weaker", "skipped", "failed"};
    return (size_t)outcome < HC_COUNT(names) ? names[outcome] : NULL;
}

hc_report *hc_report_new(const char *suite, bool measurement)
{
    hc_report *report = malloc(sizeof *report);
    if (report)
        *report = (hc_report){.suite = suite, .measurement = measurement};
    return report;
}

void hc_report_free(hc_report *report)
{
    if (!report)
        return;
    for (size_t i = 0; i < report->count; i++) {
        free(report->findings[i].probe);
        free(report->findings[i].detail);
    }
    free(report->findings);
    free(report);
}

bool hc_report_add(hc_report *report, const char *probe, hc_probe_outcome outcome,
                   const char *detail)
{
    finding *grown = realloc(report->findings, (report->count + 1) * sizeof *grown);
    if (!grown)
        return false;
    report->findings = grown;
    finding *added = &grown[report->count++];
    *added = (finding){strdup(probe), outcome, strdup(detail)};
    return added->probe && added->detail;
}

size_t hc_report_count(const hc_report *report, hc_probe_outcome outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < report->count; i++)
        count += report->findings[i].outcome == outcome;
    return count;
}

bool hc_report_conforms(const hc_report *report)
{
    return !report->measurement && hc_report_count(report, HC_PROBE_FAILED) == 0 &&
           hc_report_count(report, HC_PROBE_SKIPPED) < report->count;
}

const char *hc_report_probe(const hc_report *report, size_t index)
{
    return index < report->count ? report->findings[index].probe : NULL;
}

hc_probe_outcome hc_report_outcome(const hc_report *report, size_t index)
{
    return index < report->count ? report->findings[index].outcome : HC_PROBE_SKIPPED;
}

const char *hc_report_detail(const hc_report *report, size_t index)
{
    return index < report->count ? report->findings[index].detail : NULL;
}

static const char *verdict(const hc_report *report)
{
    if (report->measurement)
        return "measured";
    if (hc_report_conforms(report))
        return "passed";
    return hc_report_count(report, HC_PROBE_FAILED) ? "failed" : "skipped";
}

static bool set_text(hc_value *object, const char *key, const char *text)
{
    return hc_value_set(object, key, hc_value_new_string(text)) == HC_OK;
}

static hc_value *finding_value(const finding *found)
{
    hc_value *object = hc_value_new_object();
    if (set_text(object, "name", found->probe) &&
        set_text(object, "outcome", hc_probe_outcome_name(found->outcome)) &&
        set_text(object, "detail", found->detail))
        return object;
    hc_value_free(object);
    return NULL;
}

static hc_value *findings_value(const hc_report *report)
{
    hc_value *array = hc_value_new_array();
    for (size_t i = 0; i < report->count; i++) {
        if (hc_value_append(array, finding_value(&report->findings[i])) != HC_OK) {
            hc_value_free(array);
            return NULL;
        }
    }
    return array;
}

hc_status hc_report_to_value(const hc_report *report, hc_value **value, hc_error **error)
{
    *value = hc_value_new_object();
    if (set_text(*value, "name", report->suite) && set_text(*value, "status", verdict(report)) &&
        hc_value_set(*value, "probes", findings_value(report)) == HC_OK)
        return HC_OK;
    hc_value_free(*value);
    *value = NULL;
    return hc_fail_memory(error);
}
