/* BM25F: a term counts for more the fewer tools have it, the weightier and shorter the field that
 * holds it, and, with falling returns, the more often it is there. There is no index: a search
 * reads each tool once, and compares each word with a bounded number of terms. */
#include "mcp/server/ranking.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "mcp/server/words.h"
#include "registry/catalog.h"

enum {
    MAX_QUERY_BYTES = 1024,
    MAX_TERMS = 32,
    MAX_SCHEMA_DEPTH = 4,
    MIN_PREFIX_BYTES = 3,
    EXACT_NAME_SCORE = 1000000
};

typedef enum field { NAME, SERVER, DESCRIPTION, PARAMETERS, FIELD_COUNT } field;

static const double field_weights[FIELD_COUNT] = {
    [NAME] = 3, [SERVER] = 1.5, [DESCRIPTION] = 1, [PARAMETERS] = 0.5};
/* BM25's k1 and b, at their usual values. */
static const double saturation = 1.2;
static const double length_effect = 0.75;
/* The worth of a match that is not the same stem. */
static const double synonym_likeness = 0.5;
static const double prefix_likeness = 0.7;
static const double stop_word_likeness = 0.2;

typedef struct term {
    hc_buffer stem;
    hc_buffer synonyms;
    bool is_stop_word;
} term;

/* What one tool has of one term. */
typedef struct occurrences {
    float counts[FIELD_COUNT]; /* each match adds its likeness */
    float best_likeness;
} occurrences;

typedef struct search {
    hc_stemmer stemmer;
    term terms[MAX_TERMS];
    size_t term_count;
    /* The bits of the terms that a word with this first byte may match. It spares most stemming. */
    uint32_t candidates[UCHAR_MAX + 1];
    size_t tool_count;
    occurrences *found;             /* by tool, and then by term */
    size_t (*lengths)[FIELD_COUNT]; /* in words, by tool */
    size_t total_lengths[FIELD_COUNT];
    hc_buffer words; /* of the text at hand */
    bool failed;
} search;

static hc_word stem_of(const term *wanted)
{
    return (hc_word){hc_buffer_text(&wanted->stem), wanted->stem.size};
}

/* Scripts that have no spaces are matched anywhere in a word. */
static bool matches_anywhere(hc_word stem)
{
    return (unsigned char)*stem.text >= 0x80;
}

/* ---- The query ---- */

static void add_term(search *self, hc_word word)
{
    hc_word stem = hc_stem(&self->stemmer, word);
    for (size_t i = 0; i < self->term_count; i++)
        if (hc_word_equals(stem_of(&self->terms[i]), stem))
            return;
    uint32_t bit = UINT32_C(1) << self->term_count;
    term *added = &self->terms[self->term_count++];
    added->is_stop_word = hc_word_is_stop_word(word);
    hc_buffer_append(&added->stem, stem.text, stem.size);
    hc_append_synonyms(&self->stemmer, stem_of(added), &added->synonyms);
    self->failed |= added->stem.failed || added->synonyms.failed;

    for (size_t first = 0; first <= UCHAR_MAX; first++)
        if (first == (unsigned char)*word.text || matches_anywhere(word))
            self->candidates[first] |= bit;
    const char *list = hc_buffer_text(&added->synonyms);
    for (hc_word synonym; !self->failed && hc_words_next(&list, &synonym);)
        self->candidates[(unsigned char)*synonym.text] |= bit;
}

/* The result lasts until the next call. */
static const char *split(search *self, const char *text, size_t size)
{
    hc_buffer_truncate(&self->words, 0);
    hc_words_append(&self->words, text, size);
    self->failed |= self->words.failed;
    return self->failed ? "" : hc_buffer_text(&self->words);
}

static void read_query(search *self, const char *query)
{
    const char *list = split(self, query, strnlen(query, MAX_QUERY_BYTES));
    for (hc_word word; self->term_count < MAX_TERMS && hc_words_next(&list, &word);)
        add_term(self, word);
}

/* ---- The tools ---- */

/* From 0 to 1. Where one stem starts with the other, it may be an abbreviation. */
static double likeness(const term *wanted, hc_word stem, field where)
{
    hc_word own = stem_of(wanted);
    /* In a name even these tell tools apart, as with turn_on and turn_off. */
    if (wanted->is_stop_word)
        return where == NAME && hc_word_equals(own, stem) ? stop_word_likeness : 0;
    if (hc_word_equals(own, stem))
        return 1;
    const char *list = hc_buffer_text(&wanted->synonyms);
    for (hc_word synonym; hc_words_next(&list, &synonym);)
        if (hc_word_equals(synonym, stem))
            return synonym_likeness;
    size_t shorter = stem.size < own.size ? stem.size : own.size;
    size_t longer = stem.size + own.size - shorter;
    if ((shorter >= MIN_PREFIX_BYTES && memcmp(stem.text, own.text, shorter) == 0) ||
        (matches_anywhere(own) && memmem(stem.text, stem.size, own.text, own.size)))
        return prefix_likeness * (double)shorter / (double)longer;
    return 0;
}

static void read_text(search *self, size_t tool, field where, const char *text, size_t size)
{
    const char *list = split(self, text, size);
    for (hc_word word; hc_words_next(&list, &word);) {
        self->lengths[tool][where]++;
        self->total_lengths[where]++;
        uint32_t candidates = self->candidates[(unsigned char)*word.text];
        if (!candidates)
            continue;
        hc_word stem = hc_stem(&self->stemmer, word);
        for (size_t i = 0; i < self->term_count; i++) {
            if (!(candidates >> i & 1))
                continue;
            float alike = (float)likeness(&self->terms[i], stem, where);
            occurrences *found = &self->found[tool * self->term_count + i];
            found->counts[where] += alike;
            found->best_likeness = fmaxf(found->best_likeness, alike);
        }
    }
}

static void read_parameters(search *self, size_t tool, const hc_value *schema, int depth)
{
    if (!schema || depth > MAX_SCHEMA_DEPTH)
        return;
    size_t size = 0;
    const char *text = hc_value_string(hc_value_get(schema, "description"), &size);
    if (text)
        read_text(self, tool, PARAMETERS, text, size);
    const hc_value *properties = hc_value_get(schema, "properties");
    for (size_t i = 0; (text = hc_value_key_at(properties, i, &size)); i++) {
        read_text(self, tool, PARAMETERS, text, size);
        read_parameters(self, tool, hc_value_at(properties, i), depth + 1);
    }
    read_parameters(self, tool, hc_value_get(schema, "items"), depth + 1);
}

static void read_tool(search *self, size_t index, const hc_tool *tool)
{
    const char *name = hc_tool_name(tool);
    const char *dot = strchr(name, '.');
    size_t server_size = dot ? (size_t)(dot - name) : 0;
    const char *description = hc_tool_description(tool);
    read_text(self, index, SERVER, name, server_size);
    read_text(self, index, NAME, name + server_size, strlen(name + server_size));
    read_text(self, index, DESCRIPTION, description, strlen(description));
    read_parameters(self, index, hc_tool_input_schema(tool), 0);
}

/* ---- The scores ---- */

static double weighted_frequency(const search *self, size_t tool, const occurrences *found)
{
    double sum = 0;
    for (field each = NAME; each < FIELD_COUNT; each++) {
        if (found->counts[each] <= 0)
            continue;
        double mean_length = (double)self->total_lengths[each] / (double)self->tool_count;
        double relative_length = (double)self->lengths[tool][each] / mean_length;
        sum += field_weights[each] * (double)found->counts[each] /
               (1 - length_effect + length_effect * relative_length);
    }
    return sum;
}

static void score_term(const search *self, size_t index, hc_match *matches)
{
    double holders = 0;
    for (size_t tool = 0; tool < self->tool_count; tool++)
        holders += (double)self->found[tool * self->term_count + index].best_likeness;
    double rarity = log(1 + ((double)self->tool_count - holders + 0.5) / (holders + 0.5));
    for (size_t tool = 0; tool < self->tool_count; tool++) {
        double frequency =
            weighted_frequency(self, tool, &self->found[tool * self->term_count + index]);
        matches[tool].score += rarity * frequency / (saturation + frequency);
    }
}

static int best_first(const void *left, const void *right)
{
    const hc_match *a = left;
    const hc_match *b = right;
    if (a->score != b->score)
        return a->score < b->score ? 1 : -1;
    return (a->index > b->index) - (a->index < b->index);
}

static void clear_search(search *self)
{
    for (size_t i = 0; i < self->term_count; i++) {
        hc_buffer_free(&self->terms[i].stem);
        hc_buffer_free(&self->terms[i].synonyms);
    }
    hc_buffer_free(&self->words);
    hc_stemmer_close(&self->stemmer);
    free(self->found);
    free(self->lengths);
}

hc_match *hc_rank_tools(const hc_registry *registry, const char *query, size_t *count)
{
    size_t total = hc_registry_count(registry);
    search self = {.stemmer = hc_stemmer_open(), .tool_count = total};
    read_query(&self, query);
    self.found = calloc(total * self.term_count + 1, sizeof *self.found);
    self.lengths = calloc(total + 1, sizeof *self.lengths);
    hc_match *matches = calloc(total + 1, sizeof *matches);
    self.failed |= !self.found || !self.lengths || !matches;
    for (size_t i = 0; !self.failed && i < total; i++) {
        const hc_tool *tool = hc_registry_at(registry, i);
        bool named = strcasecmp(query, hc_tool_name(tool)) == 0;
        matches[i] = (hc_match){i, named ? EXACT_NAME_SCORE : self.term_count == 0};
        read_tool(&self, i, tool);
    }
    bool whole = !self.failed && !self.stemmer.failed;
    for (size_t i = 0; whole && i < self.term_count; i++)
        score_term(&self, i, matches);
    clear_search(&self);
    if (!whole) {
        free(matches);
        return NULL;
    }
    qsort(matches, total, sizeof *matches, best_first);
    for (*count = 0; matches[*count].score > 0;)
        ++*count;
    return matches;
}
