#include "base/object.h"

hc_value *hc_object_of(const hc_member *members, size_t count)
{
    hc_value *object = hc_value_new_object();
    bool whole = true;
    for (size_t i = 0; i < count; i++)
        whole &= hc_value_set(object, members[i].key, members[i].value) == HC_OK;
    if (whole)
        return object;
    hc_value_free(object);
    return NULL;
}
