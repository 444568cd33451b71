/* A run, as its host sees it: options and files go in, and a result and files come out.
 *
 * The transport knows none of these. This folder checks the options, turns them into the
 * transport's plan, moves the inputs and outputs, and builds the result. */
#ifndef HC_RUN_DISPATCH_H
#define HC_RUN_DISPATCH_H

#include "run/options.h"
#include "run/result.h"
#include "transport/driver.h"

typedef struct hc_dispatch {
    hc_sandbox *sandbox;
    hc_registry *registry;
    const hc_layout *layout;
    const hc_run_options *options;
    hc_cancel *cancel;
    const hc_guest_file *files; /* uploaded with the launcher */
    size_t file_count;
    const char *remove; /* the directory to remove at the end */
} hc_dispatch;

/* As hc_dispatch_over_exec. */
hc_status hc_dispatch_run(const hc_dispatch *dispatch, hc_result **result, hc_error **error);

/* The steps of it that a session's executions share. The deadline counts from this call. */
hc_status hc_dispatch_admit(const hc_dispatch *dispatch, hc_error **error);
hc_launch_settings hc_launch_settings_of(const hc_run_options *options);
hc_execution_config hc_execution_config_of(const hc_dispatch *dispatch);

/* Refuses, before the program starts, an output that is already known not to land. */
hc_status hc_check_run_outputs(const hc_dispatch *dispatch, hc_error **error);
/* Lands the declared outputs of a program that has ended, or makes the result say why not. */
void hc_take_run_outputs(hc_sandbox *sandbox, bool may_have_started, const hc_dispatch *dispatch,
                         hc_result *result);

#endif
