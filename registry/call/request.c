#include "registry/call/request.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"

#define REQUEST_FORM "send {\"id\": \"NNNN\", \"name\": \"TOOL\", \"arguments\": {...}}"

enum { MAX_ID_SIZE = sizeof "18446744073709551615" };

void hc_request_refuse(hc_request *request, hc_refusal refusal, const char *format, ...)
{
    if (request->refusal != HC_REFUSAL_NONE)
        return;
    hc_buffer reason = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&reason, format, arguments);
    va_end(arguments);
    request->refusal = refusal;
    request->reason = hc_buffer_take(&reason, NULL);
    request->awaits_attachment = false;
}

void hc_request_free(hc_request *request)
{
    if (!request)
        return;
    hc_value_free(request->document);
    free(request->reason);
    *request = (hc_request){0};
}

void hc_request_refuse_size(hc_request *request, size_t max_size)
{
    hc_request_refuse(request, HC_REFUSAL_LIMIT,
                      "the request is larger than the limit of %zu bytes; send less in each call",
                      max_size);
}

void hc_request_refuse_nesting(hc_request *request, unsigned max_nesting)
{
    hc_request_refuse(request, HC_REFUSAL_LIMIT,
                      "the arguments are nested deeper than the limit of %u; flatten them",
                      max_nesting);
}

static void refuse_for_memory(hc_request *request)
{
    hc_request_refuse(request, HC_REFUSAL_UNAVAILABLE,
                      "the host has no memory for the request; try again, or send less");
}

static void refuse_unreadable(hc_request *request, const char *what, const hc_error *error)
{
    if (hc_error_status(error) == HC_ERR_NO_MEMORY)
        refuse_for_memory(request);
    else
        hc_request_refuse(request, HC_REFUSAL_INVALID_ARGUMENTS, "%s: %s", what,
                          hc_error_message(error));
}

static bool check_id(hc_request *request, uint64_t number)
{
    char wanted[MAX_ID_SIZE];
    size_t wanted_size = (size_t)snprintf(wanted, sizeof wanted, "%04" PRIu64, number);
    size_t size = 0;
    const char *id = hc_value_string(hc_value_get(request->document, "id"), &size);
    if (id && size == wanted_size && memcmp(id, wanted, size) == 0)
        return true;
    hc_request_refuse(request, HC_REFUSAL_INVALID_ARGUMENTS,
                      "the request's \"id\" must be its number as a string: \"%s\"", wanted);
    return false;
}

static bool has_flag(const hc_request *request, const char *key)
{
    return hc_value_bool(hc_value_get(request->document, key));
}

static void read_call(hc_request *request)
{
    request->awaits_attachment = has_flag(request, "bytes");
    request->wants_whole = has_flag(request, "whole");
    request->accepts_bytes = has_flag(request, "accept_bytes") && !request->wants_whole;
    const hc_value *arguments = hc_value_get(request->document, "arguments");
    if (hc_value_type(hc_value_get(request->document, "name")) != HC_STRING)
        hc_request_refuse(request, HC_REFUSAL_INVALID_ARGUMENTS,
                          "the request's \"name\" must be a string; " REQUEST_FORM);
    else if (arguments && hc_value_type(arguments) != HC_OBJECT)
        hc_request_refuse(request, HC_REFUSAL_INVALID_ARGUMENTS,
                          "the request's \"arguments\" must be an object; pass each by name");
    else if (!arguments &&
             hc_value_set(request->document, "arguments", hc_value_new_object()) != HC_OK)
        refuse_for_memory(request);
}

/* A caller that pastes text into the envelope states how many members it meant to send. */
static bool has_stated_members(const hc_value *document)
{
    const hc_value *stated = hc_value_get(document, "members");
    int64_t count;
    return !stated || (hc_value_int(stated, &count) && count == (int64_t)hc_value_count(document));
}

static void read_envelope(hc_request *request, uint64_t number)
{
    if (hc_value_type(request->document) != HC_OBJECT) {
        hc_request_refuse(request, HC_REFUSAL_INVALID_ARGUMENTS,
                          "the request is not an object; " REQUEST_FORM);
    } else if (!has_stated_members(request->document)) {
        hc_request_refuse(request, HC_REFUSAL_INVALID_ARGUMENTS,
                          "the arguments must be one JSON object, with nothing after it");
    } else if (check_id(request, number)) {
        request->abandoned = has_flag(request, "abandoned");
        if (!request->abandoned)
            read_call(request);
    }
}

hc_request hc_request_parse(uint64_t number, const char *json, size_t size, size_t max_size,
                            unsigned max_nesting)
{
    hc_request request = {.size = size};
    if (size > max_size) {
        hc_request_refuse_size(&request, max_size);
        return request;
    }
    if (size == 0) {
        hc_request_refuse(&request, HC_REFUSAL_INVALID_ARGUMENTS,
                          "the request is empty; " REQUEST_FORM);
        return request;
    }
    hc_error *error = NULL;
    /* The envelope's own level is not the guest's to pay for. */
    hc_status status = hc_json_read(json, size, max_nesting + 1, &request.document, &error);
    if (status == HC_OK)
        read_envelope(&request, number);
    else if (status == HC_ERR_LIMIT)
        hc_request_refuse_nesting(&request, max_nesting);
    else
        refuse_unreadable(&request, "the request must be strict JSON", error);
    hc_error_free(error);
    return request;
}

void hc_request_attach(hc_request *request, const char *attachment, size_t size, size_t max_size)
{
    request->awaits_attachment = false;
    if (request->refusal != HC_REFUSAL_NONE)
        return;
    if (size > max_size || request->size > max_size - size) {
        hc_request_refuse_size(request, max_size);
        return;
    }
    request->size += size;
    hc_error *error = NULL;
    hc_value *arguments = (hc_value *)hc_value_get(request->document, "arguments");
    if (hc_json_attach(arguments, attachment, size, &error) != HC_OK)
        refuse_unreadable(request, "the request's bytes cannot be read", error);
    hc_error_free(error);
}
