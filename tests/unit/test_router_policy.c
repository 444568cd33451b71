#include <hostcall/hostcall.h>

#include "tests/support/provider.h"

static const hc_key key = {"tenant", "t1", "agent"};

/* Both entry points give the same answer, and a refusal never reaches the provider. Frees both. */
static void assert_verdict(hc_router *router, hc_backend_ops ops, hc_spec *spec, hc_status status,
                           const char *words)
{
    provider cloud = {0};
    hc_sandbox *box = NULL;
    router = provider_router(router, ops, &cloud);
    assert_fails(hc_router_ensure_can_serve(router, spec, &test_error), status, words);
    assert_int_equal(cloud.made, 0);
    assert_fails(hc_router_acquire(router, &key, spec, PATIENT, &box, &test_error), status, words);
    assert_int_equal(cloud.made, status == HC_OK);
    hc_sandbox_free(box);
    hc_spec_free(spec);
    hc_router_free(router);
    assert_int_equal(cloud.released, 1);
}

TEST(the_default_floor_is_microvm)
{
    for (hc_isolation level = HC_ISOLATION_NONE; level <= HC_ISOLATION_VM; level++) {
        provider cloud = {0};
        hc_backend_ops ops = provider_ops();
        ops.isolation = level;
        hc_backend *backend = NULL;
        hc_router *router = hc_router_new();
        assert_ok(hc_backend_new(&ops, &cloud, &backend, &test_error));
        bool weak = level < HC_ISOLATION_MICROVM;
        assert_fails(hc_router_add(router, backend, &test_error), weak ? HC_ERR_ISOLATION : HC_OK,
                     weak ? "below the floor of microvm" : "");
        hc_router_free(router);
        assert_int_equal(cloud.released, 1);
    }
}

TEST(a_spec_raises_the_floor_and_never_lowers_it)
{
    hc_spec *spec = hc_spec_new("lint");
    hc_spec_set_min_isolation(spec, HC_ISOLATION_VM);
    assert_verdict(NULL, provider_ops(), spec, HC_ERR_ISOLATION,
                   "microvm isolation, which is below the floor of vm");
    provider cloud = {0};
    hc_router *router = provider_router(NULL, provider_ops(), &cloud);
    hc_router_set_min_isolation(router, HC_ISOLATION_VM);
    spec = hc_spec_new("lint");
    hc_spec_set_min_isolation(spec, HC_ISOLATION_NONE);
    assert_fails(hc_router_ensure_can_serve(router, spec, &test_error), HC_ERR_ISOLATION, "of vm");
    hc_spec_free(spec);
    hc_router_free(router);
}

TEST(a_bad_table_is_refused_and_released)
{
    provider cloud = {0};
    hc_backend *backend = NULL;
    hc_backend_ops ops = provider_ops();
    ops.isolation = (hc_isolation)(HC_ISOLATION_VM + 1);
    assert_fails(hc_backend_new(&ops, &cloud, &backend, &test_error), HC_ERR_ISOLATION, "no level");
    ops = provider_ops();
    ops.dispose_scope = NULL;
    assert_fails(hc_backend_new(&ops, &cloud, &backend, &test_error), HC_ERR_INVALID, "or neither");
    assert_int_equal(cloud.released, 2);
    ops.size = offsetof(hc_backend_ops, acquire);
    assert_fails(hc_backend_new(&ops, &cloud, &backend, &test_error), HC_ERR_INVALID, "`size`");
}

TEST(egress_is_served_exactly_or_refused)
{
    for (unsigned modes = 0; modes < 2 * HC_EGRESS_UNRESTRICTED; modes++) {
        for (unsigned wanted = HC_EGRESS_CLOSED; wanted <= HC_EGRESS_UNRESTRICTED; wanted *= 2) {
            hc_backend_ops ops = provider_ops();
            ops.egress_modes = modes;
            hc_spec *spec = hc_spec_new("lint");
            hc_spec_set_egress(spec, (hc_egress)wanted);
            const char *words = modes ? hc_egress_name((hc_egress)wanted) : "declares none";
            assert_verdict(NULL, ops, spec, modes & wanted ? HC_OK : HC_ERR_EGRESS,
                           modes & wanted ? "" : words);
        }
    }
}

TEST(a_bad_spec_is_refused)
{
    hc_spec *spec = hc_spec_new("lint");
    hc_spec_allow_host(spec, "example.invalid");
    assert_verdict(NULL, provider_ops(), spec, HC_ERR_INVALID, "its egress is closed");
    assert_verdict(NULL, provider_ops(), hc_spec_new(""), HC_ERR_INVALID, "kind");
    spec = hc_spec_new("lint");
    hc_spec_set_min_isolation(spec, (hc_isolation)-1);
    assert_verdict(NULL, provider_ops(), spec, HC_ERR_INVALID, "not an hc_isolation");
}

TEST(undeclared_capabilities_are_exec_and_files_in)
{
    assert_verdict(NULL, provider_ops(), hc_spec_new("lint"), HC_OK, "");
    hc_spec *spec = hc_spec_new("draw");
    hc_spec_set_capabilities(spec, HC_CAP_EXEC | HC_CAP_FILES_OUT | HC_CAP_SNAPSHOT);
    assert_verdict(NULL, provider_ops(), spec, HC_ERR_CAPABILITY,
                   "draw workload requires files_out, snapshot, but the cloud sandbox has only "
                   "exec, files_in");
}

TEST(an_os_family_must_be_declared_only_if_asked_for)
{
    static const struct {
        unsigned declared;
        hc_status status;
        const char *words;
    } cases[] = {{0, HC_ERR_OS_FAMILY, "declares none"},
                 {HC_OS_WINDOWS, HC_ERR_OS_FAMILY, "posix guests, only windows"},
                 {HC_OS_WINDOWS | HC_OS_POSIX, HC_OK, ""}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        hc_backend_ops ops = provider_ops();
        ops.os_families = cases[i].declared;
        hc_spec *spec = hc_spec_new("lint");
        hc_spec_set_os_family(spec, HC_OS_POSIX);
        assert_verdict(NULL, ops, spec, cases[i].status, cases[i].words);
    }
}

TEST(what_the_router_denies_is_refused_in_a_spec)
{
    hc_router *router = hc_router_new();
    hc_router_deny_capabilities(router, HC_CAP_FILES_IN);
    assert_verdict(router, provider_ops(), hc_spec_new("lint"), HC_ERR_CAPABILITY_DENIED,
                   "lint workload requires files_in");
    router = hc_router_new();
    hc_router_deny_identity(router, HC_IDENTITY_USER);
    hc_spec *spec = hc_spec_new("mail");
    hc_spec_add_identity(spec, HC_IDENTITY_APP);
    hc_spec_add_identity(spec, HC_IDENTITY_USER);
    assert_verdict(router, provider_ops(), spec, HC_ERR_IDENTITY_DENIED, "the user identity");
}

/* Runs a program with one undeclared tool, which has the app's identity. Frees `router`. */
static void assert_run(hc_router *router, unsigned declared, hc_status status, const char *words)
{
    provider cloud = {0};
    hc_backend_ops ops = provider_ops();
    ops.capabilities = declared;
    router = provider_router(router, ops, &cloud);
    hc_sandbox *box = acquire_kind(router, key, "code");
    hc_registry *registry = hc_registry_new();
    hc_tool *tool = hc_tool_new_command("echo", (const char *[]){"cat", NULL}, NULL);
    assert_ok(hc_registry_add(registry, tool, &test_error));
    hc_result *result = NULL;
    assert_fails(hc_run_code(box, registry, "", 0, NULL, NULL, &result, &test_error), status,
                 words);
    hc_result_free(result);
    hc_registry_free(registry);
    hc_sandbox_free(box);
    hc_router_free(router);
}

TEST(a_run_is_held_to_declarations_and_denials_that_its_spec_did_not_mention)
{
    const unsigned enough = HC_CAP_EXEC | HC_CAP_FILES_IN | HC_CAP_FILES_OUT;
    assert_run(NULL, enough, HC_OK, "");
    assert_run(NULL, 0, HC_ERR_CAPABILITY, "files_out");
    hc_router *router = hc_router_new();
    hc_router_deny_capabilities(router, HC_CAP_HOST_TOOLS);
    assert_run(router, enough, HC_ERR_CAPABILITY_DENIED, "host_tools");
    router = hc_router_new();
    hc_router_deny_identity(router, HC_IDENTITY_APP);
    assert_run(router, enough, HC_ERR_IDENTITY_DENIED, "app");
}

TEST(a_sandbox_reports_what_its_backend_claimed)
{
    provider cloud = {0};
    hc_router *router = provider_router(NULL, provider_ops(), &cloud);
    hc_sandbox *box = acquire_kind(router, key, "lint");
    assert_int_equal(hc_sandbox_capabilities(box), HC_CAP_EXEC | HC_CAP_FILES_IN);
    assert_int_equal(hc_sandbox_isolation(box), HC_ISOLATION_MICROVM);
    assert_int_equal(hc_sandbox_egress(box), HC_EGRESS_CLOSED);
    hc_sandbox_free(box);
    hc_router_free(router);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_floor_is_microvm),
        cmocka_unit_test(a_spec_raises_the_floor_and_never_lowers_it),
        cmocka_unit_test(a_bad_table_is_refused_and_released),
        cmocka_unit_test(egress_is_served_exactly_or_refused),
        cmocka_unit_test(a_bad_spec_is_refused),
        cmocka_unit_test(undeclared_capabilities_are_exec_and_files_in),
        cmocka_unit_test(an_os_family_must_be_declared_only_if_asked_for),
        cmocka_unit_test(what_the_router_denies_is_refused_in_a_spec),
        cmocka_unit_test(a_run_is_held_to_declarations_and_denials_that_its_spec_did_not_mention),
        cmocka_unit_test(a_sandbox_reports_what_its_backend_claimed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
