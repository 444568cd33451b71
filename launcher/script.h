/* Assembling guest scripts from the embedded files, and running them. */
#ifndef HC_LAUNCHER_SCRIPT_H
#define HC_LAUNCHER_SCRIPT_H

#include <hostcall/value.h>

#include "launcher/frames.h"
#include "launcher/layout.h"
#include "sandbox/sandbox.h"

/* What the guest's scripts need to know of the host's options. All of it is borrowed. */
typedef struct hc_launch_settings {
    const char *interpreter;            /* NULL for the language's own */
    const hc_value *environment;        /* NULL, or an object of NUL-terminated bytes */
    const char *const *proxy_variables; /* NULL, or as from hc_gateway_variables */
    double timeout;                     /* the lease lasts a little longer */
    size_t message_bytes;
    unsigned nesting;
    size_t output_kept;
    uint64_t output_stop;
} hc_launch_settings;

extern const char hc_embedded_environment_sh[];
extern const char hc_embedded_finish_sh[];
extern const char hc_embedded_frames_sh[];
extern const char hc_embedded_launcher_sh[];
extern const char hc_embedded_prepare_sh[];
extern const char hc_embedded_processes_sh[];
extern const char hc_embedded_relay_exchange_sh[];
extern const char hc_embedded_relay_sh[];
extern const char hc_embedded_relay_stream_sh[];

void hc_script_assign(hc_buffer *script, const char *name, const char *value);
/* Appends an embedded script without its comment lines and indentation, which each run would copy
 * and parse several times. So no string in a script may span lines. */
void hc_script_append(hc_buffer *script, const char *source);
/* The functions of frames.sh and processes.sh, with the settings that they expect. */
void hc_script_prelude(hc_buffer *script, const hc_layout *layout);
/* The whole seconds after which the guest ends a run by itself. */
double hc_script_lease(double run_seconds);
void hc_script_launcher(hc_buffer *script, const hc_layout *layout,
                        const hc_launch_settings *settings);

/* Runs a script whose last frame is `over`. Without that frame the exec failed, whatever its exit
 * code, and the status is HC_ERR_BACKEND. Fills reply->input, which the caller frees. */
hc_status hc_script_run(hc_sandbox *sandbox, const hc_buffer *script, size_t max_out,
                        hc_bound bound, hc_frame_reader *reply, hc_error **error);
/* The same, with what it starts tracked under `id`, and the printable start of its stderr in
 * `complaint`. Either may be NULL. */
hc_status hc_script_run_tracked(hc_sandbox *sandbox, const char *id, const hc_buffer *script,
                                size_t max_out, hc_bound bound, hc_frame_reader *reply,
                                hc_buffer *complaint, hc_error **error);

#endif
