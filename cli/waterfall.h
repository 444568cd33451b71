/* The latest runs and calls of a journal, drawn against time. */
#ifndef HC_CLI_WATERFALL_H
#define HC_CLI_WATERFALL_H

#include <hostcall/value.h>

typedef struct cli_waterfall cli_waterfall;

/* Release it with free. */
cli_waterfall *waterfall_new(void);
void waterfall_add(cli_waterfall *waterfall, const hc_value *record);
/* Nothing may be added afterwards. */
void waterfall_print(cli_waterfall *waterfall);

#endif
