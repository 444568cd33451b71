#include "options.h"

#include <hostcall/policy.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "report.h"

/* A handler uses only the parameters that it needs. */
#define UNUSED __attribute__((unused))
#define HANDLER(name)                                                                              \
    static hc_status name(cli_settings *settings, const char *value UNUSED, size_t detail UNUSED,  \
                          hc_error **error UNUSED)
#define FIELD(member) .detail = offsetof(cli_settings, member)

HANDLER(set_switch)
{
    *(bool *)((char *)settings + detail) = true;
    return HC_OK;
}

HANDLER(set_text)
{
    *(const char **)((char *)settings + detail) = value;
    return HC_OK;
}

HANDLER(add_tools_file)
{
    if (settings->tools_file_count == MAX_TOOLS_FILES)
        return hc_fail(error, HC_ERR_INVALID, "give at most %d files", MAX_TOOLS_FILES);
    settings->tools_files[settings->tools_file_count++] = value;
    return HC_OK;
}

HANDLER(add_server_name)
{
    if (settings->server_name_count == MAX_SERVER_NAMES)
        return hc_fail(error, HC_ERR_INVALID, "give at most %d names", MAX_SERVER_NAMES);
    settings->server_names[settings->server_name_count++] = value;
    return HC_OK;
}

HANDLER(set_language)
{
    settings->language_given = true;
    return settings_set_run_option(settings, "language", value, error);
}

/* Splits NAME[=VALUE]. The caller frees `name`; `value` is NULL without an equals sign. */
static hc_status split_pair(const char *pair, char **name, const char **value, hc_error **error)
{
    size_t length = strcspn(pair, "=");
    *value = pair[length] ? pair + length + 1 : NULL;
    *name = NULL;
    if (length == 0)
        return hc_fail(error, HC_ERR_INVALID, "put a name before the equals sign");
    *name = strndup(pair, length);
    return *name ? HC_OK : fail_memory(error);
}

HANDLER(add_variable)
{
    char *name;
    const char *content;
    hc_status status = split_pair(value, &name, &content, error);
    if (!name)
        return status;
    if (!content)
        content = getenv(name);
    if (content)
        hc_run_options_set_env(settings->run, name, content);
    else
        console_note("--env %s: not set here, so the program does not get it", name);
    free(name);
    return HC_OK;
}

HANDLER(add_sandbox_option)
{
    char *key;
    const char *content;
    hc_status status = split_pair(value, &key, &content, error);
    if (!key)
        return status;
    if (content)
        hc_sandbox_options_set(settings->sandbox, key, content);
    else
        status = hc_fail(error, HC_ERR_INVALID, "'%s' has no value; write KEY=VALUE", key);
    free(key);
    return status;
}

HANDLER(set_min_isolation)
{
    hc_isolation floor;
    hc_status status = hc_isolation_parse(value, &floor, error);
    if (status == HC_OK)
        hc_sandbox_options_set_min_isolation(settings->sandbox, floor);
    return status;
}

HANDLER(set_egress)
{
    hc_egress egress;
    hc_status status = hc_egress_parse(value, &egress, error);
    if (status == HC_OK)
        hc_sandbox_options_set_egress(settings->sandbox, egress);
    settings->has_allowlist = status == HC_OK && egress == HC_EGRESS_ALLOWLIST;
    return status;
}

HANDLER(allow_host)
{
    return settings_allow_host(settings, value, error);
}

HANDLER(declare_isolation)
{
    hc_isolation isolation;
    hc_status status = hc_isolation_parse(value, &isolation, error);
    if (status == HC_OK)
        hc_sandbox_options_declare_isolation(settings->sandbox, isolation);
    return status;
}

HANDLER(declare_egress)
{
    hc_egress egress;
    hc_status status = hc_egress_parse(value, &egress, error);
    if (status == HC_OK)
        hc_sandbox_options_declare_egress(settings->sandbox, egress);
    return status;
}

HANDLER(set_work_root)
{
    hc_sandbox_options_set_work_root(settings->sandbox, value);
    return HC_OK;
}

HANDLER(add_input)
{
    return hc_run_options_add_input_path(settings->run, value, NULL, error);
}

HANDLER(add_output)
{
    if (!settings->out_dir)
        settings->out_dir = ".";
    return hc_run_options_add_output(settings->run, value, NULL, NULL, (unsigned)detail, error);
}

static hc_status add_suite(cli_settings *settings, const char *name, size_t length,
                           hc_error **error)
{
    for (size_t i = 0; hc_conformance_suite(i); i++) {
        if (strlen(hc_conformance_suite(i)) == length &&
            memcmp(hc_conformance_suite(i), name, length) == 0) {
            settings->check.suites |= UINT32_C(1) << i;
            return HC_OK;
        }
    }
    hc_status status =
        hc_fail(error, HC_ERR_INVALID, "there is no suite '%.*s'; choose from", (int)length, name);
    for (size_t i = 0; hc_conformance_suite(i); i++) {
        reword(error, "", i ? ", " : " ");
        status = reword(error, "", hc_conformance_suite(i));
    }
    return status;
}

HANDLER(add_suites)
{
    hc_status status;
    do {
        size_t length = strcspn(value, ",");
        status = add_suite(settings, value, length, error);
        value += length;
    } while (status == HC_OK && *value++);
    return status;
}

HANDLER(set_probe_timeout)
{
    char *end;
    double seconds = strtod(value, &end);
    if (*end || !isfinite(seconds) || seconds <= 0)
        return hc_fail(error, HC_ERR_INVALID,
                       "'%s' is not a finite number of seconds above zero; give one such as 30",
                       value);
    settings->check.timeout = seconds;
    return HC_OK;
}

static const cli_option check[] = {
    {"--suite", "NAME[,NAME]",
     "files-in, files-out, files-delete, host-tools, egress, hardening or exec; may be repeated "
     "(all that apply)",
     .apply = add_suites},
    {"--measure-delete", NULL, "run files-delete even if it is not declared, with no verdict",
     set_switch, FIELD(check.measure)},
    {"--allowed-url", "URL", "for egress: a URL on the sandbox's allowlist", set_text,
     FIELD(check.allowed_url)},
    {"--denied-url", "URL", "for egress: a URL off it that would answer 2xx", set_text,
     FIELD(check.denied_url)},
    {"--interpreter", "PATH", "the guest's Python (python3)", set_text, FIELD(interpreter)},
    {"--timeout", "SECONDS", "each probe (120)", .apply = set_probe_timeout},
    {0},
};

static const cli_option stubs[] = {
    {"--format", "FORMAT", "print pyi, dts, prompt or signatures in place of the list", set_text,
     FIELD(stub_format)},
    {"--lang", "LANGUAGE", "of a prompt or signatures: python (the default), javascript, sh, ...",
     set_text, FIELD(stub_language)},
    {"--interpreter", "PATH", "the guest's interpreter, whose packages a prompt names", set_text,
     FIELD(interpreter)},
    {0},
};

static const cli_option gc[] = {
    {"--dry-run", NULL, "say what would be removed, and change nothing", set_switch,
     FIELD(dry_run)},
    {0},
};

static const cli_option tools[] = {
    {"--tools", "FILE", "a JSON file of the tools to offer; may be repeated",
     .apply = add_tools_file},
    {"--require-declared", NULL, "refuse a tool that omits its source, sink and identity",
     set_switch, FIELD(require_declared)},
    {0},
};

static const cli_option server[] = {
    {"--tools", "FILE", "a JSON file that names the server; may be repeated",
     .apply = add_tools_file},
    {0},
};

static const cli_option login[] = {
    {"--scope", "SCOPES", "more scopes to ask for, separated by spaces", set_text, FIELD(scope)},
    {0},
};

static const cli_option program[] = {
    {"--lang", "LANGUAGE", "python, js, ts, sh or bash (by the extension, else python)",
     .apply = set_language},
    {"--interpreter", "PATH", "a name on the guest's PATH, or a path, as of a venv", set_text,
     FIELD(interpreter)},
    {"--channel", "CHANNEL", "how calls travel: auto (default), stream, exchange or poll",
     .run_option = "channel"},
    {"--env", "NAME[=VALUE]", "set a variable, or pass on the host's; may be repeated",
     .apply = add_variable},
    {0},
};

static const cli_option sessions[] = {
    {"--setup", "FILE", "a program whose imports and variables every later one starts with",
     set_text, FIELD(setup_file)},
    {"--idle-timeout", "SECONDS", "end a workspace that has been unused for this long (1800)",
     .run_option = "idle_timeout"},
    {0},
};

static const cli_option http[] = {
    {"--listen", "HOST:PORT", "serve Streamable HTTP at /mcp there, in place of stdio", set_text,
     FIELD(listen)},
    {"--token-file", "FILE", "a bearer token and its tenant on each line (else one is printed)",
     set_text, FIELD(token_file)},
    {"--server-name", "NAME", "a DNS name by which clients reach the server; may be repeated",
     .apply = add_server_name},
    {0},
};

static const cli_option journal[] = {
    {"--journal", "FILE", "append a record of the run and its calls; see 'hostcall trace'",
     set_text, FIELD(journal)},
    {"--journal-payloads", NULL, "record arguments and values, not only their digests", set_switch,
     FIELD(journal_payloads)},
    {0},
};

static const cli_option files[] = {
    {"--in", "PATH", "copy a file or folder to the working directory; may be repeated",
     .apply = add_input},
    {"--out", "NAME", "bring back a file, or all that match a pattern; may be repeated",
     .apply = add_output},
    {"--out-optional", "NAME", "the same, for a file that it need not write", add_output,
     .detail = HC_OUTPUT_OPTIONAL},
    {"--out-dir", "DIR", "where those files land (the current folder)", set_text, FIELD(out_dir)},
    {"--max-out-size", "BYTES", "one file brought back (8M)", .run_option = "file_bytes"},
    {"--max-out-total", "BYTES", "all files brought back (32M)", .run_option = "total_file_bytes"},
    {"--max-out-files", "N", "how many files are brought back (64)", .run_option = "files"},
    {0},
};

static const cli_option sandbox[] = {
    {"--sandbox", "NAME", "bwrap (the default), qemu, local, ssh:HOST or 'exec:COMMAND...'",
     set_text, FIELD(sandbox_name)},
    {"--sandbox-opt", "KEY=VALUE", "a setting of that sandbox; may be repeated",
     .apply = add_sandbox_option},
    {"--min-isolation", "LEVEL",
     "the weakest sandbox to accept: none, runtime, os_process, container (the default), "
     "hardened_container, microvm or vm",
     .apply = set_min_isolation},
    {"--egress", "MODE", "the guest's network: closed (the default), allowlist or unrestricted",
     .apply = set_egress},
    {"--allow-host", "HOST[:PORT]",
     "with --egress allowlist: a host that the guest may reach, such as '*.example.com', on ports "
     "80 and 443 unless one is given; may be repeated",
     .apply = allow_host},
    {"--declare-isolation", "LEVEL", "what a sandbox gives that hostcall cannot verify (none)",
     .apply = declare_isolation},
    {"--declare-egress", "MODE", "the network of such a sandbox (unrestricted)",
     .apply = declare_egress},
    {"--work-root", "GUEST_DIR", "the guest directory under which runs are made",
     .apply = set_work_root},
    {0},
};

static const cli_option limits[] = {
    {"--timeout", "SECONDS", "the whole run (120)", .run_option = "timeout"},
    {"--approval-timeout", "SECONDS", "waiting for approvals, on top of that (600)",
     .run_option = "approval_timeout"},
    {"--max-calls", "N", "calls in a run, refused ones included (10000)", .run_option = "calls"},
    {"--max-parallel", "N", "calls running at once (16)", .run_option = "parallel"},
    {"--max-message", "BYTES", "one request or response (8M)", .run_option = "message_bytes"},
    {"--max-responses", "BYTES", "all responses of a run (256M)", .run_option = "response_bytes"},
    {"--max-nesting", "N", "depth of a value (100)", .run_option = "nesting"},
    {"--max-output", "BYTES", "output kept of each stream, as head and tail (1M)",
     .run_option = "output_kept"},
    {"--stop-at-output", "BYTES", "output on one stream that stops the program (256M)",
     .run_option = "output_stop"},
    {0},
};

static const cli_option result[] = {
    {"--json", NULL, "print one JSON object in place of live output, also on failure", set_switch,
     FIELD(json)},
    {0},
};

static const cli_option general[] = {
    {"--verbose", NULL, "also log notices and debugging detail", set_switch, FIELD(verbose)},
    {"--help", NULL, "show this help", set_switch, FIELD(help)},
    {0},
};

const cli_option_group option_groups[] = {
    {OPTIONS_TOOLS, "Tools", tools},
    {OPTIONS_SERVER, "Server", server},
    {OPTIONS_LOGIN, "Sign-in", login},
    {OPTIONS_PROGRAM, "Program", program},
    {OPTIONS_SESSIONS, "Sessions", sessions},
    {OPTIONS_HTTP, "HTTP", http},
    {OPTIONS_FILES, "Files", files},
    {OPTIONS_JOURNAL, "Journal", journal},
    {OPTIONS_CHECK, "Suites", check},
    {OPTIONS_STUBS, "Stubs", stubs},
    {OPTIONS_GC, "Removal", gc},
    {OPTIONS_SANDBOX, "Sandbox", sandbox},
    {OPTIONS_LIMITS, "Limits (BYTES may end in K, M or G)", limits},
    {OPTIONS_RESULT, "Result", result},
    {OPTIONS_GENERAL, "General", general},
    {0},
};
