/* A callback's user data, with a reference count. A callback may outlast the run and the options
 * that it came with, so the data is released only when nothing can call it any more. */
#ifndef HC_BASE_USER_DATA_H
#define HC_BASE_USER_DATA_H

#include <hostcall/base.h>

typedef struct hc_user_data hc_user_data;

/* Releases `user` at once if it fails. Without `release` nothing is held, and *data is NULL. */
hc_status hc_user_data_new(void *user, hc_release_fn release, hc_user_data **data,
                           hc_error **error);
/* These two accept NULL. */
hc_user_data *hc_user_data_retain(hc_user_data *data);
void hc_user_data_free(hc_user_data *data);

#endif
