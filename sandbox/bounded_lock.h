/* A lock whose wait keeps a bound, and which any thread may give back. */
#ifndef HC_SANDBOX_TURN_H
#define HC_SANDBOX_TURN_H

#include <hostcall/base.h>

/* One that is {0} makes nobody wait. */
typedef struct hc_turn {
    bool open;
    int ends[2]; /* a pipe that holds a byte while the turn is free */
} hc_turn;

hc_status hc_turn_open(hc_turn *turn, hc_error **error);
void hc_turn_close(hc_turn *turn);
hc_status hc_turn_take(const hc_turn *turn, hc_bound bound, hc_error **error);
void hc_turn_end(const hc_turn *turn);

#endif
