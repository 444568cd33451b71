/* Where the host can open the guest's FIFOs itself, messages skip the stream's relay: the host
 * reads the request FIFO, replies on the caller's FIFO, and reads and writes the larger files
 * natively. The relay does all else, and whatever fails here. */
#ifndef HC_TRANSPORT_DIRECT_IO_H
#define HC_TRANSPORT_DIRECT_IO_H

#include "transport/channel.h"

enum { HC_OPEN_REPLY_FIFOS = 16, HC_MAX_NOTIFICATION_BYTES = 4096 };

/* Gets each whole line from the request FIFO, and then an empty one when there are no more for now.
 */
typedef void (*hc_notification_fn)(void *user, hc_span notification);

typedef struct hc_direct_io {
    hc_endpoint *endpoint; /* NULL if direct I/O is not possible */
    hc_notification_fn on_notification;
    void *user;
    int requests;
    uv_poll_t watch;
    char unread[4 * HC_MAX_NOTIFICATION_BYTES];
    size_t unread_size;
    struct hc_open_fifo {
        char name[sizeof((hc_queued_response *)NULL)->reply_fifo];
        int fd;
    } reply_fifos[HC_OPEN_REPLY_FIFOS];
    size_t fifo_count;
} hc_direct_io;

/* `direct` starts zeroed, and stays so if the backend or the guest does not allow it. */
void hc_direct_io_open(hc_direct_io *direct, hc_endpoint *endpoint,
                       hc_notification_fn on_notification, void *user);
/* Gives the go-ahead, so that the program starts alongside the relay. The relay repeats it. */
bool hc_direct_io_go_ahead(hc_direct_io *direct);
/* False if the response has to go by the relay. */
bool hc_direct_io_answer(hc_direct_io *direct, const hc_queued_response *entry);
/* Reports the exit if its marker is whole, and says whether it was. */
bool hc_direct_io_take_exit(hc_direct_io *direct);
/* False if the file is left to the relay. A stored response's caller is still to be woken. */
bool hc_direct_io_fetch(hc_direct_io *direct, uint64_t number);
bool hc_direct_io_store(hc_direct_io *direct, hc_queued_response *entry);
void hc_direct_io_close(hc_direct_io *direct);

#endif
