/* Who made a thing that can outlive its maker, and whether that process is gone. With it, gc
 * removes what a dead host left and spares what a live one uses. */
#ifndef HC_BASE_OWNER_H
#define HC_BASE_OWNER_H

#include <hostcall/base.h>

enum { HC_OWNER_SIZE = 48 };

typedef enum hc_owner_state {
    HC_OWNER_ALIVE,
    HC_OWNER_DEAD,
    /* Of another machine, boot or pid namespace, or no token at all. It may be alive. */
    HC_OWNER_ELSEWHERE
} hc_owner_state;

/* This process as PLACE-PID-START, in hex and decimal digits: fit for a label or a file name. */
void hc_owner_token(char token[HC_OWNER_SIZE]);
/* HC_OWNER_DEAD only with proof. */
hc_owner_state hc_owner_judge(const char *token);

#endif
