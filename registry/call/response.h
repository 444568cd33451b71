/* The two forms of a call's answer, as bytes. */
#ifndef HC_REGISTRY_CALL_RESPONSE_H
#define HC_REGISTRY_CALL_RESPONSE_H

#include "registry/call/ledger.h"

enum { HC_SMALLEST_RESPONSE = sizeof "{\"value\":0}" - 1 };

/* HC_ERR_LIMIT past the nesting or the size of one message, framing included. */
hc_status hc_response_of_value(const hc_value *value, const hc_request *request,
                               const hc_ledger_config *config, hc_response *response,
                               hc_error **error);
/* A long `reason` is cut, and a NULL one stands for a lack of memory. */
hc_response hc_response_of_refusal(hc_refusal refusal, const char *reason);
/* Puts `member`, which is `,"key":value`, before the last `depth` closing braces. For want of
 * memory it returns false and changes nothing. */
bool hc_response_add(hc_response *response, const hc_buffer *member, size_t depth);
size_t hc_response_size(const hc_response *response);
void hc_response_free(hc_response *response);

#endif
