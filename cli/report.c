#include "report.h"

#include <inttypes.h>

#include "console.h"

hc_status fail_memory(hc_error **error)
{
    return hc_fail(error, HC_ERR_NO_MEMORY, "out of memory");
}

hc_status reword(hc_error **error, const char *before, const char *after)
{
    hc_error *cause = *error;
    *error = NULL;
    hc_status status =
        hc_fail(error, hc_error_status(cause), "%s%s%s", before, hc_error_message(cause), after);
    hc_error_free(cause);
    return status;
}

static int exit_status(const hc_result *result)
{
    switch (hc_result_status(result)) {
    case HC_RUN_EXITED:
        return hc_result_exit_code(result);
    case HC_RUN_TIMEOUT:
        return EXIT_TIMEOUT;
    case HC_RUN_CANCELLED:
        return EXIT_CANCELLED;
    case HC_RUN_LIMIT:
    case HC_RUN_ERROR:
        break;
    }
    return EXIT_REFUSED;
}

static bool print_json(const hc_result *result)
{
    hc_value *value = NULL;
    hc_error *error = NULL;
    char *json = NULL;
    size_t size = 0;
    bool encoded = hc_result_to_value(result, &value, &error) == HC_OK &&
                   hc_value_to_json(value, &json, &size, &error) == HC_OK;
    if (encoded) {
        console_write(HC_STDOUT, json, size);
        console_write(HC_STDOUT, "\n", 1);
    } else {
        console_note("cannot print the result: %s", hc_error_message(error));
    }
    hc_free(json);
    hc_error_free(error);
    hc_value_free(value);
    return encoded;
}

static void note_cut_output(const hc_result *result, hc_output_stream stream, const char *name)
{
    uint64_t dropped = hc_result_output_dropped(result, stream);
    if (dropped)
        console_note("%" PRIu64 " bytes were cut from the middle of %s; --max-output keeps more",
                     dropped, name);
}

static void note_unseen_value(const hc_result *result)
{
    size_t printed[2] = {0};
    hc_result_output(result, HC_STDOUT, &printed[0]);
    hc_result_output(result, HC_STDERR, &printed[1]);
    if (hc_result_value_text(result) && !printed[0] && !printed[1])
        console_note("the program printed nothing, but its last expression has a value; print it, "
                     "or use --json");
}

/* What --json would tell in its fields. */
static void note_outcome(const hc_result *result)
{
    note_cut_output(result, HC_STDOUT, "stdout");
    note_cut_output(result, HC_STDERR, "stderr");
    note_unseen_value(result);
    size_t size = 0;
    if (hc_result_image(result, 0, &size, NULL))
        console_note("the program showed an image; --json has it, or save it and use --output");
    const hc_error *error = hc_result_error(result);
    if (error)
        console_note("%s%s", hc_error_message(error),
                     hc_result_status(result) == HC_RUN_TIMEOUT ? "; --timeout allows longer" : "");
}

int report_result(const hc_result *result, bool json)
{
    for (size_t i = 0; hc_result_note(result, i); i++)
        console_note("%s", hc_result_note(result, i));
    if (!json)
        note_outcome(result);
    else if (!print_json(result))
        return EXIT_REFUSED;
    return exit_status(result);
}

int report_error(const hc_error *error, bool json)
{
    hc_result *result = NULL;
    if (!json || hc_result_from_error(error, &result, NULL) != HC_OK || !print_json(result))
        console_note("%s", hc_error_message(error));
    hc_result_free(result);
    return hc_error_status(error) == HC_ERR_CANCELLED ? EXIT_CANCELLED : EXIT_REFUSED;
}
