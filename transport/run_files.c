#include "transport/run_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "launcher/exit_file.h"
#include "launcher/retry.h"

hc_file_name hc_call_file(uint64_t number, const char *suffix)
{
    hc_file_name name;
    (void)snprintf(name.text, sizeof name.text, "host_tool_calls/" HC_NUMBER_FORMAT ".%s", number,
                   suffix);
    return name;
}

hc_file_name hc_output_file(hc_output_stream stream)
{
    return stream == HC_STDOUT ? (hc_file_name){"program_stdout"}
                               : (hc_file_name){"program_stderr"};
}

typedef struct operation {
    hc_file_info *info;
    hc_buffer *into;
    const hc_buffer *from;
    uint64_t offset;
    size_t size;
} operation;

static hc_status attempt(hc_run_files files, const char *path, operation op)
{
    hc_sandbox *sandbox = files.endpoint->launch->sandbox;
    if (op.info)
        return hc_sandbox_stat_raw(sandbox, path, files.bound, op.info, files.error);
    if (op.from)
        return hc_sandbox_write_raw(sandbox, path, op.from->data, op.from->size, files.bound,
                                    files.error);
    hc_buffer_free(op.into);
    return hc_sandbox_read_raw(sandbox, path, op.offset, op.size, files.bound, op.into,
                               files.error);
}

static hc_status perform(hc_run_files files, hc_file_name name, operation op)
{
    char *path = hc_format("%s/%s", files.endpoint->launch->layout->tools_dir, name.text);
    if (!path)
        return hc_fail_memory(files.error);
    hc_retry retry = {.left = files.retries};
    hc_status status;
    do
        status = attempt(files, path, op);
    while (hc_retry_again(&retry, status, files.bound, files.error));
    free(path);
    return status;
}

/* What the guest did to one file must not end the run. */
static bool excuse(hc_run_files files, hc_status status)
{
    if (status != HC_ERR_NOT_FOUND && status != HC_ERR_GUEST && status != HC_ERR_INVALID &&
        status != HC_ERR_LIMIT)
        return false;
    hc_log(HC_LOG_DEBUG, "%s", hc_error_message(*files.error));
    hc_error_clear(files.error);
    return true;
}

hc_status hc_run_files_stat(hc_run_files files, hc_file_name name, hc_file_info *info)
{
    hc_status status = perform(files, name, (operation){.info = info});
    if (status != HC_OK)
        *info = (hc_file_info){HC_FILE_ABSENT, 0};
    return excuse(files, status) ? HC_OK : status;
}

hc_status hc_run_files_read(hc_run_files files, hc_file_name name, uint64_t offset, size_t size,
                            hc_buffer *bytes)
{
    hc_status status = perform(files, name, (operation){NULL, bytes, NULL, offset, size});
    return excuse(files, status) ? HC_OK : status;
}

static hc_status read_attachment(hc_run_files files, uint64_t number, hc_request *request)
{
    size_t limit = files.endpoint->launch->settings.message_bytes;
    hc_file_name name = hc_call_file(number, "request.msgpack");
    hc_buffer bytes = {0};
    hc_file_info info;
    hc_status status = hc_run_files_stat(files, name, &info);
    if (status == HC_OK && info.type == HC_FILE_REGULAR)
        status = hc_run_files_read(files, name, 0, limit + 1, &bytes);
    if (status == HC_OK)
        hc_request_attach(request, hc_buffer_text(&bytes), bytes.size, limit);
    hc_buffer_free(&bytes);
    return status;
}

hc_status hc_run_files_read_request(hc_run_files files, uint64_t number, hc_file_info info,
                                    hc_request *request)
{
    if (info.type != HC_FILE_REGULAR) {
        *request = hc_odd_request();
        return HC_OK;
    }
    *request = (hc_request){0};
    hc_buffer json = {0};
    hc_status status = hc_run_files_read(files, hc_call_file(number, "request.json"), 0,
                                         files.endpoint->launch->settings.message_bytes + 1, &json);
    if (status == HC_OK)
        *request =
            hc_endpoint_parse(files.endpoint, number, (hc_span){hc_buffer_text(&json), json.size});
    hc_buffer_free(&json);
    if (status == HC_OK && request->awaits_attachment)
        status = read_attachment(files, number, request);
    if (status != HC_OK)
        hc_request_free(request);
    return status;
}

hc_status hc_run_files_write(hc_run_files files, hc_file_name name, const hc_buffer *bytes)
{
    return perform(files, name, (operation){.from = bytes});
}

/* The newline tells a caller without a JSON parser that the file is whole. */
static hc_status write_line(hc_run_files files, hc_file_name name, hc_buffer *json)
{
    size_t size = json->size;
    hc_buffer_putc(json, '\n');
    hc_status status =
        json->failed ? hc_fail_memory(files.error) : hc_run_files_write(files, name, json);
    hc_buffer_truncate(json, size);
    json->failed = false;
    return status;
}

hc_status hc_run_files_store(hc_run_files files, hc_queued_response *entry)
{
    hc_response *response = &entry->response;
    hc_status status = HC_OK;
    if (response->attachment.size)
        status = hc_run_files_write(files, hc_call_file(entry->number, "response.msgpack"),
                                    &response->attachment);
    if (status == HC_OK)
        status = write_line(files, hc_call_file(entry->number, "response.json"), &response->json);
    return status;
}

hc_status hc_run_files_write_response(hc_run_files files, hc_queued_response *entry)
{
    static char no_room[] = "{\"refusal\":\"the sandbox has no room for the response; free some "
                            "disk space\",\"code\":\"limit\"}\n";
    hc_status status = hc_run_files_store(files, entry);
    if (!excuse(files, status))
        return status;
    /* On a full disk, the room that the request took is all that there is. */
    status = hc_run_files_write(files, hc_call_file(entry->number, "request.json"),
                                &(hc_buffer){.data = no_room});
    if (status != HC_OK && !excuse(files, status))
        return status;
    const hc_buffer refusal = {.data = no_room, .size = sizeof no_room - 1};
    status = hc_run_files_write(files, hc_call_file(entry->number, "response.json"), &refusal);
    return excuse(files, status) ? HC_OK : status;
}

hc_file_name hc_exit_file(void)
{
    return (hc_file_name){"program_exit_code"};
}

bool hc_run_files_read_exit(hc_run_files files, int *code)
{
    hc_buffer line = {0};
    bool exited = hc_run_files_read(files, hc_exit_file(), 0, HC_EXIT_FILE_BYTES, &line) == HC_OK &&
                  hc_exit_file_parse(&line, code);
    hc_buffer_free(&line);
    return exited;
}
