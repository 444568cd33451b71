/* hostcall gc */
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "console.h"
#include "listing.h"
#include "options.h"
#include "report.h"
#include "signals.h"

enum { AMPLE_SECONDS = 3600, EXIT_SOMETHING_STAYED = 1 };

static const char *member(const hc_value *item, const char *key)
{
    return hc_value_string(hc_value_get(item, key), NULL);
}

static size_t count_outcome(const hc_value *items, const char *outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < hc_value_count(items); i++)
        count += strcmp(member(hc_value_at(items, i), "outcome"), outcome) == 0;
    return count;
}

static void print_lines(const hc_value *items, bool dry_run, const hc_error *error)
{
    for (size_t i = 0; i < hc_value_count(items); i++) {
        const hc_value *item = hc_value_at(items, i);
        printf("%-13s %s %s: %s\n", member(item, "outcome"), member(item, "type"),
               member(item, "name"), member(item, "detail"));
    }
    if (error)
        console_note("%s", hc_error_message(error));
    else
        printf("%zu %s, %zu left, %zu failed\n",
               count_outcome(items, dry_run ? "would_remove" : "removed"),
               dry_run ? "to remove" : "removed",
               count_outcome(items, "in_use") + count_outcome(items, "unknown_owner"),
               count_outcome(items, "failed"));
}

static int execute(const cli_settings *settings)
{
    hc_cancel *cancel = NULL;
    hc_value *items = NULL;
    hc_error *error = NULL;
    if (cancel_on_signals(&cancel, &error) == HC_OK)
        hc_gc(settings->sandbox_name, settings->sandbox, settings->dry_run ? HC_GC_DRY_RUN : 0,
              hc_within(AMPLE_SECONDS, cancel), &items, &error);
    bool failed = count_outcome(items, "failed") > 0;
    const char *status = failed ? "failed" : "done";
    int exit_status = failed ? EXIT_SOMETHING_STAYED : 0;
    if (error)
        exit_status = error_ending(error, &status);
    if (!settings->json)
        print_lines(items, settings->dry_run, error);
    else if (!print_listing(status, error, "items", items))
        exit_status = EXIT_REFUSED;
    hc_value_free(items);
    hc_error_free(error);
    return exit_status;
}

const cli_command gc_command = {
    .name = "gc",
    .summary = "Remove the containers, pods and runs that dead hosts left",
    .details = "Without --sandbox or --work-root it looks at local, docker and podman.\n"
               "\n"
               "Examples:\n"
               "  hostcall gc --dry-run\n"
               "  hostcall gc --sandbox ssh:builder --work-root /srv/runs\n"
               "\n"
               "Exit status: 0, or 1 if a removal failed, 130 when cancelled, 125 when hostcall\n"
               "refuses or fails.\n",
    .option_groups = OPTIONS_GC | OPTIONS_SANDBOX | OPTIONS_RESULT | OPTIONS_GENERAL,
    .execute = execute,
};
