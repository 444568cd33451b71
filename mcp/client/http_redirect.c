#include "mcp/client/http_redirect.h"

#include <strings.h>

/* CURLUE_BAD_HANDLE if the two differ in that part. */
static CURLUcode compare_part(const hc_libcurl *curl, CURLU *one, CURLU *other, CURLUPart part)
{
    char *first = NULL;
    char *second = NULL;
    CURLUcode code = curl->url_get(one, part, &first, CURLU_DEFAULT_PORT);
    if (code == CURLUE_OK)
        code = curl->url_get(other, part, &second, CURLU_DEFAULT_PORT);
    if (code == CURLUE_OK && strcasecmp(first, second) != 0)
        code = CURLUE_BAD_HANDLE;
    curl->free(first);
    curl->free(second);
    return code;
}

static CURLUcode copy_part(const hc_libcurl *curl, CURLU *from, CURLU *to, CURLUPart part)
{
    char *text = NULL;
    CURLUcode code = curl->url_get(from, part, &text, 0);
    if (code == CURLUE_OK || code == CURLUE_NO_QUERY)
        code = curl->url_set(to, part, text, 0);
    curl->free(text);
    return code;
}

hc_status hc_http_resolve_redirect(const hc_libcurl *curl, const char *url, const char *location,
                                   char **next, hc_error **error)
{
    static const CURLUPart origin[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
    CURLU *own = curl->url();
    CURLU *target = curl->url();
    CURLUcode code = own && target ? CURLUE_OK : CURLUE_OUT_OF_MEMORY;
    code = code ? code : curl->url_set(own, CURLUPART_URL, url, 0);
    code = code ? code : curl->url_set(target, CURLUPART_URL, url, 0);
    code = code ? code : curl->url_set(target, CURLUPART_URL, location, 0);
    for (size_t i = 0; code == CURLUE_OK && i < HC_COUNT(origin); i++)
        code = compare_part(curl, own, target, origin[i]);
    /* Only the path and query are taken, which keeps a user name and password in the address. */
    code = code ? code : copy_part(curl, target, own, CURLUPART_PATH);
    code = code ? code : copy_part(curl, target, own, CURLUPART_QUERY);
    code = code ? code : curl->url_get(own, CURLUPART_URL, next, 0);
    curl->url_cleanup(own);
    curl->url_cleanup(target);
    return code == CURLUE_OUT_OF_MEMORY ? hc_fail_memory(error) : HC_OK;
}
