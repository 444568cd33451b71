#include <math.h>
#include <stdio.h>

#include "registry/catalog.h"
#include "tests/support/ledger_fixture.h"

static hc_tool *plain(const char *name)
{
    return hc_tool_new(name, echo_tool, NULL);
}

static hc_tool *declared(const char *name, hc_source source, const char *sink, hc_identity identity)
{
    hc_tool *tool = plain(name);
    hc_tool_declare(tool, source, sink, identity);
    return tool;
}

static void add(hc_registry *registry, hc_tool *tool)
{
    assert_ok(hc_registry_add(registry, tool, &test_error));
}

static void count_release(void *user)
{
    ++*(int *)user;
}

/* It must be the first test to register a tool. */
TEST(the_first_registration_alone_gives_a_notice)
{
    log_collect();
    hc_registry_free(registry_of(plain("a")));
    assert_true(log_mentions("host's privileges"));
    log_collect();
    hc_registry_free(registry_of(plain("a")));
    assert_false(log_mentions("host's privileges"));
}

TEST(a_new_registry_offers_nothing)
{
    hc_registry *registry = hc_registry_new();
    const hc_aggregate *aggregate = hc_registry_aggregate(registry);
    assert_int_equal(hc_aggregate_result_integrity(aggregate), HC_SOURCE_NONE);
    assert_null(hc_aggregate_outbound_cap(aggregate, 0));
    assert_false(hc_aggregate_has_identity(aggregate, HC_IDENTITY_APP));
    ledger_fixture *run = fixture_open(registry, fixture_config());
    assert_refused(fixture_call(run, "a", "{}"), "unknown_tool", "offers none");
    fixture_finish(run);
    hc_registry_free(registry);
}

TEST(a_duplicate_name_is_refused_and_its_tool_released)
{
    int released = 0;
    hc_registry *registry = registry_of(plain("a"));
    hc_tool *second = hc_tool_new("a", echo_tool, &released);
    hc_tool_set_release(second, count_release);
    assert_fails(hc_registry_add(registry, second, &test_error), HC_ERR_EXISTS, "\"a\"");
    assert_int_equal(released, 1);
    assert_int_equal(hc_registry_count(registry), 1);
    hc_registry_free(registry);
}

TEST(a_bad_setting_is_reported_at_registration)
{
    const char *const no_words[] = {NULL};
    hc_tool *endless = plain("a");
    hc_tool_set_timeout(endless, INFINITY);
    hc_tool *garbled = plain("a");
    hc_tool_set_description(garbled, "\xff");
    const struct {
        hc_tool *tool;
        const char *words;
    } cases[] = {
        {plain(""), "name"},
        {plain(NULL), "name"},
        {plain("a\nb"), "name"},
        {plain("a\xc3"), "name"},
        {hc_tool_new("a", NULL, NULL), "function"},
        {hc_tool_new_command("a", no_words, NULL), "command"},
        {declared("a", HC_SOURCE_NONE, "", HC_IDENTITY_NONE), "sink"},
        {declared("a", (hc_source)3, NULL, HC_IDENTITY_NONE), "source"},
        {declared("a", HC_SOURCE_NONE, NULL, (hc_identity)3), "identity"},
        {endless, "timeout"},
        {garbled, "description"},
    };
    hc_registry *registry = hc_registry_new();
    for (size_t i = 0; i < HC_COUNT(cases); i++)
        assert_fails(hc_registry_add(registry, cases[i].tool, &test_error), HC_ERR_INVALID,
                     cases[i].words);
    assert_fails(hc_registry_add(registry, NULL, &test_error), HC_ERR_NO_MEMORY, "");
    hc_registry_free(registry);
}

TEST(none_is_a_declaration_and_an_omission_is_not)
{
    hc_registry *registry = hc_registry_new();
    assert_ok(hc_registry_require_declared(registry, &test_error));
    assert_fails(hc_registry_add(registry, plain("a"), &test_error), HC_ERR_UNDECLARED, "\"a\"");
    add(registry, declared("a", HC_SOURCE_NONE, NULL, HC_IDENTITY_NONE));
    const hc_aggregate *aggregate = hc_registry_aggregate(registry);
    assert_false(hc_aggregate_has_undeclared(aggregate));
    assert_false(hc_aggregate_has_identity(aggregate, HC_IDENTITY_APP));
    assert_int_equal(hc_aggregate_result_integrity(aggregate), HC_SOURCE_NONE);
    hc_registry_free(registry);
}

TEST(an_undeclared_tool_is_an_untrusted_source_with_the_apps_identity)
{
    hc_registry *registry = registry_of(plain("a"));
    assert_fails(hc_registry_require_declared(registry, &test_error), HC_ERR_UNDECLARED, "\"a\"");
    add(registry, declared("b", HC_SOURCE_TRUSTED, NULL, HC_IDENTITY_NONE));
    const hc_aggregate *aggregate = hc_registry_aggregate(registry);
    assert_int_equal(hc_aggregate_result_integrity(aggregate), HC_SOURCE_UNTRUSTED);
    assert_true(hc_aggregate_has_identity(aggregate, HC_IDENTITY_APP));
    assert_true(hc_aggregate_has_undeclared(aggregate));
    assert_false(hc_aggregate_requires_approval(aggregate));
    hc_registry_free(registry);
}

TEST(the_aggregate_holds_what_was_declared_at_registration)
{
    char label[] = "mail";
    hc_registry *registry = registry_of(declared("a", HC_SOURCE_TRUSTED, label, HC_IDENTITY_NONE));
    label[0] = 'f';
    add(registry, declared("b", HC_SOURCE_NONE, "disk", HC_IDENTITY_USER));
    add(registry, declared("c", HC_SOURCE_NONE, "mail", HC_IDENTITY_NONE));
    const hc_aggregate *aggregate = hc_registry_aggregate(registry);
    assert_int_equal(hc_aggregate_result_integrity(aggregate), HC_SOURCE_TRUSTED);
    assert_string_equal(hc_aggregate_outbound_cap(aggregate, 0), "disk");
    assert_string_equal(hc_aggregate_outbound_cap(aggregate, 1), "mail");
    assert_null(hc_aggregate_outbound_cap(aggregate, 2));
    assert_true(hc_aggregate_has_identity(aggregate, HC_IDENTITY_USER));
    assert_true(hc_aggregate_requires_approval(aggregate));
    hc_registry_free(registry);
}

TEST(an_aggregate_or_a_run_seals_the_registry)
{
    for (int by_run = 0; by_run < 2; by_run++) {
        hc_registry *registry = hc_registry_new();
        if (by_run)
            fixture_finish(fixture_open(registry, fixture_config()));
        else
            (void)hc_registry_aggregate(registry);
        assert_fails(hc_registry_add(registry, plain("a"), &test_error), HC_ERR_SEALED, "sealed");
        assert_fails(hc_registry_set_observer(registry, NULL, NULL, NULL, NULL, &test_error),
                     HC_ERR_SEALED, "sealed");
        hc_registry_free(registry);
    }
}

static void return_name(hc_call *call, void *user)
{
    hc_call_return(call, hc_value_new_string(user));
}

TEST(each_of_a_thousand_tools_keeps_its_name_and_place)
{
    static char names[1000][8];
    hc_registry *registry = hc_registry_new();
    for (size_t i = 0; i < HC_COUNT(names); i++) {
        (void)snprintf(names[i], sizeof names[i], "t%zu", i * 7 % 1000);
        add(registry, hc_tool_new(names[i], return_name, names[i]));
    }
    ledger_fixture *run = fixture_open(registry, fixture_config());
    for (size_t i = 0; i < HC_COUNT(names); i += 3) {
        char wanted[32];
        (void)snprintf(wanted, sizeof wanted, "{\"value\":\"%.7s\"}", names[i]);
        assert_string_equal(fixture_call(run, names[i], "{}"), wanted);
        assert_string_equal(hc_tool_name(hc_registry_at(registry, i)), names[i]);
    }
    assert_refused(fixture_call(run, "t1000", "{}"), "unknown_tool", " more");
    fixture_finish(run);
    hc_registry_free(registry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_registration_alone_gives_a_notice),
        cmocka_unit_test(a_new_registry_offers_nothing),
        cmocka_unit_test(a_duplicate_name_is_refused_and_its_tool_released),
        cmocka_unit_test(a_bad_setting_is_reported_at_registration),
        cmocka_unit_test(none_is_a_declaration_and_an_omission_is_not),
        cmocka_unit_test(an_undeclared_tool_is_an_untrusted_source_with_the_apps_identity),
        cmocka_unit_test(the_aggregate_holds_what_was_declared_at_registration),
        cmocka_unit_test(an_aggregate_or_a_run_seals_the_registry),
        cmocka_unit_test(each_of_a_thousand_tools_keeps_its_name_and_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
