/* hc_run_options_set: the one table of options behind the command's flags and Python's keywords.
 * A front end passes a name and a value, and the row says how to read it and where it goes. */
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "run/options.h"
#include "shim/language.h"

typedef struct option option;

/* As the public setters do, it leaves a failure in options->fault. */
typedef void apply_fn(hc_run_options *options, const option *row, const hc_value *value);

struct option {
    const char *name;
    apply_fn *apply;
    union {
        void (*set_text)(hc_run_options *options, const char *text);
        void (*set_seconds)(hc_run_options *options, double seconds);
        struct {
            int limit; /* an hc_run_limit or an hc_transfer_limit */
            bool is_size;
        };
    };
};

/* NULL unless `value` is a string without NUL. */
static const char *text_of(const hc_value *value)
{
    size_t size = 0;
    const char *text = hc_value_string(value, &size);
    return text && strlen(text) == size ? text : NULL;
}

static void fail_type(hc_run_options *options, const option *row, const char *expected)
{
    hc_fail(&options->fault, HC_ERR_INVALID, "the option %s takes %s", row->name, expected);
}

static void apply_text(hc_run_options *options, const option *row, const hc_value *value)
{
    const char *text = text_of(value);
    if (text)
        row->set_text(options, text);
    else
        fail_type(options, row, "text without a null character");
}

/* The host may have chosen a locale in which the decimal point is a comma. */
static bool parse_seconds(const char *text, double *seconds, hc_error **error)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        hc_fail_memory(error);
        return false;
    }
    char *end;
    *seconds = strtod_l(text, &end, plain);
    freelocale(plain);
    if (!*end && isfinite(*seconds) && *seconds > 0)
        return true;
    hc_fail(error, HC_ERR_INVALID,
            "'%s' is not a finite number of seconds above zero; give one such as 30", text);
    return false;
}

static void apply_seconds(hc_run_options *options, const option *row, const hc_value *value)
{
    const char *text = text_of(value);
    double seconds;
    if (hc_value_type(value) == HC_INT || hc_value_type(value) == HC_FLOAT)
        row->set_seconds(options, hc_value_float(value));
    else if (!text)
        fail_type(options, row, "a number of seconds");
    else if (parse_seconds(text, &seconds, &options->fault))
        row->set_seconds(options, seconds);
}

static bool read_limit(hc_run_options *options, const option *row, const hc_value *value,
                       uint64_t *limit)
{
    int64_t number;
    if (hc_value_int(value, &number) && number > 0) {
        *limit = (uint64_t)number;
        return true;
    }
    const char *text = text_of(value);
    if (!text)
        fail_type(options, row, "a whole number above zero and below 2^63");
    else if (!(row->is_size ? hc_parse_size : hc_parse_count)(text, limit) || *limit == 0)
        hc_fail(&options->fault, HC_ERR_INVALID,
                "'%s' is not a whole number above zero; give one such as %s", text,
                row->is_size ? "65536 or 4M" : "100");
    else if (*limit > INT64_MAX)
        hc_fail(&options->fault, HC_ERR_INVALID, "'%s' is too large; give a number below 2^63",
                text);
    else
        return true;
    return false;
}

static void apply_run_limit(hc_run_options *options, const option *row, const hc_value *value)
{
    uint64_t limit;
    if (read_limit(options, row, value, &limit))
        hc_run_options_set_limit(options, (hc_run_limit)row->limit, limit);
}

static void apply_transfer_limit(hc_run_options *options, const option *row, const hc_value *value)
{
    uint64_t limit;
    if (read_limit(options, row, value, &limit))
        hc_run_options_set_transfer_limit(options, (hc_transfer_limit)row->limit, limit);
}

static void apply_environment(hc_run_options *options, const option *row, const hc_value *value)
{
    if (hc_value_type(value) != HC_OBJECT) {
        fail_type(options, row, "an object of strings");
        return;
    }
    for (size_t i = 0; i < hc_value_count(value) && !options->fault; i++) {
        size_t size;
        const char *name = hc_value_key_at(value, i, &size);
        if (strlen(name) == size)
            hc_run_options_set_env(options, name, text_of(hc_value_at(value, i)));
        else
            fail_type(options, row, "names without a null character");
    }
}

static void apply_setup(hc_run_options *options, const option *row, const hc_value *value)
{
    size_t size = 0;
    const char *code = hc_value_type(value) == HC_BYTES ? hc_value_bytes(value, &size)
                                                        : hc_value_string(value, &size);
    if (!code) {
        fail_type(options, row, "a program, as text or bytes");
        return;
    }
    hc_buffer copy = {0};
    hc_buffer_append(&copy, code, size);
    free(options->setup);
    options->setup = hc_buffer_take(&copy, &options->setup_size);
    if (!options->setup)
        hc_fail_memory(&options->fault);
}

static void set_language(hc_run_options *options, const char *name)
{
    options->given.language |=
        hc_language_parse(name, &options->language, &options->fault) == HC_OK;
}

static void set_language_of_file(hc_run_options *options, const char *path)
{
    options->given.language |= hc_language_of_file(path, &options->language);
}

static void set_channel(hc_run_options *options, const char *name)
{
    (void)hc_channel_parse(name, &options->channel, &options->fault);
}

static const option table[] = {
    {"language", apply_text, .set_text = set_language},
    {"language_of_file", apply_text, .set_text = set_language_of_file},
    {"interpreter", apply_text, .set_text = hc_run_options_set_interpreter},
    {"channel", apply_text, .set_text = set_channel},
    {"env", .apply = apply_environment},
    {"timeout", apply_seconds, .set_seconds = hc_run_options_set_timeout},
    {"approval_timeout", apply_seconds, .set_seconds = hc_run_options_set_approval_timeout},
    {"idle_timeout", apply_seconds, .set_seconds = hc_run_options_set_idle_timeout},
    {"setup", .apply = apply_setup},
    {"calls", apply_run_limit, .limit = HC_LIMIT_CALLS},
    {"parallel", apply_run_limit, .limit = HC_LIMIT_PARALLEL},
    {"message_bytes", apply_run_limit, .limit = HC_LIMIT_MESSAGE_BYTES, .is_size = true},
    {"response_bytes", apply_run_limit, .limit = HC_LIMIT_RESPONSE_BYTES, .is_size = true},
    {"nesting", apply_run_limit, .limit = HC_LIMIT_NESTING},
    {"output_kept", apply_run_limit, .limit = HC_LIMIT_OUTPUT_KEPT, .is_size = true},
    {"output_stop", apply_run_limit, .limit = HC_LIMIT_OUTPUT_STOP, .is_size = true},
    {"file_bytes", apply_transfer_limit, .limit = HC_TRANSFER_FILE_BYTES, .is_size = true},
    {"total_file_bytes", apply_transfer_limit, .limit = HC_TRANSFER_TOTAL_BYTES, .is_size = true},
    {"files", apply_transfer_limit, .limit = HC_TRANSFER_FILES},
};

static const option *find(const char *name)
{
    for (size_t i = 0; name && i < HC_COUNT(table); i++)
        if (strcmp(name, table[i].name) == 0)
            return &table[i];
    return NULL;
}

hc_status hc_run_options_set(hc_run_options *options, const char *name, const hc_value *value,
                             hc_error **error)
{
    const option *row = find(name);
    if (!row)
        return hc_fail(error, HC_ERR_INVALID, "there is no run option \"%s\"", name ? name : "");
    if (!value)
        return hc_fail_memory(error);
    /* A setter keeps its failure for the start of the run. Here the caller hears of it at once, so
     * it is taken back out, and one that an earlier setter left is preserved. */
    hc_error *earlier = options->fault;
    options->fault = NULL;
    row->apply(options, row, value);
    hc_error *fault = options->fault;
    options->fault = earlier;
    if (!fault)
        return HC_OK;
    hc_status status = hc_fail(error, hc_error_status(fault), "%s", hc_error_message(fault));
    hc_error_free(fault);
    return status;
}
