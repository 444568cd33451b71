#include "mcp/server/words.h"

#include <libstemmer.h>
#include <string.h>
#include <utf8proc.h>

#include "base/error.h"
#include "base/utf8.h"

enum { MAX_STEMMED_BYTES = 40 };

static const char stop_words[] =
    " a about an and any are as at be by can could did do does for from has have how i if in into"
    " is it its me my of on or our please should so some that the their them then there these this"
    " those to us was we were what when where which who will with would you your";

/* Words that the authors and the users of tools choose among for one thing. A word may be in
 * several groups. Words of one trade or product do not belong here. */
static const char *const synonym_groups[] = {
    " create add make new insert",
    " save store write put add record persist",
    " get read fetch load open retrieve show view",
    " list show enumerate browse",
    " search find query lookup look locate",
    " update edit modify change replace set patch",
    " delete remove erase drop forget clear destroy",
    " run execute start launch trigger invoke",
    " stop cancel abort kill terminate",
    " send post publish submit",
    " copy duplicate clone",
    " toggle switch turn enable disable",
    " check validate verify",
    " compress zip archive",
    " calculate compute",
    " remember recall memorize memory",
    " link relation relationship connection",
    " directory folder",
    " file document",
    " image picture photo",
    " note comment remark observation memo",
    " info details metadata properties",
    " user person people account member",
    " company organization business",
    " issue ticket bug",
    " task job operation",
    " email mail",
    " event meeting appointment",
    " settings configuration preferences options",
    " error failure exception",
    " database db",
    " sum total",
    " multiple several many batch bulk",
    " small tiny little",
    " large big huge",
};

static bool is_word_part(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

/* Two lower-case letters after a capital end an acronym: HTTPServer is two words, and URLs one. */
static bool starts_in_lower_case(const char *text, size_t size)
{
    return size >= 2 && text[0] >= 'a' && text[0] <= 'z' && text[1] >= 'a' && text[1] <= 'z';
}

void hc_words_append(hc_buffer *words, const char *text, size_t size)
{
    int32_t previous = ' ';
    for (size_t at = 0; at < size;) {
        int32_t character;
        at += hc_utf8_decode(text + at, size - at, &character);
        if (!is_word_part(character)) {
            previous = ' ';
            continue;
        }
        if (previous == ' ' ||
            (utf8proc_isupper(character) &&
             (utf8proc_islower(previous) || starts_in_lower_case(text + at, size - at))))
            hc_buffer_putc(words, ' ');
        utf8proc_uint8_t bytes[4];
        hc_buffer_append(words, bytes,
                         (size_t)utf8proc_encode_char(utf8proc_tolower(character), bytes));
        previous = character;
    }
}

bool hc_words_next(const char **list, hc_word *word)
{
    if (!**list)
        return false;
    *word = (hc_word){*list + 1, strcspn(*list + 1, " ")};
    *list = word->text + word->size;
    return true;
}

bool hc_word_equals(hc_word a, hc_word b)
{
    return a.size == b.size && memcmp(a.text, b.text, a.size) == 0;
}

bool hc_word_is_stop_word(hc_word word)
{
    const char *list = stop_words;
    for (hc_word each; hc_words_next(&list, &each);)
        if (hc_word_equals(each, word))
            return true;
    return false;
}

hc_stemmer hc_stemmer_open(void)
{
    struct sb_stemmer *snowball = sb_stemmer_new("english", "UTF_8");
    return (hc_stemmer){.snowball = snowball, .failed = !snowball};
}

void hc_stemmer_close(hc_stemmer *stemmer)
{
    sb_stemmer_delete(stemmer->snowball);
    stemmer->snowball = NULL;
}

hc_word hc_stem(hc_stemmer *stemmer, hc_word word)
{
    if (stemmer->failed || word.size > MAX_STEMMED_BYTES)
        return word;
    const sb_symbol *stem =
        sb_stemmer_stem(stemmer->snowball, (const sb_symbol *)word.text, (int)word.size);
    stemmer->failed = !stem;
    return stem ? (hc_word){(const char *)stem, (size_t)sb_stemmer_length(stemmer->snowball)}
                : word;
}

static bool group_has(hc_stemmer *stemmer, const char *group, hc_word stem)
{
    for (hc_word word; hc_words_next(&group, &word);)
        if (*word.text == *stem.text && hc_word_equals(hc_stem(stemmer, word), stem))
            return true;
    return false;
}

void hc_append_synonyms(hc_stemmer *stemmer, hc_word stem, hc_buffer *synonyms)
{
    for (size_t i = 0; i < HC_COUNT(synonym_groups); i++) {
        const char *group = synonym_groups[i];
        if (!group_has(stemmer, group, stem))
            continue;
        for (hc_word word; hc_words_next(&group, &word);) {
            hc_word synonym = hc_stem(stemmer, word);
            hc_buffer_putc(synonyms, ' ');
            hc_buffer_append(synonyms, synonym.text, synonym.size);
        }
    }
}
