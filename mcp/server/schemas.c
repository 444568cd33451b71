#include "mcp/server/schemas.h"

#include <string.h>

#include "mcp/server/messages.h"
#include "run/options.h"
#include "shim/program.h"

extern const char hc_embedded_server_tools_json[];

enum { NAME_BYTES = 60 };

/* Not an enum, with which a client would refuse "js" or "Python" before the server saw it. */
static hc_value *language_names(void)
{
    char names[HC_LANGUAGE_NAMES_BYTES];
    hc_language_list_names(names);
    return hc_value_new_string(names);
}

hc_value *hc_server_schemas_new(void)
{
    hc_value *schemas = NULL;
    (void)hc_value_from_json(hc_embedded_server_tools_json, strlen(hc_embedded_server_tools_json),
                             &schemas, NULL);
    for (size_t i = 0; i < hc_value_count(schemas); i++) {
        const hc_value *properties = hc_value_get(hc_value_at(schemas, i), "properties");
        /* The getters return const, but the whole tree is ours. */
        hc_value *language = (hc_value *)hc_value_get(properties, "language");
        if (hc_value_set(language, "description", language_names()) != HC_OK) {
            hc_value_free(schemas);
            return NULL;
        }
    }
    return schemas;
}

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

hc_status hc_server_check_arguments(const hc_value *schema, const hc_value *arguments,
                                    hc_language *language, hc_error **error)
{
    const hc_value *properties = hc_value_get(schema, "properties");
    for (size_t i = 0; i < hc_value_count(arguments); i++) {
        size_t size = 0;
        const char *name = hc_value_key_at(arguments, i, &size);
        const hc_value *value = hc_value_at(arguments, i);
        const hc_value *property = hc_value_get_n(properties, name, size);
        if (!property)
            return refuse_unknown(name, size, properties, error);
        if (hc_value_type(value) != HC_NULL && !has_type(value, property))
            return hc_fail(error, HC_ERR_INVALID, "the argument \"%s\" must be of type %s%s", name,
                           hc_value_string(hc_value_get(property, "type"), NULL),
                           hc_value_get(property, "items") ? ", with strings in it" : "");
    }
    const char *required = hc_value_string(hc_value_at(hc_value_get(schema, "required"), 0), NULL);
    if (hc_value_type(hc_value_get(arguments, required)) == HC_NULL)
        return hc_fail(error, HC_ERR_INVALID, "the argument \"%s\" is required", required);
    const char *name = hc_value_string(hc_value_get(arguments, "language"), NULL);
    return name ? hc_language_parse(name, language, error) : HC_OK;
}

hc_status hc_server_choose_language(const hc_run_options *defaults, const hc_value *arguments,
                                    hc_language *language, hc_error **error)
{
    hc_language_choice choice = {
        .language = *language,
        .is_named = hc_value_type(hc_value_get(arguments, "language")) == HC_STRING,
        .has_interpreter =
            defaults->interpreter && hc_languages_share_interpreter(*language, defaults->language),
    };
    size_t size = 0;
    const char *code = hc_value_string(hc_value_get(arguments, "code"), &size);
    hc_status status = hc_program_language(code, size, &choice, error);
    *language = choice.language;
    return status;
}
