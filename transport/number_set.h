/* A set of call numbers, kept as sorted ranges: a run of any length in order takes one. */
#ifndef HC_TRANSPORT_NUMBER_SET_H
#define HC_TRANSPORT_NUMBER_SET_H

#include <hostcall/base.h>

typedef struct hc_number_set {
    struct hc_number_range {
        uint64_t first;
        uint64_t last;
    } * ranges;
    size_t count;
    size_t capacity;
} hc_number_set;

bool hc_number_set_has(const hc_number_set *set, uint64_t number);
/* `number` is not yet in the set, and is below UINT64_MAX. False means no memory. */
bool hc_number_set_add(hc_number_set *set, uint64_t number);
void hc_number_set_clear(hc_number_set *set);

#endif
