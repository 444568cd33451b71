/* libmicrohttpd, loaded on first use: linking it and GnuTLS would slow every start. */
#ifndef HC_MCP_LIBMICROHTTPD_H
#define HC_MCP_LIBMICROHTTPD_H

#include <microhttpd.h>

#include "base/error.h"

/* clang-format off */
#define HC_MHD_FUNCTIONS(X) \
    X(start_daemon) X(stop_daemon) X(get_daemon_info) X(run) X(run_wait) X(get_timeout) \
    X(get_connection_info) X(lookup_connection_value) X(get_connection_values) \
    X(suspend_connection) X(resume_connection) X(set_connection_option) \
    X(create_response_from_buffer) X(create_response_from_callback) \
    X(add_response_header) X(queue_response) X(destroy_response)
/* clang-format on */

typedef struct hc_libmicrohttpd {
#define HC_MHD_MEMBER(name) __typeof__(MHD_##name) *(name);
    HC_MHD_FUNCTIONS(HC_MHD_MEMBER)
#undef HC_MHD_MEMBER
} hc_libmicrohttpd;

/* The library stays loaded for the life of the process. */
hc_status hc_libmicrohttpd_load(const hc_libmicrohttpd **mhd, hc_error **error);

#endif
