#include "schema/meter.h"

enum { STEPS_BETWEEN_POLLS = 4096 };

bool hc_meter_exceed(hc_meter *meter, const char *cause)
{
    if (meter->status == HC_OK) {
        meter->status = HC_ERR_LIMIT;
        meter->cause = cause;
    }
    return false;
}

bool hc_meter_lack_memory(hc_meter *meter)
{
    meter->status = HC_ERR_NO_MEMORY;
    return false;
}

bool hc_meter_spend(hc_meter *meter, uint64_t steps)
{
    hc_schema_budget *budget = &meter->budget;
    if (steps > budget->steps)
        return hc_meter_exceed(meter, "the check takes too many steps");
    budget->steps -= steps;
    meter->unpolled += steps;
    if (meter->unpolled >= STEPS_BETWEEN_POLLS) {
        meter->unpolled = 0;
        if (budget->is_abandoned && budget->is_abandoned(budget->user))
            return hc_meter_exceed(meter, "the check ran out of time");
    }
    return meter->status == HC_OK;
}
