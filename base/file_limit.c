#include "base/file_limit.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/select.h>

/* 0 while children simply inherit the host's. */
static _Atomic rlim_t limit_for_children;

void hc_raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
        return;
    /* select() breaks past FD_SETSIZE, and a loop that closes every descriptor gets slow. */
    limit_for_children = limit.rlim_cur > FD_SETSIZE ? limit.rlim_cur : FD_SETSIZE;
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}

void hc_restore_file_limit(void)
{
    struct rlimit limit;
    rlim_t wanted = limit_for_children;
    if (!wanted || getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur <= wanted)
        return;
    limit.rlim_cur = wanted;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}

bool hc_file_limit_is_raised(void)
{
    return limit_for_children != 0;
}
