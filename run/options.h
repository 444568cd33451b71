/* The settings of a run. The struct is private so that it can grow without breaking the ABI. Most
 * setters return nothing: the first bad setting is kept and reported when a run starts, so a host
 * checks for errors in one place. Runs only read the options, which lets several share them. */
#ifndef HC_RUN_OPTIONS_H
#define HC_RUN_OPTIONS_H

#include <hostcall/journal.h>
#include <hostcall/policy.h>

#include "base/buffer.h"
#include "base/user_data.h"
#include "registry/call/elicitor.h"
#include "run/inputs.h"
#include "sandbox/files/declared.h"

enum { HC_LIMIT_KINDS = HC_LIMIT_OUTPUT_STOP + 1 };

struct hc_run_options {
    hc_error *fault; /* the first bad setting */
    hc_language language;
    char *interpreter;
    hc_value *environment; /* names to bytes that include their NUL; NULL if there are none */
    double timeout;
    double approval_timeout;
    hc_question_fn approver;
    void *approver_user;
    hc_user_data *approver_data;
    hc_elicitor elicitor;
    void *context;
    hc_user_data *context_data;
    double idle_timeout; /* of a session */
    char *setup;         /* for the sessions of hc_mcp_serve */
    size_t setup_size;
    /* Which of the settings that have a default were set, so that the rest can be inherited. */
    struct {
        bool language, timeout, approval_timeout, limits[HC_LIMIT_KINDS];
    } given;
    uint64_t limits[HC_LIMIT_KINDS];
    hc_channel channel;
    hc_output_fn on_output;
    void *output_user;
    hc_inputs inputs;
    hc_outputs outputs;
    const hc_sink *sink;
    hc_journal *journal;
    const char *tenant; /* as in hc_ledger_config */
    /* For hc_run_code: a guest directory that exists and outlasts the run, in place of work/. */
    const char *work_dir;
    /* As in hc_ledger_config. */
    void (*watcher)(const hc_call *call, void *user);
    void *watcher_user;
};

/* Puts the defaults in place of NULL, and reports a bad setting. */
hc_status hc_run_options_resolve(const hc_run_options **options, hc_error **error);
/* Fills `merged` with `own`, and with `inherited` wherever `own` was left unset, apart from inputs
 * and outputs. It borrows from both, and is not freed. */
void hc_run_options_inherit(const hc_run_options *inherited, const hc_run_options *own,
                            hc_run_options *merged);
/* Applies hc_program_prepare, and gives `borrowed`, a shallow copy, the program's language. */
hc_status hc_run_options_prepare_program(hc_run_options *borrowed, hc_buffer *program,
                                         hc_error **error);
void hc_run_options_set_idle_timeout(hc_run_options *options, double seconds);

#endif
