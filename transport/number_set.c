#include "transport/number_set.h"

#include <stdlib.h>
#include <string.h>

typedef struct hc_number_range range;

static size_t first_reaching(const hc_number_set *set, uint64_t number)
{
    size_t low = 0;
    size_t high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->ranges[middle].last < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool hc_number_set_has(const hc_number_set *set, uint64_t number)
{
    size_t at = first_reaching(set, number);
    return at < set->count && set->ranges[at].first <= number;
}

static bool insert(hc_number_set *set, size_t at, uint64_t number)
{
    if (set->count == set->capacity) {
        size_t capacity = 2 * set->capacity + 4;
        range *ranges = realloc(set->ranges, capacity * sizeof *ranges);
        if (!ranges)
            return false;
        set->ranges = ranges;
        set->capacity = capacity;
    }
    memmove(&set->ranges[at + 1], &set->ranges[at], (set->count++ - at) * sizeof(range));
    set->ranges[at] = (range){number, number};
    return true;
}

bool hc_number_set_add(hc_number_set *set, uint64_t number)
{
    size_t at = first_reaching(set, number);
    bool joins_before = at > 0 && set->ranges[at - 1].last + 1 == number;
    bool joins_after = at < set->count && set->ranges[at].first == number + 1;
    if (joins_before && joins_after) {
        set->ranges[at - 1].last = set->ranges[at].last;
        memmove(&set->ranges[at], &set->ranges[at + 1], (--set->count - at) * sizeof(range));
    } else if (joins_before) {
        set->ranges[at - 1].last = number;
    } else if (joins_after) {
        set->ranges[at].first = number;
    } else {
        return insert(set, at, number);
    }
    return true;
}

void hc_number_set_clear(hc_number_set *set)
{
    free(set->ranges);
    *set = (hc_number_set){0};
}
