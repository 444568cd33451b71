#include "tests/support/bwrap.h"

hc_sandbox *bwrap_box;
static hc_exec_result *last_result;

int bwrap_set_up(void **state __attribute__((unused)))
{
    assert_ok(bwrap_reopen(NULL));
    return 0;
}

int bwrap_tear_down(void **state __attribute__((unused)))
{
    hc_exec_result_free(last_result);
    last_result = NULL;
    hc_sandbox_free(bwrap_box);
    bwrap_box = NULL;
    return 0;
}

hc_bound bwrap_patience(void)
{
    return hc_within(120, NULL);
}

hc_status bwrap_reopen(hc_sandbox_options *options)
{
    bwrap_tear_down(NULL);
    hc_status status = hc_sandbox_open("bwrap", options, bwrap_patience(), &bwrap_box, &test_error);
    hc_sandbox_options_free(options);
    return status;
}

hc_status bwrap_reopen_with(const char *key, const char *value)
{
    hc_sandbox_options *options = hc_sandbox_options_new();
    hc_sandbox_options_set(options, key, value);
    return bwrap_reopen(options);
}

const char *bwrap_output(const char *script)
{
    hc_exec_result_free(last_result);
    last_result = NULL;
    assert_ok(hc_sandbox_exec(bwrap_box, script, bwrap_patience(), &last_result, &test_error));
    return hc_exec_result_output(last_result, HC_STDOUT, NULL);
}
