/* libcurl, loaded on first use: linking its thirty libraries would slow every start. */
#ifndef HC_MCP_CLIENT_LIBCURL_H
#define HC_MCP_CLIENT_LIBCURL_H

#include <curl/curl.h>

#include "base/error.h"

/* clang-format off */
#define HC_CURL_FUNCTIONS(X) \
    X(global_init) X(easy_init) X(easy_setopt) X(easy_getinfo) \
    X(easy_strerror) X(easy_cleanup) X(multi_init) X(multi_add_handle) \
    X(multi_remove_handle) X(multi_perform) X(multi_poll) X(multi_info_read) \
    X(multi_cleanup) X(slist_append) X(slist_free_all) X(url) \
    X(url_set) X(url_get) X(url_cleanup) X(free)
/* clang-format on */

typedef struct hc_libcurl {
#define HC_CURL_MEMBER(name) __typeof__(curl_##name) *(name);
    HC_CURL_FUNCTIONS(HC_CURL_MEMBER)
#undef HC_CURL_MEMBER
} hc_libcurl;

/* The library stays loaded for the life of the process. */
hc_status hc_libcurl_load(const hc_libcurl **curl, hc_error **error);

#endif
