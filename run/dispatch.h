/* Carries out the supervisor's actions for one run. */
#ifndef HC_RUN_DISPATCH_H
#define HC_RUN_DISPATCH_H

#include "transport/execution.h"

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

/* The stop, the last of the output, and what the result says of both. */
void hc_session_stop(hc_session *session);
/* Turns the supervisor's ending into the result's status. */
void hc_session_conclude(hc_session *session);

/* Lands the declared outputs of a concluded run, or makes its status say why not. */
void hc_session_collect(hc_session *session);

/* hc_sandbox_remove_tree, tried again while the failure may pass. */
hc_status hc_remove_run_tree(hc_sandbox *sandbox, const char *path, hc_bound bound,
                             hc_error **error);

#endif
