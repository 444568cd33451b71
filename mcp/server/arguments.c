/* The arguments of execute_code and search_tools. Null counts as omitted, as models often mean. */
#include <string.h>

#include "mcp/server/messages.h"

enum { NAME_BYTES = 60 };

static bool has_type(const hc_value *value, const hc_value *schema)
{
    const hc_value *type = hc_value_get(schema, "type");
    if (hc_rpc_is_text(type, "string"))
        return hc_value_type(value) == HC_STRING;
    if (hc_rpc_is_text(type, "integer"))
        return hc_value_type(value) == HC_INT;
    for (size_t i = 0; i < hc_value_count(value); i++)
        if (hc_value_type(hc_value_at(value, i)) != HC_STRING)
            return false;
    return hc_value_type(value) == HC_ARRAY;
}

static hc_status refuse_unknown(const char *name, size_t size, const hc_value *properties,
                                hc_error **error)
{
    hc_buffer text = {0};
    hc_buffer_append_printable(&text, name, size, NAME_BYTES);
    for (size_t i = 0; i < hc_value_count(properties); i++)
        hc_buffer_printf(&text, "%s%s", i ? ", " : "\"; there are ",
                         hc_value_key_at(properties, i, NULL));
    hc_fail(error, HC_ERR_INVALID, "unknown argument \"%s", hc_buffer_text(&text));
    hc_buffer_free(&text);
    return HC_ERR_INVALID;
}

hc_status hc_job_check_arguments(const hc_job *job, const char *tool, hc_language *language,
                                 hc_error **error)
{
    const hc_value *schema = hc_value_get(job->server->schemas, tool);
    const hc_value *properties = hc_value_get(schema, "properties");
    for (size_t i = 0; i < hc_value_count(job->arguments); i++) {
        size_t size = 0;
        const char *name = hc_value_key_at(job->arguments, i, &size);
        const hc_value *value = hc_value_at(job->arguments, i);
        const hc_value *property = hc_value_get_n(properties, name, size);
        if (!property)
            return refuse_unknown(name, size, properties, error);
        if (hc_value_type(value) != HC_NULL && !has_type(value, property))
            return hc_fail(error, HC_ERR_INVALID, "the argument \"%s\" must be of type %s%s", name,
                           hc_value_string(hc_value_get(property, "type"), NULL),
                           hc_value_get(property, "items") ? ", with strings in it" : "");
    }
    const char *required = hc_value_string(hc_value_at(hc_value_get(schema, "required"), 0), NULL);
    if (hc_value_type(hc_value_get(job->arguments, required)) == HC_NULL)
        return hc_fail(error, HC_ERR_INVALID, "the argument \"%s\" is required", required);
    const char *name = hc_value_string(hc_value_get(job->arguments, "language"), NULL);
    *language = job->server->options->language;
    return name ? hc_language_parse(name, language, error) : HC_OK;
}
