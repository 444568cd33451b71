/* A guest's request, read from untrusted bytes. One that cannot be served carries its refusal. */
#ifndef HC_REGISTRY_CALL_REQUEST_H
#define HC_REGISTRY_CALL_REQUEST_H

#include <hostcall/registry.h>

#include "base/buffer.h"

typedef struct hc_request {
    hc_value *document;
    size_t size;            /* bytes on the wire */
    bool abandoned;         /* {"abandoned": true}: not a call, and not to be submitted */
    bool awaits_attachment; /* {"bytes": true}, until hc_request_attach */
    bool accepts_bytes;     /* {"accept_bytes": true}: the response may have an attachment */
    bool wants_whole;       /* {"whole": true}: the value is {"value": ..., "content": ...} */
    hc_refusal refusal;
    char *reason; /* for the guest; NULL if memory ran out */
} hc_request;

/* Refuses text longer than `max_size` as `limit`, so the caller may cut it just past that. */
hc_request hc_request_parse(uint64_t number, const char *json, size_t size, size_t max_size,
                            unsigned max_nesting);
/* `max_size` covers the JSON and the attachment together. */
void hc_request_attach(hc_request *request, const char *attachment, size_t size, size_t max_size);
/* Marks the request, which may be {0}, as refused. The first refusal stands. */
void hc_request_refuse(hc_request *request, hc_refusal refusal, const char *format, ...)
    HC_PRINTF(3);
void hc_request_refuse_size(hc_request *request, size_t max_size);
void hc_request_refuse_nesting(hc_request *request, unsigned max_nesting);
void hc_request_free(hc_request *request);

#endif
