/* The rules that look at a value as a whole. */
#include "base/nearest.h"
#include "schema/visit.h"

enum { LISTED_BYTES = 300, NEAREST_STEPS = 64 };

bool hc_check_type(const hc_visit *visit, const hc_rule *rule)
{
    if (hc_types_of(visit->value) & rule->types)
        return true;
    hc_visit_fail(visit, HC_FAULT_MISMATCH, "%s", "");
    if (visit->fault)
        hc_types_append(&visit->fault->expected, rule->types);
    return false;
}

bool hc_check_const(const hc_visit *visit, const hc_rule *rule)
{
    return hc_schema_equal(visit->value, rule->value, &visit->checker->meter) ||
           hc_visit_fail_showing(visit, HC_FAULT_TAG, "", rule->value);
}

static void explain_enum(const hc_visit *visit, const hc_value *choices)
{
    size_t count = hc_value_count(choices);
    hc_visit_fail(visit, count == 1 ? HC_FAULT_TAG : HC_FAULT_MISMATCH, "%s",
                  count ? "" : "no value");
    hc_buffer *expected = &visit->fault->expected;
    size_t listed = 0;
    for (; listed < count && expected->size < LISTED_BYTES; listed++) {
        if (count > 1)
            hc_buffer_puts(expected, listed ? ", " : "one of ");
        hc_fault_show(expected, hc_value_at(choices, listed));
    }
    if (listed < count)
        hc_buffer_printf(expected, " and %zu more", count - listed);

    hc_nearest nearest = {0};
    nearest.given = hc_value_string(visit->value, &nearest.given_size);
    for (size_t i = 0; nearest.given && i < count && hc_visit_spend(visit, NEAREST_STEPS); i++) {
        size_t size = 0;
        const char *choice = hc_value_string(hc_value_at(choices, i), &size);
        if (choice)
            hc_nearest_offer(&nearest, choice, size);
    }
    hc_nearest_suggest(&nearest, &visit->fault->got);
}

bool hc_check_enum(const hc_visit *visit, const hc_rule *rule)
{
    for (size_t i = 0; i < hc_value_count(rule->value); i++)
        if (hc_schema_equal(visit->value, hc_value_at(rule->value, i), &visit->checker->meter))
            return true;
    if (visit->fault)
        explain_enum(visit, rule->value);
    return false;
}

bool hc_check_bound(const hc_visit *visit, const hc_rule *rule)
{
    static const char *const words[2][2] = {{"at least ", "more than "},
                                            {"at most ", "less than "}};
    bool upper = rule->keyword->flags & HC_RULE_UPPER;
    bool exclusive = rule->keyword->flags & HC_RULE_EXCLUSIVE;
    int order = hc_number_compare(visit->value, rule->value, &visit->checker->meter);
    if (order == 0 ? !exclusive : (order < 0) == upper)
        return true;
    return hc_visit_fail_showing(visit, HC_FAULT_DETAIL, words[upper][exclusive], rule->value);
}

bool hc_check_multiple(const hc_visit *visit, const hc_rule *rule)
{
    return hc_number_is_multiple(visit->value, rule->value, &visit->checker->meter) ||
           hc_visit_fail_showing(visit, HC_FAULT_DETAIL, "a multiple of ", rule->value);
}

static size_t count_characters(const hc_visit *visit)
{
    size_t size = 0;
    const char *text = hc_value_string(visit->value, &size);
    if (!text) {
        hc_value_bytes(visit->value, &size);
        return (size + 2) / 3 * 4;
    }
    size_t count = 0;
    if (hc_visit_spend(visit, size / HC_BYTES_PER_STEP))
        for (size_t i = 0; i < size; i++)
            count += (text[i] & 0xc0) != 0x80;
    return count;
}

bool hc_check_size(const hc_visit *visit, const hc_rule *rule)
{
    bool upper = rule->keyword->flags & HC_RULE_UPPER;
    bool is_text = rule->keyword->types == HC_IS_STRING;
    double size = (double)(is_text ? count_characters(visit) : hc_value_count(visit->value));
    double bound = hc_value_float(rule->value);
    if (upper ? size <= bound : size >= bound)
        return true;
    const char *unit = bound == 1 ? "property" : "properties";
    if (is_text)
        unit = bound == 1 ? "character" : "characters";
    else if (rule->keyword->types == HC_IS_ARRAY)
        unit = bound == 1 ? "item" : "items";
    hc_visit_fail(visit, HC_FAULT_DETAIL, "at %s %.15g %s", upper ? "most" : "least", bound, unit);
    hc_visit_got(visit, "%.0f%s", size, is_text ? ": " : "");
    if (visit->fault && is_text)
        hc_fault_show(&visit->fault->got, visit->value);
    return false;
}

bool hc_check_pattern(const hc_visit *visit, const hc_rule *rule)
{
    hc_meter *meter = &visit->checker->meter;
    hc_buffer scratch = {0};
    size_t size = 0;
    const char *text = hc_schema_text(visit->value, &scratch, &size, meter);
    bool matches = hc_pattern_matches(rule->parts[0].pattern, text, size, meter);
    hc_buffer_free(&scratch);
    return matches ||
           hc_visit_fail_showing(visit, HC_FAULT_DETAIL, "a match of the pattern ", rule->value);
}
