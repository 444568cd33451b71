/* The official JSON Schema test suite, from $HOSTCALL_SHARED_DATA/json-schema-2020-12. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "schema/schema.h"
#include "tests/support/check.h"
#include "tests/support/values.h"

typedef struct tally {
    size_t passed;
    size_t failed;
    size_t remote;
} tally;

static hc_value *read_groups(const char *path)
{
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    char *text = NULL;
    size_t room = 0;
    assert_true(getdelim(&text, &room, '\0', file) > 0);
    assert_int_equal(fclose(file), 0);
    hc_value *groups = value_from_text(text);
    free(text);
    return groups;
}

static const char *description_of(const hc_value *value)
{
    return hc_value_string(hc_value_get(value, "description"), NULL);
}

static void run_group(const hc_value *group, tally *counts)
{
    const hc_value *source = hc_value_get(group, "schema");
    const hc_value *cases = hc_value_get(group, "tests");
    const char *reference = hc_value_string(hc_value_get(source, "$ref"), NULL);
    hc_schema *schema = NULL;
    if (reference && strstr(reference, "//json-schema.org/")) {
        assert_fails(hc_schema_compile(source, "t", false, &schema, &test_error), HC_ERR_INVALID,
                     "never fetched");
        counts->remote += hc_value_count(cases);
        return;
    }
    assert_ok(hc_schema_compile(source, "t", false, &schema, &test_error));
    for (size_t i = 0; i < hc_value_count(cases); i++) {
        const hc_value *item = hc_value_at(cases, i);
        hc_status wanted = hc_value_bool(hc_value_get(item, "valid")) ? HC_OK : HC_ERR_INVALID;
        hc_schema_budget budget = {.steps = 100000};
        if (hc_schema_check(schema, hc_value_get(item, "data"), budget, NULL) == wanted) {
            counts->passed++;
        } else {
            counts->failed++;
            print_error("%s: %s\n", description_of(group), description_of(item));
        }
    }
    hc_schema_free(schema);
}

TEST(every_case_that_needs_no_remote_document_passes)
{
    const char *folder = getenv("HOSTCALL_SHARED_DATA");
    if (!folder || !*folder)
        skip();
    char *pattern = hc_format("%s/json-schema-2020-12/*.json", folder);
    glob_t files;
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    free(pattern);
    tally counts = {0};
    for (size_t i = 0; i < files.gl_pathc; i++) {
        hc_value *groups = read_groups(files.gl_pathv[i]);
        for (size_t j = 0; j < hc_value_count(groups); j++)
            run_group(hc_value_at(groups, j), &counts);
        hc_value_free(groups);
    }
    globfree(&files);
    print_message("%zu passed, %zu need a remote document\n", counts.passed, counts.remote);
    assert_int_equal(counts.failed, 0);
    assert_true(counts.passed > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_case_that_needs_no_remote_document_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
