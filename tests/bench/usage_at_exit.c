/* Preloaded into the command. Writes the nanoseconds of processor time and the peak KiB of that one
 * process to the file that USAGE_FILE names. wait4 would add those of the guest and the tools. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

__attribute__((constructor)) static void spare_children(void)
{
    unsetenv("LD_PRELOAD");
}

static long peak_kib(void)
{
    static const char label[] = "VmHWM:";
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return peak;
    for (char line[256]; !peak && fgets(line, sizeof line, status);)
        peak = strstr(line, label) ? strtol(line + strlen(label), NULL, 10) : 0;
    (void)fclose(status);
    return peak;
}

__attribute__((destructor)) static void write_usage(void)
{
    struct timespec spent;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &spent);
    const char *path = getenv("USAGE_FILE");
    FILE *file = path ? fopen(path, "we") : NULL;
    if (!file)
        return;
    fprintf(file, "%lld %ld\n", spent.tv_sec * 1000000000LL + spent.tv_nsec, peak_kib());
    (void)fclose(file);
}
