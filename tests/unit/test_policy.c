#include <stdatomic.h>

#include "base/bound.h"
#include "tests/support/ledger_fixture.h"

static void deny_large(hc_question *question, void *user)
{
    (void)user;
    bool large = hc_value_get(hc_call_arguments(hc_question_call(question)), "large") != NULL;
    hc_question_answer(question, large ? HC_DENY : HC_ALLOW, "too large");
}

static void allow_too_late(hc_question *question, void *user)
{
    (void)user;
    (void)hc_bound_wait(hc_question_bound(question), -1, 0, NULL);
    hc_question_answer(question, HC_ALLOW, NULL);
}

static ledger_fixture *fixture_with_policy(hc_question_fn policy, atomic_int *ran,
                                           hc_ledger_config limits)
{
    hc_tool *tool = hc_tool_new("echo", echo_tool, ran);
    hc_tool_set_needs_approval(tool, limits.approver != NULL);
    hc_registry *registry = registry_of(tool);
    assert_int_equal(hc_registry_set_policy(registry, policy, NULL, NULL, NULL), HC_OK);
    ledger_fixture *self = fixture_open(registry, limits);
    hc_registry_free(registry);
    return self;
}

static void a_policy_sees_the_arguments_and_its_reason_reaches_the_guest(void **state)
{
    (void)state;
    atomic_int ran = 0;
    ledger_fixture *self = fixture_with_policy(deny_large, &ran, fixture_config());
    assert_refused(fixture_call(self, "echo", "{\"large\":1}"), "denied", "too large");
    assert_string_equal(fixture_call(self, "echo", "{}"), "{\"value\":{}}");
    assert_int_equal(fixture_finish(self).refused, 1);
    assert_int_equal(ran, 1);
}

static void an_answer_after_the_run_starts_nothing(void **state)
{
    (void)state;
    atomic_int ran = 0;
    ledger_fixture *self = fixture_with_policy(allow_too_late, &ran, fixture_config());
    fixture_send(self, "echo", "{}");
    assert_int_equal(fixture_finish(self).refused, 1);
    assert_int_equal(ran, 0);
}

static void approvals_move_the_deadline_by_no_more_than_their_limit(void **state)
{
    (void)state;
    atomic_int ran = 0;
    hc_ledger_config limits = fixture_config();
    limits.approver = allow_too_late;
    limits.approval_ms = 50;
    ledger_fixture *self = fixture_with_policy(deny_large, &ran, limits);
    for (int i = 0; i < 3; i++)
        assert_refused(fixture_call(self, "echo", "{}"), "denied", "0.05 s of waiting");
    assert_int_equal(hc_ledger_deadline(self->ledger, hc_now_ms()), limits.deadline_ms + 50);
    fixture_finish(self);
    assert_int_equal(ran, 0);
}

static void an_identity_that_is_not_allowed_is_refused_at_registration(void **state)
{
    (void)state;
    hc_identity app = HC_IDENTITY_APP;
    hc_registry *registry = registry_of(hc_tool_new("echo", echo_tool, NULL));
    assert_int_equal(hc_registry_allow_identities(registry, NULL, 0, NULL), HC_ERR_IDENTITY_DENIED);
    assert_int_equal(hc_registry_allow_identities(registry, &app, 1, NULL), HC_OK);
    hc_tool *tool = hc_tool_new("mail", echo_tool, NULL);
    hc_tool_declare(tool, HC_SOURCE_NONE, NULL, HC_IDENTITY_USER);
    assert_int_equal(hc_registry_add(registry, tool, NULL), HC_ERR_IDENTITY_DENIED);
    hc_registry_free(registry);
}

static void count_release(void *user)
{
    ++*(atomic_int *)user;
}

static void user_data_is_released_once_whether_replaced_refused_or_kept(void **state)
{
    (void)state;
    atomic_int released = 0;
    hc_registry *registry = hc_registry_new();
    hc_run_options *options = hc_run_options_new();
    for (int round = 0; round < 3; round++) {
        hc_status expected = round < 2 ? HC_OK : HC_ERR_SEALED;
        if (expected == HC_ERR_SEALED)
            (void)hc_registry_aggregate(registry);
        assert_int_equal(
            hc_registry_set_policy(registry, deny_large, &released, count_release, NULL), expected);
        assert_int_equal(
            hc_registry_set_observer(registry, NULL, NULL, &released, count_release, NULL),
            expected);
        hc_run_options_set_approver(options, deny_large, &released, count_release);
        assert_int_equal(released, 3 * round);
    }
    hc_registry_free(registry);
    hc_run_options_free(options);
    assert_int_equal(released, 9);
}

static _Atomic(hc_question *) kept_question;

static void keep_question(hc_question *question, void *user)
{
    (void)user;
    kept_question = question;
}

static void pause_briefly(void)
{
    (void)hc_bound_sleep(hc_within(1, NULL), 1, NULL);
}

static void an_approvers_data_lasts_until_its_late_answer(void **state)
{
    (void)state;
    static atomic_int released;
    hc_ledger_config limits = fixture_config();
    limits.approver = keep_question;
    limits.approval_ms = INT32_MAX;
    assert_int_equal(hc_user_data_new(&released, count_release, &limits.approver_data, NULL),
                     HC_OK);
    atomic_int ran = 0;
    ledger_fixture *self = fixture_with_policy(deny_large, &ran, limits);
    hc_user_data_free(limits.approver_data);
    fixture_send(self, "echo", "{}");
    while (!kept_question)
        pause_briefly();
    fixture_finish(self);
    assert_int_equal(released, 0);
    hc_question_answer(kept_question, HC_ALLOW, NULL);
    while (released == 0)
        pause_briefly();
    assert_int_equal(released, 1);
    assert_int_equal(ran, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_policy_sees_the_arguments_and_its_reason_reaches_the_guest),
        cmocka_unit_test(an_answer_after_the_run_starts_nothing),
        cmocka_unit_test(approvals_move_the_deadline_by_no_more_than_their_limit),
        cmocka_unit_test(an_identity_that_is_not_allowed_is_refused_at_registration),
        cmocka_unit_test(user_data_is_released_once_whether_replaced_refused_or_kept),
        cmocka_unit_test(an_approvers_data_lasts_until_its_late_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
