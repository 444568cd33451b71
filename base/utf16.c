#include "base/utf16.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

/* NULL without a mark. */
static const char *marked_encoding(const hc_buffer *text)
{
    const char *start = hc_buffer_text(text);
    if (strncmp(start, "\xFF\xFE", 2) == 0)
        return "UTF-16LE";
    return strncmp(start, "\xFE\xFF", 2) == 0 ? "UTF-16BE" : NULL;
}

static hc_status convert(iconv_t converter, hc_buffer *text, const char *subject, hc_error **error)
{
    hc_buffer utf8 = {0};
    size_t room = text->size / 2 * 3; /* two bytes of UTF-16 become at most three */
    if (!hc_buffer_reserve(&utf8, room))
        return hc_fail_memory(error);
    char *in = text->data;
    char *out = utf8.data;
    size_t unread = text->size;
    if (iconv(converter, &in, &unread, &out, &room) == (size_t)-1) {
        hc_buffer_free(&utf8);
        return hc_fail(error, HC_ERR_INVALID,
                       "%s starts as UTF-16 but is not valid UTF-16 at byte %zu; save it as UTF-8",
                       subject, text->size - unread);
    }
    hc_buffer_commit(&utf8, (size_t)(out - utf8.data));
    hc_buffer_free(text);
    *text = utf8;
    return HC_OK;
}

hc_status hc_convert_utf16(hc_buffer *text, const char *subject, hc_error **error)
{
    const char *encoding = marked_encoding(text);
    if (!encoding)
        return HC_OK;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return hc_fail_errno(error, errno, "%s is UTF-16, which iconv cannot convert here",
                             subject);
    hc_status status = convert(converter, text, subject, error);
    iconv_close(converter);
    return status;
}
