/* A run's protocol files, through the sandbox's file primitives. Failures that may pass are tried
 * again. These read only the endpoint's settings, so any thread may use them. */
#ifndef HC_TRANSPORT_RUN_FILES_H
#define HC_TRANSPORT_RUN_FILES_H

#include "transport/channel.h"

typedef struct hc_run_files {
    const hc_endpoint *endpoint;
    hc_bound bound;
    unsigned retries;
    hc_error **error;
} hc_run_files;

typedef struct hc_file_name {
    char text[64]; /* relative to the run's host_tools directory */
} hc_file_name;

hc_file_name hc_call_file(uint64_t number, const char *suffix);
hc_file_name hc_output_file(hc_output_stream stream);

hc_status hc_run_files_stat(hc_run_files files, hc_file_name name, hc_file_info *info);
/* A file that has gone, or that the guest has made unreadable, reads as empty. */
hc_status hc_run_files_read(hc_run_files files, hc_file_name name, uint64_t offset, size_t size,
                            hc_buffer *bytes);
/* `info` is that of the request's file, which is present. */
hc_status hc_run_files_read_request(hc_run_files files, uint64_t number, hc_file_info info,
                                    hc_request *request);
hc_status hc_run_files_write(hc_run_files files, hc_file_name name, const hc_buffer *bytes);
hc_status hc_run_files_store(hc_run_files files, hc_queued_response *entry);
/* As hc_run_files_store, but if the guest has no place for the response, that call alone suffers.
 */
hc_status hc_run_files_write_response(hc_run_files files, hc_queued_response *entry);

hc_file_name hc_exit_file(void);
/* Whether that file could be read and has the program's exit code. */
bool hc_run_files_read_exit(hc_run_files files, int *code);

#endif
