#include "listing.h"

#include <stdio.h>
#include <string.h>

#include "console.h"
#include "report.h"

bool set_text(hc_value *object, const char *key, const char *text)
{
    return hc_value_set(object, key, hc_value_new_string_lossy(text, strlen(text))) == HC_OK;
}

static hc_value *error_value(const hc_error *error)
{
    hc_value *value = error ? hc_value_new_object() : hc_value_new_null();
    if (!error || (set_text(value, "code", hc_status_name(hc_error_status(error))) &&
                   set_text(value, "message", hc_error_message(error))))
        return value;
    hc_value_free(value);
    return NULL;
}

bool print_listing(const char *status, const hc_error *error, const char *key,
                   const hc_value *items)
{
    hc_value *value = hc_value_new_object();
    char *json = NULL;
    bool built =
        set_text(value, "status", status) &&
        hc_value_set(value, "error", error_value(error)) == HC_OK &&
        hc_value_set(value, key, items ? hc_value_copy(items) : hc_value_new_array()) == HC_OK &&
        hc_value_to_json(value, &json, NULL, NULL) == HC_OK;
    if (built)
        puts(json);
    else
        console_note("cannot print the report: out of memory");
    hc_free(json);
    hc_value_free(value);
    return built;
}

int error_ending(const hc_error *error, const char **status)
{
    bool cancelled = hc_error_status(error) == HC_ERR_CANCELLED;
    *status = cancelled ? "cancelled" : "error";
    return cancelled ? EXIT_CANCELLED : EXIT_REFUSED;
}
