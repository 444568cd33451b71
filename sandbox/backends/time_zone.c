#include "sandbox/backends/time_zone.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Leaves `setting` as it is unless `text` could be a value of TZ. */
static void set_if_valid(char setting[HC_TIME_ZONE_BYTES], const char *text)
{
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+-_,./:<>";
    size_t size = strlen(text);
    if (size > 0 && size < HC_TIME_ZONE_BYTES && strspn(text, allowed) == size)
        memcpy(setting, text, size + 1);
}

/* A zone's file ends with its present rule, between two newlines (RFC 8536, section 3.3). */
static void read_rule(hc_time_zone *zone)
{
    int fd = open(zone->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    char magic[4];
    char tail[HC_TIME_ZONE_BYTES];
    off_t start = lseek(fd, 0, SEEK_END) - (off_t)sizeof tail;
    ssize_t size = pread(fd, magic, sizeof magic, 0) == 4 && memcmp(magic, "TZif", 4) == 0
                       ? pread(fd, tail, sizeof tail, start > 0 ? start : 0)
                       : 0;
    close(fd);
    if (size < 2 || tail[size - 1] != '\n')
        return;
    tail[size - 1] = '\0';
    const char *newline = memrchr(tail, '\n', (size_t)size);
    if (newline)
        set_if_valid(zone->rule, newline + 1);
}

void hc_host_time_zone(hc_time_zone *zone)
{
    static const char folder[] = "/zoneinfo/";
    *zone = (hc_time_zone){.rule = "UTC0"};
    const char *setting = getenv("TZ");
    setting = setting ? setting + (*setting == ':') : "/etc/localtime";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", *setting == '/' ? "" : "/usr/share/zoneinfo/", setting);
    if (*setting && realpath(path, zone->file))
        read_rule(zone);
    else
        zone->file[0] = '\0';
    if (!zone->file[0] && *setting != '/')
        set_if_valid(zone->rule, setting);

    const char *below = strstr(zone->file, folder);
    memcpy(zone->name, zone->rule, sizeof zone->name);
    set_if_valid(zone->name, *setting != '/' ? setting : below ? below + strlen(folder) : "");
}
