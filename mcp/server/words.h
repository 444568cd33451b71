/* The words of a query or a tool's text: splitting, English stems, stop words and synonyms. */
#ifndef HC_MCP_SERVER_WORDS_H
#define HC_MCP_SERVER_WORDS_H

#include "base/buffer.h"

typedef struct hc_word {
    const char *text;
    size_t size;
} hc_word;

/* Appends the words of `text` in lower case, with a space before each. getOrder, get_order and
 * get-order give the same words. */
void hc_words_append(hc_buffer *words, const char *text, size_t size);
/* Takes the next word from such a list and moves `*list` past it. False at the end. */
bool hc_words_next(const char **list, hc_word *word);
bool hc_word_equals(hc_word a, hc_word b);
/* Whether it says next to nothing in a sentence, as "the" and "with" do. */
bool hc_word_is_stop_word(hc_word word);

/* For one thread. `failed` is set for want of memory, and words are then their own stems. */
typedef struct hc_stemmer {
    struct sb_stemmer *snowball;
    bool failed;
} hc_stemmer;

hc_stemmer hc_stemmer_open(void);
void hc_stemmer_close(hc_stemmer *stemmer);
/* "companies" and "company" both give "compani". A stem starts with its word's first byte, and
 * lasts until the stemmer's next use. */
hc_word hc_stem(hc_stemmer *stemmer, hc_word word);
/* Appends to `synonyms` the stems of the words that may mean the same as `stem`, which must not be
 * in the stemmer's own memory. */
void hc_append_synonyms(hc_stemmer *stemmer, hc_word stem, hc_buffer *synonyms);

#endif
