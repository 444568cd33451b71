#include "base/media_type.h"

#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/utf8.h"

const char *hc_media_type_of_bytes(const void *content, size_t size)
{
    const char *bytes = content;
    static const struct {
        size_t offset;
        const char *signature;
        const char *media_type;
    } kinds[] = {
        {0, "\x89PNG\r\n\x1a\n", "image/png"},
        {0, "\xff\xd8\xff", "image/jpeg"},
        {0, "GIF87a", "image/gif"},
        {0, "GIF89a", "image/gif"},
        {8, "WEBPVP8", "image/webp"},
        {0, "%PDF-", "application/pdf"},
    };
    for (size_t i = 0; i < HC_COUNT(kinds); i++) {
        size_t length = strlen(kinds[i].signature);
        if (size >= kinds[i].offset + length &&
            memcmp(bytes + kinds[i].offset, kinds[i].signature, length) == 0)
            return kinds[i].media_type;
    }
    int32_t character = ' ';
    for (size_t at = 0; at < size && character > 0;)
        at += hc_utf8_decode(bytes + at, size - at, &character);
    return character > 0 ? "text/plain" : "application/octet-stream";
}

const char *hc_media_type_of_file(const char *name, const void *content, size_t size)
{
    static const struct {
        const char *extension;
        const char *media_type;
    } kinds[] = {
        {".csv", "text/csv"},
        {".tsv", "text/tab-separated-values"},
        {".txt", "text/plain"},
        {".md", "text/markdown"},
        {".html", "text/html"},
        {".htm", "text/html"},
        {".css", "text/css"},
        {".js", "text/javascript"},
        {".json", "application/json"},
        {".xml", "application/xml"},
        {".yaml", "application/yaml"},
        {".yml", "application/yaml"},
        {".svg", "image/svg+xml"},
        {".zip", "application/zip"},
        {".gz", "application/gzip"},
        {".tar", "application/x-tar"},
        {".parquet", "application/vnd.apache.parquet"},
        {".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
        {".docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"},
        {".pptx", "application/vnd.openxmlformats-officedocument.presentationml.presentation"},
        {".mp3", "audio/mpeg"},
        {".wav", "audio/wav"},
        {".mp4", "video/mp4"},
    };
    const char *found = hc_media_type_of_bytes(content, size);
    const char *extension = strrchr(name, '.');
    bool is_vague =
        strcmp(found, "text/plain") == 0 || strcmp(found, "application/octet-stream") == 0;
    for (size_t i = 0; is_vague && extension && i < HC_COUNT(kinds); i++)
        if (strcasecmp(extension, kinds[i].extension) == 0)
            return kinds[i].media_type;
    return found;
}

bool hc_bytes_are_image(const void *content, size_t size)
{
    return strncmp(hc_media_type_of_bytes(content, size), "image/", strlen("image/")) == 0;
}
