/* What a backend's callback writes its answer into. The limit is the library's, so that no backend
 * has to bound a guest's output itself. */
#include <assert.h>
#include <string.h>

#include "sandbox/call.h"

hc_status hc_reply_append(hc_reply *reply, const void *bytes, size_t size)
{
    assert(reply->bytes.size <= reply->limit);
    size_t room = reply->limit - reply->bytes.size;
    if (size > 0 && room > 0)
        hc_buffer_append(&reply->bytes, bytes, size < room ? size : room);
    if (reply->bytes.failed)
        return HC_ERR_NO_MEMORY;
    if (size > room && !reply->drops_excess)
        reply->overflowed = true;
    return reply->overflowed ? HC_ERR_LIMIT : HC_OK;
}

/* An entry is a type byte, the name and a NUL. files/listing.c reads them back. */
hc_status hc_reply_add_entry(hc_reply *reply, const char *name, hc_file_type type)
{
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || type == HC_FILE_ABSENT)
        return HC_OK;
    char tag = (char)type;
    hc_status status = hc_reply_append(reply, &tag, 1);
    return status == HC_OK ? hc_reply_append(reply, name, strlen(name) + 1) : status;
}
