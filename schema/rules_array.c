/* The rules for items. */
#include <math.h>
#include <stdlib.h>

#include "schema/visit.h"

enum { SORT_STEPS_PER_ITEM = 8 };

/* Applies a rule's one subschema to the items after those of `tuple`, which may be NULL. */
static bool check_rest(const hc_visit *visit, const hc_rule *rule, const hc_rule *tuple)
{
    for (size_t i = tuple ? tuple->part_count : 0; i < hc_value_count(visit->value); i++)
        if (!hc_visit_child(visit, rule->parts[0].node, i, visit->fault))
            return false;
    return true;
}

bool hc_check_items(const hc_visit *visit, const hc_rule *rule)
{
    if (hc_value_type(rule->value) != HC_ARRAY)
        return check_rest(visit, rule, hc_rule_find(visit->node, "prefixItems"));
    for (size_t i = 0; i < rule->part_count && i < hc_value_count(visit->value); i++)
        if (!hc_visit_child(visit, rule->parts[i].node, i, visit->fault))
            return false;
    return true;
}

bool hc_check_additional_items(const hc_visit *visit, const hc_rule *rule)
{
    const hc_rule *tuple = hc_rule_find(visit->node, "items");
    if (!tuple)
        tuple = hc_rule_find(visit->node, "prefixItems");
    return !tuple || hc_value_type(tuple->value) != HC_ARRAY || check_rest(visit, rule, tuple);
}

static double count_named(const hc_visit *visit, const char *keyword, double otherwise)
{
    const hc_rule *rule = hc_rule_find(visit->node, keyword);
    return rule && !rule->unchecked ? hc_value_float(rule->value) : otherwise;
}

bool hc_check_contains(const hc_visit *visit, const hc_rule *rule)
{
    double least = count_named(visit, "minContains", 1);
    double most = count_named(visit, "maxContains", INFINITY);
    double found = 0;
    for (size_t i = 0; i < hc_value_count(visit->value) && hc_visit_spend(visit, 1); i++)
        found += hc_visit_child(visit, rule->parts[0].node, i, NULL);
    if (found >= least && found <= most)
        return true;
    hc_visit_fail(visit, HC_FAULT_DETAIL, "at %s %.15g of the items to fit ",
                  found < least ? "least" : "most", found < least ? least : most);
    if (visit->fault)
        hc_fault_show(&visit->fault->expected, rule->value);
    return hc_visit_got(visit, "%.0f", found);
}

typedef struct hashed_item {
    uint64_t hash;
    size_t index;
} hashed_item;

static int by_hash(const void *left, const void *right)
{
    const hashed_item *a = left;
    const hashed_item *b = right;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static bool are_distinct(const hc_visit *visit, const hashed_item *sorted, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const hc_value *item = hc_value_at(visit->value, sorted[i].index);
        for (size_t j = i + 1; j < count && sorted[j].hash == sorted[i].hash; j++) {
            if (!hc_visit_spend(visit, 1))
                return false;
            if (hc_schema_equal(item, hc_value_at(visit->value, sorted[j].index),
                                &visit->checker->meter)) {
                hc_visit_fail(visit, HC_FAULT_DETAIL, "unique items");
                return hc_visit_got(visit, "the same at [%zu] and [%zu]", sorted[i].index,
                                    sorted[j].index);
            }
        }
    }
    return true;
}

bool hc_check_unique(const hc_visit *visit, const hc_rule *rule)
{
    size_t count = hc_value_count(visit->value);
    if (!hc_value_bool(rule->value) || count < 2)
        return true;
    if (!hc_visit_spend(visit, count * SORT_STEPS_PER_ITEM))
        return false;
    hc_meter *meter = &visit->checker->meter;
    hashed_item *items = calloc(count, sizeof *items);
    if (!items)
        return hc_meter_lack_memory(meter);
    for (size_t i = 0; i < count && hc_visit_spend(visit, 1); i++)
        items[i] = (hashed_item){hc_schema_hash(hc_value_at(visit->value, i), meter), i};
    if (meter->status == HC_OK)
        qsort(items, count, sizeof *items, by_hash);
    bool distinct = are_distinct(visit, items, count);
    free(items);
    return distinct;
}

/* For members too. */
bool hc_check_unevaluated(const hc_visit *visit, const hc_rule *rule)
{
    for (size_t i = 0; i < hc_value_count(visit->value); i++)
        if (!visit->evaluated[i] && !hc_visit_child(visit, rule->parts[0].node, i, visit->fault))
            return false;
    return true;
}
