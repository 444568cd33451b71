/* The work that one check may still do. It is counted in steps and not in time, so that a value
 * gets the same verdict on a loaded machine. */
#ifndef HC_SCHEMA_METER_H
#define HC_SCHEMA_METER_H

#include "schema/schema.h"

enum { HC_BYTES_PER_STEP = 16 };

typedef struct hc_meter {
    hc_schema_budget budget;
    uint64_t unpolled;
    hc_status status; /* once it is not HC_OK, no verdict counts */
    const char *cause;
} hc_meter;

/* Each of these returns false when the check must stop. */
bool hc_meter_spend(hc_meter *meter, uint64_t steps);
bool hc_meter_exceed(hc_meter *meter, const char *cause);
bool hc_meter_lack_memory(hc_meter *meter);

#endif
