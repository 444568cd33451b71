#include "base/user_data.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"

struct hc_user_data {
    atomic_size_t refcount;
    void *user;
    hc_release_fn release;
};

hc_status hc_user_data_new(void *user, hc_release_fn release, hc_user_data **data, hc_error **error)
{
    *data = NULL;
    if (!release)
        return HC_OK;
    if (!(*data = malloc(sizeof **data))) {
        release(user);
        return hc_fail_memory(error);
    }
    **data = (hc_user_data){1, user, release};
    return HC_OK;
}

hc_user_data *hc_user_data_retain(hc_user_data *data)
{
    if (data)
        atomic_fetch_add(&data->refcount, 1);
    return data;
}

void hc_user_data_free(hc_user_data *data)
{
    if (!data || atomic_fetch_sub(&data->refcount, 1) > 1)
        return;
    data->release(data->user);
    free(data);
}
