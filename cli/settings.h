/* What the command line asks for. */
#ifndef HC_CLI_SETTINGS_H
#define HC_CLI_SETTINGS_H

#include <hostcall/hostcall.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { MAX_TOOLS_FILES = 64, MAX_SERVER_NAMES = 64 };

typedef struct cli_check_settings {
    uint32_t suites; /* a bit for each index of hc_conformance_suite that was named */
    bool measure;
    const char *allowed_url;
    const char *denied_url;
    double timeout;
} cli_check_settings;

/* Strings are borrowed from argv. */
typedef struct cli_settings {
    const char *operand;
    const char *tools_files[MAX_TOOLS_FILES];
    size_t tools_file_count;
    const char *sandbox_name; /* NULL if none is given */
    const char *interpreter;  /* the same */
    const char *out_dir;      /* NULL if no output is asked for */
    const char *journal;
    const char *setup_file;
    const char *listen;
    const char *token_file;
    const char *server_names[MAX_SERVER_NAMES + 1]; /* ends with NULL */
    size_t server_name_count;
    const char *scope;
    const char *stub_format;
    const char *stub_language;
    char *absolute_interpreter; /* owned; `interpreter` points to it if it was relative */
    hc_sandbox_options *sandbox;
    hc_run_options *run;
    cli_check_settings check;
    bool language_given;
    bool has_allowlist;
    bool allows_hosts;
    bool require_declared;
    bool dry_run;
    bool journal_payloads;
    bool json;
    bool verbose;
    bool help;
} cli_settings;

hc_status settings_init(cli_settings *settings, hc_error **error);
void settings_release(cli_settings *settings);

/* hc_run_options_set, with text as it was typed. */
hc_status settings_set_run_option(const cli_settings *settings, const char *name, const char *text,
                                  hc_error **error);

/* Reports a bad host now, as the sandbox opens only after the tools have started. */
hc_status settings_allow_host(cli_settings *settings, const char *host, hc_error **error);

/* Once all options are read: gives the interpreter to the runs, and has bwrap show it. Other
 * sandboxes bring their own. */
hc_status settings_apply_interpreter(cli_settings *settings, hc_error **error);

hc_status settings_load_tools(const cli_settings *settings, hc_cancel *cancel,
                              hc_registry **registry, hc_error **error);
hc_status settings_load_tools_to_serve(const cli_settings *settings, hc_cancel *cancel,
                                       hc_registry **registry, hc_error **error);
/* Also sets it for the runs. *journal stays NULL if none is asked for. */
hc_status settings_open_journal(const cli_settings *settings, hc_journal **journal,
                                hc_error **error);
hc_status settings_open_sandbox(const cli_settings *settings, hc_cancel *cancel,
                                hc_sandbox **sandbox, hc_error **error);

#endif
