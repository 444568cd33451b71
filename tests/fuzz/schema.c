/* A line with a schema, then lines with values. Leniency changes no verdict of a schema that needs
 * none, and neither does a smaller budget, which can only withhold one. */
#include "schema/schema.h"

#include "tests/fuzz/support/fuzz.h"

enum { STEPS = 20000, FEW_STEPS = 20, MAX_VALUES = 8 };

static hc_schema *compile(const hc_value *source, bool lenient)
{
    hc_schema *schema = NULL;
    hc_error *error = NULL;
    hc_status status = hc_schema_compile(source, "tool", lenient, &schema, &error);
    REQUIRE(fuzz_succeeded(status, &error) == (schema != NULL));
    return schema;
}

static hc_status judge(const hc_schema *schema, const hc_value *value, uint64_t steps)
{
    hc_error *error = NULL;
    hc_status status = hc_schema_check(schema, value, (hc_schema_budget){.steps = steps}, &error);
    REQUIRE(fuzz_succeeded(status, &error) || status == HC_ERR_INVALID || status == HC_ERR_LIMIT);
    return status;
}

static void check_value(const hc_schema *strict, const hc_schema *lenient, const hc_value *value)
{
    hc_status verdict = judge(lenient, value, STEPS);
    hc_status hurried = judge(lenient, value, FEW_STEPS);
    REQUIRE(hurried == verdict || hurried == HC_ERR_LIMIT);
    REQUIRE(!strict || judge(strict, value, STEPS) != HC_OK || verdict != HC_ERR_INVALID);
}

void fuzz_one(hc_span input)
{
    hc_value *source = fuzz_value(fuzz_cut(&input, '\n'));
    if (!source)
        return;
    hc_schema *strict = compile(source, false);
    hc_schema *lenient = compile(source, true);
    REQUIRE(lenient || !strict);
    for (int i = 0; lenient && input.size && i < MAX_VALUES; i++) {
        hc_value *value = fuzz_value(fuzz_cut(&input, '\n'));
        if (value)
            check_value(strict, lenient, value);
        hc_value_free(value);
    }
    hc_schema_free(strict);
    hc_schema_free(lenient);
    hc_value_free(source);
}
