/* hostcall trace */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "console.h"
#include "options.h"
#include "report.h"
#include "waterfall.h"

enum { EXIT_BAD_LINE = 1, HEAD_SIZE = 65 };

typedef struct trace {
    cli_waterfall *waterfall; /* NULL for --json */
    uint64_t records;
    uint64_t torn_bytes;
    char head[HEAD_SIZE];
} trace;

static hc_status take_record(const hc_value *record, void *user, hc_error **error)
{
    (void)error;
    trace *seen = user;
    const char *hash = hc_value_string(hc_value_get(record, "hash"), NULL);
    seen->records++;
    snprintf(seen->head, sizeof seen->head, "%s", hash ? hash : "");
    if (seen->waterfall)
        waterfall_add(seen->waterfall, record);
    return HC_OK;
}

static void print_json(const trace *seen, bool verified)
{
    printf("{\"verified\":%s,\"records\":%" PRIu64 ",\"torn_bytes\":%" PRIu64,
           verified ? "true" : "false", seen->records, seen->torn_bytes);
    if (verified && seen->records)
        printf(",\"head\":\"%s\"", seen->head);
    else
        printf(",\"head\":null");
    if (verified)
        puts(",\"bad_line\":null}");
    else
        printf(",\"bad_line\":%" PRIu64 "}\n", seen->records + 1);
}

static void print_text(const trace *seen, bool verified)
{
    waterfall_print(seen->waterfall);
    if (!verified)
        return;
    printf("records verified: %" PRIu64 "\n", seen->records);
    if (seen->records)
        printf("head %s\n", seen->head);
    if (seen->torn_bytes)
        printf("a torn last record of %" PRIu64 " bytes was ignored\n", seen->torn_bytes);
}

static int execute(const cli_settings *settings)
{
    trace seen = {.waterfall = settings->json ? NULL : waterfall_new()};
    hc_error *error = NULL;
    bool bad_line = false;
    if (!settings->operand)
        (void)hc_fail(&error, HC_ERR_INVALID, "no journal given; write hostcall trace JOURNAL");
    else if (!settings->json && !seen.waterfall)
        (void)fail_memory(&error);
    else
        bad_line = hc_journal_read(settings->operand, take_record, &seen, &seen.torn_bytes,
                                   &error) == HC_ERR_INVALID;
    int status = bad_line ? EXIT_BAD_LINE : 0;
    if (error && !bad_line)
        status = report_error(error, settings->json);
    else if (seen.waterfall)
        print_text(&seen, !bad_line);
    else
        print_json(&seen, !bad_line);
    if (bad_line)
        console_note("%s", hc_error_message(error));
    hc_error_free(error);
    free(seen.waterfall);
    return status;
}

const cli_command trace_command = {
    .name = "trace",
    .operand = "JOURNAL",
    .summary = "Verify a journal and draw its calls",
    .details = "Exit status: 0 if every whole record is verified, 1 at a bad line, 125 if the\n"
               "journal cannot be read.\n",
    .option_groups = OPTIONS_RESULT | OPTIONS_GENERAL,
    .execute = execute,
};
