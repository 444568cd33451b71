/* The rules that apply other schemas to the same value. */
#include <string.h>

#include "schema/visit.h"

enum { LISTED_BYTES = 300 };

/* The outermost resource on the way here that has the dynamic anchor wins. */
static const hc_schema_node *dynamic_target(const hc_visit *visit, const hc_rule *rule)
{
    const hc_schema_node *target = rule->parts[0].node;
    uint64_t steps = 1 + strlen(rule->dynamic_anchor) / HC_BYTES_PER_STEP;
    for (const hc_visit *scope = visit; scope && hc_visit_spend(visit, steps);
         scope = scope->outer) {
        int64_t index = 0;
        if (!hc_value_int(hc_value_get(scope->node->resource->anchors, rule->dynamic_anchor),
                          &index))
            continue;
        const hc_schema_node *node = visit->checker->schema->nodes[index];
        const char *anchor = hc_value_string(hc_value_get(node->source, "$dynamicAnchor"), NULL);
        if (anchor && strcmp(anchor, rule->dynamic_anchor) == 0)
            target = node;
    }
    return target;
}

bool hc_check_reference(const hc_visit *visit, const hc_rule *rule)
{
    return hc_visit_apply(visit,
                          rule->dynamic_anchor ? dynamic_target(visit, rule) : rule->parts[0].node,
                          visit->fault);
}

bool hc_check_all_of(const hc_visit *visit, const hc_rule *rule)
{
    for (size_t i = 0; i < rule->part_count; i++)
        if (!hc_visit_apply(visit, rule->parts[i].node, visit->fault))
            return false;
    return true;
}

/* How likely it is that the caller meant the branch that has this fault: least if the value is of
 * another type, then if its tag is another, and otherwise the more the deeper it got. */
static size_t promise_of(const hc_fault *fault, size_t depth)
{
    if (fault->kind != HC_FAULT_DETAIL && fault->depth == depth)
        return 1;
    if (fault->kind == HC_FAULT_TAG && fault->depth == depth + 1)
        return 2;
    return 3 + fault->depth;
}

static bool same_text(const hc_buffer *a, const hc_buffer *b)
{
    return strcmp(hc_buffer_text(a), hc_buffer_text(b)) == 0;
}

/* Joins what two branches expect of the same thing. */
static void add_alternative(hc_fault *fault, const hc_fault *other)
{
    bool same_thing = same_text(&fault->got, &other->got) ||
                      (fault->kind != HC_FAULT_DETAIL && other->kind != HC_FAULT_DETAIL);
    if (!same_thing || !same_text(&fault->path, &other->path) ||
        same_text(&fault->expected, &other->expected) || fault->expected.size >= LISTED_BYTES)
        return;
    hc_buffer_printf(&fault->expected, " or %s", hc_buffer_text(&other->expected));
    if (fault->expected.size >= LISTED_BYTES)
        hc_buffer_puts(&fault->expected, " or ...");
    if (fault->kind == HC_FAULT_TAG)
        fault->kind = HC_FAULT_MISMATCH;
}

static bool explain_branches(const hc_visit *visit, const hc_rule *rule)
{
    if (!visit->fault)
        return false;
    size_t depth = 0;
    for (const hc_value_path *step = visit->path; step; step = step->parent)
        depth++;
    size_t best = 0;
    for (size_t i = 0; i < rule->part_count; i++) {
        hc_fault fault = {0};
        hc_visit_apply(visit, rule->parts[i].node, &fault);
        if (fault.path.failed || fault.expected.failed || fault.got.failed)
            hc_meter_lack_memory(&visit->checker->meter);
        size_t promise = promise_of(&fault, depth);
        if (promise > best) {
            hc_fault beaten = *visit->fault;
            *visit->fault = fault;
            fault = beaten;
            best = promise;
        } else if (promise == best) {
            add_alternative(visit->fault, &fault);
        }
        hc_fault_free(&fault);
    }
    return false;
}

bool hc_check_any_of(const hc_visit *visit, const hc_rule *rule)
{
    bool passed = false;
    for (size_t i = 0; i < rule->part_count && (!passed || visit->evaluated); i++)
        passed |= hc_visit_apply(visit, rule->parts[i].node, NULL);
    return passed || explain_branches(visit, rule);
}

bool hc_check_one_of(const hc_visit *visit, const hc_rule *rule)
{
    size_t first = SIZE_MAX;
    for (size_t i = 0; i < rule->part_count; i++) {
        if (!hc_visit_apply(visit, rule->parts[i].node, NULL))
            continue;
        if (first != SIZE_MAX)
            return hc_visit_fail(visit, HC_FAULT_DETAIL,
                                 "a value that fits only one of oneOf[%zu] and oneOf[%zu]", first,
                                 i);
        first = i;
    }
    return first != SIZE_MAX || explain_branches(visit, rule);
}

bool hc_check_not(const hc_visit *visit, const hc_rule *rule)
{
    return !hc_visit_apply(visit, rule->parts[0].node, NULL) ||
           hc_visit_fail_showing(visit, HC_FAULT_DETAIL, "a value that does not fit ", rule->value);
}

bool hc_check_if(const hc_visit *visit, const hc_rule *rule)
{
    bool holds = hc_visit_apply(visit, rule->parts[0].node, NULL);
    const hc_rule *branch = hc_rule_find(visit->node, holds ? "then" : "else");
    return !branch || branch->unchecked ||
           hc_visit_apply(visit, branch->parts[0].node, visit->fault);
}
