/* Making an object in one step, with one check for want of memory. */
#ifndef HC_BASE_OBJECT_H
#define HC_BASE_OBJECT_H

#include <hostcall/value.h>

typedef struct hc_member {
    const char *key;
    hc_value *value;
} hc_member;

/* Takes the members' values. NULL if any of them is. */
hc_value *hc_object_of(const hc_member *members, size_t count);

#endif
