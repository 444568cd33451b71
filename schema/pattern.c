#include "schema/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "base/buffer.h"

enum { MATCH_LIMIT = 10 * 1000 * 1000, HEAP_LIMIT_KIB = 64 * 1024, SETUP_STEPS = 8 };

#define SPACES "\\t-\\r\\u2028\\u2029\\ufeff\\p{Zs}"

/* PCRE2 knows general categories by their short names only. */
static const char *const categories[][2] = {
    {"Letter", "L"},
    {"Cased_Letter", "L&"},
    {"Uppercase_Letter", "Lu"},
    {"Lowercase_Letter", "Ll"},
    {"Titlecase_Letter", "Lt"},
    {"Modifier_Letter", "Lm"},
    {"Other_Letter", "Lo"},
    {"Mark", "M"},
    {"Nonspacing_Mark", "Mn"},
    {"Number", "N"},
    {"Decimal_Number", "Nd"},
    {"digit", "Nd"},
    {"Punctuation", "P"},
    {"Symbol", "S"},
    {"Currency_Symbol", "Sc"},
    {"Math_Symbol", "Sm"},
    {"Separator", "Z"},
    {"Space_Separator", "Zs"},
    {"Other", "C"},
    {"Control", "Cc"},
};

/* `name` follows `\p{`. Returns where the text that it did not translate begins. */
static const char *translate_property(const char *name, hc_buffer *out)
{
    static const char *const prefixes[] = {"General_Category=", "gc="};
    for (size_t i = 0; i < HC_COUNT(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            name += strlen(prefixes[i]);
    for (size_t i = 0; i < HC_COUNT(categories); i++) {
        size_t size = strlen(categories[i][0]);
        if (strncmp(name, categories[i][0], size) == 0 && name[size] == '}') {
            hc_buffer_puts(out, categories[i][1]);
            return name + size;
        }
    }
    return name;
}

/* `at` is a backslash. Returns what follows the escape. */
static const char *translate_escape(const char *at, bool in_class, hc_buffer *out)
{
    char letter = at[1];
    if ((letter == 'p' || letter == 'P') && at[2] == '{') {
        hc_buffer_append(out, at, 3);
        return translate_property(at + 3, out);
    }
    if (letter == 's')
        hc_buffer_puts(out, in_class ? SPACES : "[" SPACES "]");
    else if (letter == 'S' && !in_class)
        hc_buffer_puts(out, "[^" SPACES "]");
    else if (letter == 'v')
        hc_buffer_puts(out, "\\x0b");
    else
        hc_buffer_append(out, at, 2);
    /* The hyphen of [\w-.] is itself, where PCRE2 would see a bad range. */
    if (in_class && letter && strchr("dDsSwW", letter) && at[2] == '-') {
        hc_buffer_puts(out, "\\-");
        return at + 3;
    }
    return at + 2;
}

/* Rewrites what PCRE2 reads differently and has no option for. `text` ends in NUL. */
static void translate(const char *text, size_t size, hc_buffer *out)
{
    bool in_class = false;
    for (const char *at = text, *end = text + size; at < end;) {
        if (*at == '\\' && at + 1 < end) {
            at = translate_escape(at, in_class, out);
            continue;
        }
        if (*at == '[' || *at == ']')
            in_class = *at == '[';
        if (*at == '.' && !in_class)
            hc_buffer_puts(out, "[^\\n\\r\\u2028\\u2029]");
        else
            hc_buffer_putc(out, *at);
        at++;
    }
}

hc_status hc_pattern_compile(const char *text, size_t size, hc_pattern **pattern, hc_error **error)
{
    const uint32_t options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALLOW_EMPTY_CLASS |
                             PCRE2_MATCH_UNSET_BACKREF | PCRE2_NEVER_BACKSLASH_C |
                             PCRE2_AUTO_CALLOUT;
    hc_buffer translated = {0};
    translate(text, size, &translated);
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    int code = PCRE2_ERROR_HEAP_FAILED;
    PCRE2_SIZE offset = 0;
    *pattern = NULL;
    if (context && !translated.failed) {
        pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALT_BSUX);
        *pattern = pcre2_compile((PCRE2_SPTR)hc_buffer_text(&translated), translated.size, options,
                                 &code, &offset, context);
    }
    pcre2_compile_context_free(context);
    hc_buffer_free(&translated);
    if (*pattern)
        return HC_OK;
    if (code == PCRE2_ERROR_HEAP_FAILED)
        return hc_fail_memory(error);
    PCRE2_UCHAR message[160] = {0};
    pcre2_get_error_message(code, message, sizeof message);
    return hc_fail(error, HC_ERR_INVALID, "%s", (const char *)message);
}

void hc_pattern_free(hc_pattern *pattern)
{
    pcre2_code_free(pattern);
}

typedef struct progress {
    hc_meter *meter;
    size_t position;
} progress;

/* PCRE2's match limit starts again at each position and does not count scanning, so it alone
 * would allow quadratic work. */
static int charge(pcre2_callout_block *block, void *user)
{
    progress *so_far = user;
    size_t now = block->current_position;
    size_t moved = now > so_far->position ? now - so_far->position : so_far->position - now;
    so_far->position = now;
    return hc_meter_spend(so_far->meter, 1 + moved / HC_BYTES_PER_STEP) ? 0 : PCRE2_ERROR_CALLOUT;
}

bool hc_pattern_matches(const hc_pattern *pattern, const char *text, size_t size, hc_meter *meter)
{
    if (!hc_meter_spend(meter, SETUP_STEPS + size / HC_BYTES_PER_STEP))
        return false;
    progress so_far = {meter, 0};
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    int result = PCRE2_ERROR_NOMEMORY;
    if (context && data) {
        pcre2_set_match_limit(context, MATCH_LIMIT);
        pcre2_set_heap_limit(context, HEAP_LIMIT_KIB);
        pcre2_set_callout(context, charge, &so_far);
        result = pcre2_match(pattern, (PCRE2_SPTR)text, size, 0, 0, data, context);
    }
    pcre2_match_data_free(data);
    pcre2_match_context_free(context);
    if (result == PCRE2_ERROR_NOMEMORY)
        return hc_meter_lack_memory(meter);
    if (result < PCRE2_ERROR_NOMATCH)
        return hc_meter_exceed(meter, "matching a pattern takes too much work");
    return result >= 0;
}
