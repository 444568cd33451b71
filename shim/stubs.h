/* The generators behind hc_registry_stubs. */
#ifndef HC_SHIM_STUBS_H
#define HC_SHIM_STUBS_H

#include <hostcall/stubs.h>

#include "base/buffer.h"

/* A tool and the way to it in the guest. */
typedef struct hc_wrapper {
    const hc_tool *tool;
    const char *server; /* NULL at the top level */
    const char *name;
} hc_wrapper;

/* Those of one server are adjacent, and share the pointer `server`. */
typedef struct hc_wrappers {
    hc_wrapper *items;
    size_t count;
} hc_wrappers;

void hc_write_pyi(const hc_wrappers *wrappers, hc_buffer *out);
void hc_write_dts(const hc_wrappers *wrappers, hc_buffer *out);
void hc_write_prompt(const hc_wrappers *wrappers, hc_language language, hc_buffer *out);
void hc_write_signatures(const hc_wrappers *wrappers, hc_language language, hc_buffer *out);

#endif
