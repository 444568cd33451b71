#include "sandbox/bounded_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/error.h"

hc_status hc_turn_open(hc_turn *turn, hc_error **error)
{
    if (pipe2(turn->ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return hc_fail_errno(error, errno, "cannot make a sandbox's queue");
    turn->open = true;
    hc_turn_end(turn);
    return HC_OK;
}

void hc_turn_close(hc_turn *turn)
{
    if (!turn->open)
        return;
    close(turn->ends[0]);
    close(turn->ends[1]);
    turn->open = false;
}

hc_status hc_turn_take(const hc_turn *turn, hc_bound bound, hc_error **error)
{
    hc_status status = HC_OK;
    char token;
    while (turn->open && status == HC_OK && read(turn->ends[0], &token, 1) != 1)
        status = hc_bound_wait(bound, turn->ends[0], POLLIN, error);
    return status;
}

void hc_turn_end(const hc_turn *turn)
{
    if (turn->open && write(turn->ends[1], "", 1) != 1)
        hc_log(HC_LOG_WARNING, "cannot end a turn in a sandbox's queue");
}
