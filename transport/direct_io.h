/* Where the host can open the guest's FIFOs itself, messages skip the stream's relay: the host
 * hears the bell, answers on the caller's line, and reads and writes the larger files natively.
 * The relay does all else, and whatever fails here. */
#ifndef HC_TRANSPORT_DIRECT_IO_H
#define HC_TRANSPORT_DIRECT_IO_H

#include "transport/channel.h"

enum { HC_SHORTCUT_LINES = 16, HC_MAX_RING_BYTES = 4096 };

/* Gets each whole line that is rung, and then an empty one when there are no more for now. */
typedef void (*hc_ring_fn)(void *user, hc_span ring);

typedef struct hc_shortcut {
    hc_session *session; /* NULL if there is no shortcut */
    hc_ring_fn on_ring;
    void *user;
    int bell;
    uv_poll_t watch;
    char heard[4 * HC_MAX_RING_BYTES];
    size_t heard_size;
    struct hc_open_line {
        char name[sizeof((hc_parcel *)NULL)->line];
        int fd;
    } lines[HC_SHORTCUT_LINES];
    size_t lines_opened;
} hc_shortcut;

/* `shortcut` starts zeroed, and stays so if the backend or the guest does not allow one. */
void hc_shortcut_open(hc_shortcut *shortcut, hc_session *session, hc_ring_fn on_ring, void *user);
/* Gives the go-ahead, so that the program starts alongside the relay. The relay repeats it. */
bool hc_shortcut_go_ahead(hc_shortcut *shortcut);
/* False if the response has to go by the relay. */
bool hc_shortcut_answer(hc_shortcut *shortcut, const hc_parcel *parcel);
/* False if the file is left to the relay. A stored response's caller is still to be woken. */
bool hc_shortcut_fetch(hc_shortcut *shortcut, uint64_t number);
bool hc_shortcut_store(hc_shortcut *shortcut, hc_parcel *parcel);
void hc_shortcut_close(hc_shortcut *shortcut);

#endif
