#ifndef HC_SANDBOX_AGENT_OOM_KILLER_H
#define HC_SANDBOX_AGENT_OOM_KILLER_H

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* When the machine runs out of memory, the sandbox should go before the host does. */
static inline void volunteer_for_oom_killer(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        dprintf(fd, "1000");
        close(fd);
    }
}

#endif
