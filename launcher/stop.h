/* The stop path: one exec that ends a run's processes, checks, and takes the last look. After
 * a clean exit, a sandbox that tracks processes needs no exec. */
#ifndef HC_LAUNCHER_STOP_H
#define HC_LAUNCHER_STOP_H

#include "launcher/launch.h"

typedef struct hc_stop_report {
    hc_stop_signal signal;
    hc_stop_reach reach;
    bool confirmed;
} hc_stop_report;

/* Whether the stop's reply can carry the rest of the output. If not, read it afterwards. */
bool hc_stop_carries_output(const hc_launch *launch);

/* `have` is how much of each stream the host holds. The script comes whole from the host, so no
 * file in the run has a say in what is signalled. `reply` is left at the frames that follow the
 * report: `exit`, `cut`, `size` and `output`. */
hc_status hc_launch_stop(const hc_launch *launch, const uint64_t have[2], hc_bound bound,
                         hc_stop_report *report, hc_frame_reader *reply, hc_error **error);

#endif
