/* The walk of a value along a schema. */
#include <stdlib.h>
#include <string.h>

#include "schema/visit.h"

bool hc_visit_spend(const hc_visit *visit, uint64_t steps)
{
    return hc_meter_spend(&visit->checker->meter, steps);
}

/* An unchecked rule must never cause a refusal, not even from inside "not" or "oneOf". */
static bool passes_rule(const hc_visit *visit, const hc_rule *rule)
{
    hc_checker *checker = visit->checker;
    uint64_t guesses = checker->guesses;
    if (!rule->unchecked) {
        if (rule->keyword->check(visit, rule))
            return true;
        if (!(rule->keyword->flags & HC_RULE_INVERTS) || checker->guesses == guesses)
            return false;
    }
    checker->guesses++;
    if (visit->evaluated)
        memset(visit->evaluated, true, hc_value_count(visit->value));
    return true;
}

static bool passes_rules(const hc_visit *visit)
{
    const hc_schema_node *node = visit->node;
    if (hc_value_type(node->source) == HC_BOOL && !hc_value_bool(node->source))
        return hc_visit_fail(visit, HC_FAULT_MISMATCH, "no value");
    unsigned types = hc_types_of(visit->value);
    if (node->excuses_null && types == HC_IS_NULL) {
        visit->checker->guesses++;
        return true;
    }
    for (const hc_rule *rule = node->rules; rule < node->rules + node->rule_count; rule++)
        if (rule->keyword->types & types && !passes_rule(visit, rule))
            return false;
    return true;
}

bool hc_visit_apply(const hc_visit *outer, const hc_schema_node *node, hc_fault *fault)
{
    hc_meter *meter = &outer->checker->meter;
    if (outer->depth >= HC_SCHEMA_MAX_DEPTH)
        return hc_meter_exceed(meter, "the check nests too deeply");
    size_t tracked = outer->evaluated || node->tracks ? hc_value_count(outer->value) : 0;
    if (!hc_meter_spend(meter, 1 + node->rule_count + tracked / 2))
        return false;
    hc_visit visit = *outer;
    visit.outer = outer;
    visit.depth++;
    visit.node = node;
    visit.fault = fault;
    visit.evaluated = tracked ? calloc(tracked, sizeof(bool)) : NULL;
    if (tracked && !visit.evaluated)
        return hc_meter_lack_memory(meter);
    bool passed = passes_rules(&visit);
    for (size_t i = 0; passed && outer->evaluated && i < tracked; i++)
        outer->evaluated[i] |= visit.evaluated[i];
    free(visit.evaluated);
    return passed;
}

bool hc_visit_child(const hc_visit *outer, const hc_schema_node *node, size_t index,
                    hc_fault *fault)
{
    if (fault && hc_value_type(node->source) == HC_BOOL && !hc_value_bool(node->source))
        return hc_visit_fail_surplus(outer, index);
    hc_value_path step = {.parent = outer->path, .index = index};
    step.key = hc_value_key_at(outer->value, index, &step.key_size);
    hc_visit child = *outer;
    child.value = hc_value_at(outer->value, index);
    child.path = &step;
    child.evaluated = NULL;
    bool passed = hc_visit_apply(&child, node, fault);
    if (passed && outer->evaluated)
        outer->evaluated[index] = true;
    return passed;
}

static hc_status explain(const hc_visit *start, hc_error **error)
{
    hc_fault fault = {0};
    hc_visit_apply(start, start->node, &fault);
    hc_status status = start->checker->meter.status;
    if (fault.path.failed || fault.expected.failed || fault.got.failed)
        status = HC_ERR_NO_MEMORY;
    if (status == HC_OK)
        status =
            hc_fail(error, HC_ERR_INVALID, "%s: expected %s, got %s", hc_buffer_text(&fault.path),
                    hc_buffer_text(&fault.expected), hc_buffer_text(&fault.got));
    hc_fault_free(&fault);
    return status;
}

hc_status hc_schema_check(const hc_schema *schema, const hc_value *value, hc_schema_budget budget,
                          hc_error **error)
{
    hc_checker checker = {.schema = schema, .meter = {.budget = budget}};
    hc_visit start = {.checker = &checker, .node = schema->nodes[0], .value = value};
    bool passed = hc_visit_apply(&start, start.node, NULL);
    hc_status status = checker.meter.status;
    if (status == HC_OK && !passed) {
        checker.meter.budget = budget;
        status = explain(&start, error);
    }
    if (status == HC_ERR_LIMIT)
        return hc_fail(error, status, "%s", checker.meter.cause);
    return status == HC_ERR_NO_MEMORY ? hc_fail_memory(error) : status;
}
