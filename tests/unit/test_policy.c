#include <stdatomic.h>

#include "base/bound.h"
#include "tests/support/door.h"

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

static door *door_with_policy(hc_question_fn policy, atomic_int *ran, hc_ledger_limits limits)
{
    hc_tool *tool = hc_tool_new("echo", echo_tool, ran);
    hc_tool_set_needs_approval(tool, limits.approver != NULL);
    hc_registry *registry = registry_of(tool);
    assert_int_equal(hc_registry_set_policy(registry, policy, NULL, NULL), HC_OK);
    door *self = door_open(registry, limits);
    hc_registry_free(registry);
    return self;
}

static void a_policy_sees_the_arguments_and_its_reason_reaches_the_guest(void **state)
{
    (void)state;
    atomic_int ran = 0;
    door *self = door_with_policy(deny_large, &ran, door_limits());
    assert_refused(door_call(self, "echo", "{\"large\":1}"), "denied", "too large");
    assert_string_equal(door_call(self, "echo", "{}"), "{\"value\":{}}");
    assert_int_equal(door_finish(self).refused, 1);
    assert_int_equal(ran, 1);
}

static void an_answer_after_the_run_starts_nothing(void **state)
{
    (void)state;
    atomic_int ran = 0;
    door *self = door_with_policy(allow_too_late, &ran, door_limits());
    door_send(self, "echo", "{}");
    assert_int_equal(door_finish(self).refused, 1);
    assert_int_equal(ran, 0);
}

static void approvals_move_the_deadline_by_no_more_than_their_limit(void **state)
{
    (void)state;
    atomic_int ran = 0;
    hc_ledger_limits limits = door_limits();
    limits.approver = allow_too_late;
    limits.approval_ms = 50;
    door *self = door_with_policy(deny_large, &ran, limits);
    for (int i = 0; i < 3; i++)
        assert_refused(door_call(self, "echo", "{}"), "denied", "0.05 s of waiting");
    assert_int_equal(hc_ledger_deadline(self->ledger, hc_now_ms()), limits.deadline_ms + 50);
    door_finish(self);
    assert_int_equal(ran, 0);
}

static void an_identity_that_is_not_allowed_is_refused_at_registration(void **state)
{
    (void)state;
    hc_identity app = HC_IDENTITY_APP;
    hc_registry *registry = registry_of(hc_tool_new("echo", echo_tool, NULL));
    assert_int_equal(hc_registry_allow_identities(registry, NULL, 0, NULL), HC_ERR_INVALID);
    assert_int_equal(hc_registry_allow_identities(registry, &app, 1, NULL), HC_OK);
    hc_tool *tool = hc_tool_new("mail", echo_tool, NULL);
    hc_tool_declare(tool, HC_SOURCE_NONE, NULL, HC_IDENTITY_USER);
    assert_int_equal(hc_registry_add(registry, tool, NULL), HC_ERR_INVALID);
    hc_registry_free(registry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_policy_sees_the_arguments_and_its_reason_reaches_the_guest),
        cmocka_unit_test(an_answer_after_the_run_starts_nothing),
        cmocka_unit_test(approvals_move_the_deadline_by_no_more_than_their_limit),
        cmocka_unit_test(an_identity_that_is_not_allowed_is_refused_at_registration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
