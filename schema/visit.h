/* Checking a value. A first pass only decides; a second, for a value that failed, says why. */
#ifndef HC_SCHEMA_VISIT_H
#define HC_SCHEMA_VISIT_H

#include "schema/compare.h"
#include "schema/node.h"

typedef enum hc_fault_kind {
    HC_FAULT_DETAIL,
    HC_FAULT_MISMATCH, /* of type or enum: the value is another thing altogether */
    HC_FAULT_TAG       /* of a single allowed value, such as tells the branches of a union apart */
} hc_fault_kind;

typedef struct hc_fault {
    hc_fault_kind kind;
    size_t depth;
    hc_buffer path;
    hc_buffer expected;
    hc_buffer got;
} hc_fault;

typedef struct hc_checker {
    const hc_schema *schema;
    hc_meter meter;
    uint64_t guesses; /* how many unchecked rules were taken to pass */
} hc_checker;

/* One node applied to one value. */
struct hc_visit {
    hc_checker *checker;
    const hc_visit *outer;
    unsigned depth;
    const hc_schema_node *node;
    const hc_value *value;
    const hc_value_path *path;
    bool *evaluated; /* for each item or member; NULL if no unevaluated* will ask */
    hc_fault *fault; /* NULL while only deciding */
};

/* ---- evaluate.c ---- */

/* Applies `node` to the value of `outer`, and on success adds to what that has evaluated. */
bool hc_visit_apply(const hc_visit *outer, const hc_schema_node *node, hc_fault *fault);
/* Applies `node` to an item or member, and on success counts that as evaluated. */
bool hc_visit_child(const hc_visit *outer, const hc_schema_node *node, size_t index,
                    hc_fault *fault);
bool hc_visit_spend(const hc_visit *visit, uint64_t steps);

/* ---- fault.c ---- */

/* Says what was expected and that the visited value came, if the visit explains. Returns false. */
bool hc_visit_fail(const hc_visit *visit, hc_fault_kind kind, const char *format, ...) HC_PRINTF(3);
/* The same, with `shown` after the words. */
bool hc_visit_fail_showing(const hc_visit *visit, hc_fault_kind kind, const char *words,
                           const hc_value *shown);
/* Replaces what a fault says came. Returns false. */
bool hc_visit_got(const hc_visit *visit, const char *format, ...) HC_PRINTF(2);
/* Refuses an item or member that the schema has no place for. Returns false. */
bool hc_visit_fail_surplus(const hc_visit *visit, size_t index);
void hc_fault_quote(hc_buffer *out, const char *text, size_t size);
/* Short and printable, whatever the value. */
void hc_fault_show(hc_buffer *out, const hc_value *value);
void hc_fault_free(hc_fault *fault);

/* ---- The rules, by file ---- */

hc_rule_check hc_check_type, hc_check_const, hc_check_enum, hc_check_bound, hc_check_multiple,
    hc_check_size, hc_check_pattern; /* rules_value.c */
hc_rule_check hc_check_items, hc_check_additional_items, hc_check_contains, hc_check_unique,
    hc_check_unevaluated; /* rules_array.c */
hc_rule_check hc_check_properties, hc_check_pattern_properties, hc_check_additional_properties,
    hc_check_required, hc_check_property_names, hc_check_dependencies; /* rules_object.c */
hc_rule_check hc_check_reference, hc_check_all_of, hc_check_any_of, hc_check_one_of, hc_check_not,
    hc_check_if; /* rules_logic.c */

#endif
