/* The text that says why a value does not fit. A model reads it to correct its call. */
#include <string.h>

#include "base/json.h"
#include "base/nearest.h"
#include "schema/visit.h"

enum { QUOTED_BYTES = 80, SHOWN_JSON_BYTES = 80, LISTED_BYTES = 300, FAULT_STEPS = 64 };

void hc_fault_quote(hc_buffer *out, const char *text, size_t size)
{
    hc_buffer_putc(out, '"');
    hc_buffer_append_printable(out, text, size, QUOTED_BYTES);
    hc_buffer_putc(out, '"');
}

void hc_fault_show(hc_buffer *out, const hc_value *value)
{
    size_t size = 0;
    const char *text = hc_value_string(value, &size);
    const char *digits = hc_value_big_int(value);
    hc_buffer json = {0};
    hc_json_format short_form = {.max_size = SHOWN_JSON_BYTES};
    if (text)
        hc_fault_quote(out, text, size);
    else if (digits)
        hc_buffer_append_printable(out, digits, strlen(digits), QUOTED_BYTES);
    else if (hc_value_type(value) == HC_BYTES)
        hc_buffer_puts(out, "bytes");
    else if (hc_json_write(value, short_form, &json, NULL) == HC_OK)
        hc_buffer_append_printable(out, json.data, json.size, SHOWN_JSON_BYTES);
    else if (hc_value_type(value) == HC_ARRAY)
        hc_buffer_printf(out, "an array of length %zu", hc_value_count(value));
    else
        hc_buffer_puts(out, hc_value_type(value) == HC_OBJECT ? "an object" : "a number");
    out->failed |= json.failed;
    hc_buffer_free(&json);
}

void hc_fault_free(hc_fault *fault)
{
    hc_buffer_free(&fault->path);
    hc_buffer_free(&fault->expected);
    hc_buffer_free(&fault->got);
    *fault = (hc_fault){0};
}

bool hc_visit_fail(const hc_visit *visit, hc_fault_kind kind, const char *format, ...)
{
    hc_fault *fault = visit->fault;
    if (!fault)
        return false;
    hc_fault_free(fault);
    fault->kind = kind;
    for (const hc_value_path *step = visit->path; step; step = step->parent)
        fault->depth++;
    hc_visit_spend(visit, FAULT_STEPS + fault->depth);
    hc_value_path_append(&fault->path, visit->path);
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&fault->expected, format, arguments);
    va_end(arguments);
    hc_fault_show(&fault->got, visit->value);
    return false;
}

bool hc_visit_fail_showing(const hc_visit *visit, hc_fault_kind kind, const char *words,
                           const hc_value *shown)
{
    hc_visit_fail(visit, kind, "%s", words);
    if (visit->fault)
        hc_fault_show(&visit->fault->expected, shown);
    return false;
}

bool hc_visit_got(const hc_visit *visit, const char *format, ...)
{
    if (!visit->fault)
        return false;
    hc_buffer_free(&visit->fault->got);
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&visit->fault->got, format, arguments);
    va_end(arguments);
    return false;
}

typedef struct known_names {
    hc_nearest nearest;
    hc_buffer list;
} known_names;

static void offer_names(const hc_visit *visit, const hc_rule *properties, known_names *known)
{
    for (size_t i = 0; i < properties->part_count && hc_visit_spend(visit, FAULT_STEPS); i++) {
        size_t size = 0;
        const char *name = hc_value_key_at(properties->value, i, &size);
        const hc_value *schema = hc_value_at(properties->value, i);
        if (hc_value_type(schema) == HC_BOOL && !hc_value_bool(schema))
            continue;
        hc_nearest_offer(&known->nearest, name, size);
        if (known->list.size >= LISTED_BYTES)
            continue;
        hc_buffer_puts(&known->list, known->list.size ? ", " : " (known: ");
        hc_buffer_append_printable(&known->list, name, size, QUOTED_BYTES);
        if (known->list.size >= LISTED_BYTES)
            hc_buffer_puts(&known->list, ", ...");
    }
}

/* unevaluatedProperties also accepts the names of the subschemas beside it. */
static void gather_names(const hc_visit *visit, const hc_schema_node *node, unsigned levels,
                         known_names *known)
{
    const hc_rule *properties = hc_rule_find(node, "properties");
    if (properties)
        offer_names(visit, properties, known);
    for (const hc_rule *rule = node->rules; levels && rule < node->rules + node->rule_count; rule++)
        if (rule->keyword->check == hc_check_all_of || rule->keyword->check == hc_check_reference)
            for (size_t i = 0; i < rule->part_count && hc_visit_spend(visit, 1); i++)
                if (rule->parts[i].node)
                    gather_names(visit, rule->parts[i].node, levels - 1, known);
}

bool hc_visit_fail_surplus(const hc_visit *visit, size_t index)
{
    known_names known = {0};
    hc_nearest *nearest = &known.nearest;
    nearest->given = hc_value_key_at(visit->value, index, &nearest->given_size);
    if (!nearest->given)
        return hc_visit_fail(visit, HC_FAULT_DETAIL, "no item at index %zu", index);
    gather_names(visit, visit->node, visit->node->tracks ? 4 : 0, &known);
    hc_visit_fail(visit, HC_FAULT_DETAIL, "no unknown property%s%s", hc_buffer_text(&known.list),
                  known.list.size ? ")" : "");
    hc_buffer *got = &visit->fault->got;
    hc_buffer_free(got);
    hc_fault_quote(got, nearest->given, nearest->given_size);
    hc_nearest_suggest(nearest, got);
    hc_buffer_free(&known.list);
    return false;
}
