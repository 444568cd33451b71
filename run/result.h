/* How a run ended. */
#ifndef HC_RUN_RESULT_H
#define HC_RUN_RESULT_H

#include <hostcall/outputs.h>

#include "transport/outcome.h"

struct hc_result {
    hc_outcome outcome;
    bool never_started; /* in a session: there was no interpreter to run the program */
    hc_artifacts *artifacts;
};

/* That of a run which has done nothing yet. NULL means no memory. */
hc_result *hc_result_new(void);

#endif
