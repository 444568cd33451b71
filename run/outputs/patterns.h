/* Turns the patterns among declared outputs into the files that they match. The guest chooses the
 * names and the shape of the tree, so the search is bounded and enters no link, and what it finds
 * is checked like any declared output. */
#ifndef HC_RUN_OUTPUTS_PATTERNS_H
#define HC_RUN_OUTPUTS_PATTERNS_H

#include "run/outputs/collect.h"

/* Fills the empty `files` with literal outputs; clear it whatever the status. A pattern that
 * matches nothing stays, as an output that will be found absent. */
hc_status hc_expand_patterns(const hc_collection *job, hc_outputs *files, hc_error **error);

#endif
