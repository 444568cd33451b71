#include "mcp/server/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "registry/catalog.h"

enum { MAX_TERMS = 32, MIN_PREFIX_BYTES = 3, NAME_WEIGHT = 3, EXACT_NAME_SCORE = 1000000 };

/* Each holds lower-case words, and a space before each. */
typedef struct document {
    hc_buffer name;
    hc_buffer about;
    double weight; /* of the term at hand */
} document;

static bool is_word_part(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

/* getOrder, get_order and get-order give the same words. */
static void append_words(hc_buffer *words, const char *text)
{
    int32_t previous = ' ';
    for (size_t at = 0, size = strlen(text); at < size;) {
        int32_t character;
        at += hc_utf8_decode(text + at, size - at, &character);
        if (is_word_part(character)) {
            utf8proc_uint8_t bytes[4];
            if (!is_word_part(previous) ||
                (utf8proc_islower(previous) && utf8proc_isupper(character)))
                hc_buffer_putc(words, ' ');
            hc_buffer_append(words, bytes,
                             (size_t)utf8proc_encode_char(utf8proc_tolower(character), bytes));
        }
        previous = character;
    }
}

static bool read_tool(const hc_tool *tool, document *words)
{
    const hc_value *parameters = hc_value_get(hc_tool_input_schema(tool), "properties");
    append_words(&words->name, hc_tool_name(tool));
    append_words(&words->about, hc_tool_description(tool));
    for (size_t i = 0; hc_value_key_at(parameters, i, NULL); i++)
        append_words(&words->about, hc_value_key_at(parameters, i, NULL));
    return !words->name.failed && !words->about.failed;
}

/* 1 for the same word, and less where one starts with the other, as a plural does. Scripts that
 * have no spaces are matched anywhere in a word. */
static double likeness(const hc_buffer *words, const char *term, size_t term_size)
{
    double best = 0;
    for (const char *word = hc_buffer_text(words); *word++;) {
        size_t size = strcspn(word, " ");
        size_t common = size < term_size ? size : term_size;
        bool alike = memcmp(word, term, common) == 0;
        if (alike && size == term_size)
            return 1;
        if ((alike && common >= MIN_PREFIX_BYTES) ||
            ((unsigned char)*term >= 0x80 && memmem(word, size, term, term_size)))
            best = fmax(best, 0.9 * (double)common / (double)(size + term_size - common));
        word += size;
    }
    return best;
}

/* A term counts for more the fewer tools have it, and the shorter the name that holds it. */
static void score_term(document *documents, hc_match *matches, size_t count, const char *term,
                       size_t size)
{
    double holders = 0;
    for (size_t i = 0; i < count; i++) {
        document *tool = &documents[i];
        double name_weight = NAME_WEIGHT + (double)size / (double)(tool->name.size + 1);
        tool->weight =
            name_weight * likeness(&tool->name, term, size) + likeness(&tool->about, term, size);
        holders += tool->weight > 0;
    }
    for (size_t i = 0; holders > 0 && i < count; i++)
        matches[i].score += documents[i].weight * log(1 + (double)count / holders);
}

static int best_first(const void *left, const void *right)
{
    const hc_match *a = left;
    const hc_match *b = right;
    if (a->score != b->score)
        return a->score < b->score ? 1 : -1;
    return (a->index > b->index) - (a->index < b->index);
}

hc_match *hc_rank_tools(const hc_registry *registry, const char *query, size_t *count)
{
    size_t total = hc_registry_count(registry);
    hc_buffer terms = {0};
    append_words(&terms, query);
    hc_match *matches = calloc(total + 1, sizeof *matches);
    document *documents = calloc(total + 1, sizeof *documents);
    bool whole = matches && documents && !terms.failed;
    for (size_t i = 0; whole && i < total; i++) {
        const hc_tool *tool = hc_registry_at(registry, i);
        bool named = strcasecmp(query, hc_tool_name(tool)) == 0;
        matches[i] = (hc_match){i, named ? EXACT_NAME_SCORE : terms.size == 0};
        whole = read_tool(tool, &documents[i]);
    }
    const char *term = hc_buffer_text(&terms);
    for (size_t i = 0; whole && i < MAX_TERMS && *term++; i++) {
        size_t size = strcspn(term, " ");
        score_term(documents, matches, total, term, size);
        term += size;
    }
    for (size_t i = 0; documents && i < total; i++) {
        hc_buffer_free(&documents[i].name);
        hc_buffer_free(&documents[i].about);
    }
    free(documents);
    hc_buffer_free(&terms);
    if (!whole) {
        free(matches);
        return NULL;
    }
    qsort(matches, total, sizeof *matches, best_first);
    for (*count = 0; matches[*count].score > 0;)
        ++*count;
    return matches;
}
