/* The rules for members. */
#include "base/nearest.h"
#include "base/value_node.h"
#include "schema/visit.h"

enum { NEAREST_STEPS = 64, MAX_NAMES_COMPARED = 200 };

/* The part of `rule` that has the name of the visited object's member, or NULL. */
static const hc_subschema *part_for(const hc_visit *visit, const hc_rule *rule, size_t member)
{
    size_t size = 0;
    const char *name = hc_value_key_at(visit->value, member, &size);
    if (!hc_visit_spend(visit, 1 + size / HC_BYTES_PER_STEP) || !rule || !rule->parts)
        return NULL;
    const hc_value *found = hc_value_get_n(rule->value, name, size);
    return found ? &rule->parts[(found - rule->value->children) / 2] : NULL;
}

static bool is_tag(const hc_schema_node *node)
{
    const hc_rule *choices = hc_rule_find(node, "enum");
    return hc_rule_find(node, "const") || (choices && hc_value_count(choices->value) == 1);
}

static bool check_named(const hc_visit *visit, const hc_rule *rule, bool tags_only)
{
    for (size_t i = 0; i < hc_value_count(visit->value); i++) {
        const hc_subschema *part = part_for(visit, rule, i);
        if (part && (!tags_only || is_tag(part->node)) &&
            !hc_visit_child(visit, part->node, i, visit->fault))
            return false;
    }
    return true;
}

bool hc_check_properties(const hc_visit *visit, const hc_rule *rule)
{
    /* A wrong tag shows that another branch of a union was meant, so it is the fault to find. */
    return (!visit->fault || check_named(visit, rule, true)) && check_named(visit, rule, false);
}

static bool name_matches(const hc_visit *visit, const hc_subschema *part, size_t member)
{
    size_t size = 0;
    const char *name = hc_value_key_at(visit->value, member, &size);
    return hc_pattern_matches(part->pattern, name, size, &visit->checker->meter);
}

bool hc_check_pattern_properties(const hc_visit *visit, const hc_rule *rule)
{
    for (size_t i = 0; i < hc_value_count(visit->value) && hc_visit_spend(visit, 1); i++)
        for (size_t j = 0; j < rule->part_count; j++)
            if (name_matches(visit, &rule->parts[j], i) &&
                !hc_visit_child(visit, rule->parts[j].node, i, visit->fault))
                return false;
    return true;
}

bool hc_check_additional_properties(const hc_visit *visit, const hc_rule *rule)
{
    const hc_rule *named = hc_rule_find(visit->node, "properties");
    const hc_rule *patterns = hc_rule_find(visit->node, "patternProperties");
    if ((named && named->unchecked) || (patterns && patterns->unchecked))
        return true;
    for (size_t i = 0; i < hc_value_count(visit->value); i++) {
        bool known = part_for(visit, named, i) != NULL;
        for (size_t j = 0; !known && patterns && j < patterns->part_count; j++)
            known = name_matches(visit, &patterns->parts[j], i);
        if (!known && !hc_visit_child(visit, rule->parts[0].node, i, visit->fault))
            return false;
    }
    return true;
}

/* Points out a member that the schema does not name and that resembles the missing one. */
static void explain_missing(const hc_visit *visit, const hc_value *name)
{
    hc_visit_fail_showing(visit, HC_FAULT_DETAIL, "the required property ", name);
    const hc_rule *named = hc_rule_find(visit->node, "properties");
    hc_nearest nearest = {0};
    nearest.given = hc_value_string(name, &nearest.given_size);
    for (size_t i = 0; i < hc_value_count(visit->value) && i < MAX_NAMES_COMPARED; i++) {
        size_t size = 0;
        const char *key = hc_value_key_at(visit->value, i, &size);
        if (hc_visit_spend(visit, NEAREST_STEPS) && !part_for(visit, named, i))
            hc_nearest_offer(&nearest, key, size);
    }
    if (!nearest.best)
        return;
    hc_visit_got(visit, "the unknown property ");
    hc_fault_quote(&visit->fault->got, nearest.best, nearest.best_size);
}

static bool has_all(const hc_visit *visit, const hc_value *names)
{
    for (size_t i = 0; i < hc_value_count(names); i++) {
        size_t size = 0;
        const char *name = hc_value_string(hc_value_at(names, i), &size);
        if (hc_visit_spend(visit, 1 + size / HC_BYTES_PER_STEP) && name &&
            hc_value_get_n(visit->value, name, size))
            continue;
        if (visit->fault)
            explain_missing(visit, hc_value_at(names, i));
        return false;
    }
    return true;
}

bool hc_check_required(const hc_visit *visit, const hc_rule *rule)
{
    return has_all(visit, rule->value);
}

bool hc_check_property_names(const hc_visit *visit, const hc_rule *rule)
{
    hc_visit of_name = *visit;
    of_name.evaluated = NULL;
    for (size_t i = 0; i < hc_value_count(visit->value); i++) {
        of_name.value = &visit->value->children[2 * i];
        if (hc_visit_apply(&of_name, rule->parts[0].node, visit->fault))
            continue;
        if (visit->fault) {
            visit->fault->kind = HC_FAULT_DETAIL;
            hc_buffer_puts(&visit->fault->expected, " as a property's name");
        }
        return false;
    }
    return true;
}

bool hc_check_dependencies(const hc_visit *visit, const hc_rule *rule)
{
    for (size_t i = 0; i < hc_value_count(visit->value); i++) {
        const hc_subschema *part = part_for(visit, rule, i);
        if (!part)
            continue;
        if (part->node ? hc_visit_apply(visit, part->node, visit->fault)
                       : has_all(visit, hc_value_at(rule->value, (size_t)(part - rule->parts))))
            continue;
        if (visit->fault) {
            hc_buffer_puts(&visit->fault->expected, " because of ");
            hc_fault_show(&visit->fault->expected, &visit->value->children[2 * i]);
        }
        return false;
    }
    return true;
}
