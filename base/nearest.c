#include "base/nearest.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_COMPARED = 64, SHORTEST_PART = 4, MAX_EDITS = 3 };

/* Case and separators are left out, so that pageSize finds page_size. */
static size_t fold(const char *name, size_t size, char *folded)
{
    size_t kept = 0;
    for (size_t i = 0; i < MIN(size, MAX_COMPARED); i++)
        if (name[i] != '_' && name[i] != '-' && name[i] != ' ')
            folded[kept++] = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] | ' ' : name[i]);
    return kept;
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t count_edits(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t rows[3][MAX_COMPARED + 1] = {{0}};
    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

/* SIZE_MAX for names that are not near. */
static size_t distance_between(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t shorter = MIN(a_size, b_size);
    size_t longer = MAX(a_size, b_size);
    size_t allowed = MIN(longer / 3, MAX_EDITS);
    if (longer - shorter <= allowed) {
        size_t edits = count_edits(a, a_size, b, b_size);
        if (edits <= allowed)
            return edits;
    }
    if (shorter >= SHORTEST_PART && (memmem(a, a_size, b, b_size) || memmem(b, b_size, a, a_size)))
        return MAX_EDITS + longer - shorter;
    return SIZE_MAX;
}

void hc_nearest_offer(hc_nearest *nearest, const char *name, size_t size)
{
    char given[MAX_COMPARED] = {0};
    char known[MAX_COMPARED] = {0};
    size_t distance = distance_between(given, fold(nearest->given, nearest->given_size, given),
                                       known, fold(name, size, known));
    if (distance < (nearest->best ? nearest->distance : SIZE_MAX)) {
        nearest->best = name;
        nearest->best_size = size;
        nearest->distance = distance;
    }
}

bool hc_nearest_is_typo(const hc_nearest *nearest)
{
    return nearest->best && nearest->distance <= MAX_EDITS;
}

void hc_nearest_suggest(const hc_nearest *nearest, hc_buffer *out)
{
    if (!nearest->best)
        return;
    hc_buffer_puts(out, " (did you mean \"");
    hc_buffer_append_printable(out, nearest->best, nearest->best_size, MAX_COMPARED);
    hc_buffer_puts(out, "\"?)");
}
