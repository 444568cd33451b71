#include "shim/signature.h"

#include <string.h>

#include "base/json.h"
#include "registry/catalog.h"
#include "shim/names.h"
#include "shim/text.h"

hc_value *hc_signature_parameter_names(const hc_fields *fields)
{
    hc_value *names = hc_value_new_array();
    bool ok = !fields->failed;
    for (size_t i = 0; ok && i < fields->count; i++) {
        const hc_field *field = &fields->items[i];
        ok = hc_value_append(names, hc_value_new_string_n(field->name, field->size)) == HC_OK;
    }
    ok = ok && hc_value_append(names, hc_value_new_string("arguments")) == HC_OK;
    hc_value *identifiers = ok ? hc_names_assign(HC_PYTHON, HC_NAME_PARAMETER, names) : NULL;
    hc_value_free(names);
    return identifiers;
}

static hc_fields parameters_of(const hc_tool *tool)
{
    return hc_fields_of(hc_tool_input_schema(tool), hc_tool_input_schema(tool));
}

static const char *text_at(const hc_value *array, size_t index)
{
    const char *text = hc_value_string(hc_value_at(array, index), NULL);
    return text ? text : "";
}

static void write_python_parameters(hc_types *types, const hc_fields *fields, hc_buffer *out)
{
    hc_value *names = hc_signature_parameter_names(fields);
    out->failed |= !names;
    hc_buffer_puts(out, fields->count ? "(*" : "(");
    for (size_t i = 0; i < fields->count; i++) {
        hc_buffer_printf(out, ", %s: ", text_at(names, i));
        hc_types_write(types, fields->items[i].schema, out);
        hc_buffer_puts(out, fields->items[i].required ? "" : " = ...");
    }
    if (fields->open)
        hc_buffer_printf(out, "%s**%s: %sAny", fields->count ? ", " : "",
                         text_at(names, fields->count), types->prefix);
    hc_buffer_puts(out, ") -> ");
    hc_value_free(names);
}

static void write_typescript_parameter(hc_types *types, const hc_fields *fields, hc_buffer *out)
{
    bool required = false;
    for (size_t i = 0; i < fields->count; i++)
        required |= fields->items[i].required;
    hc_buffer_puts(out, required ? "(args: " : "(args?: ");
    if (fields->count || fields->open)
        hc_types_write_fields(types, fields, out);
    else
        hc_buffer_puts(out, "Record<string, never>");
    hc_buffer_puts(out, "): Promise<");
}

void hc_signature_write_value_type(hc_types *types, const hc_tool *tool, hc_buffer *out)
{
    hc_types_begin(types, hc_tool_output_schema(tool), false);
    hc_types_write(types, hc_tool_output_schema(tool), out);
}

void hc_signature_write(hc_types *types, const hc_tool *tool, hc_buffer *out)
{
    hc_fields fields = parameters_of(tool);
    hc_types_begin(types, hc_tool_input_schema(tool), true);
    if (types->notation == HC_NOTATION_TYPESCRIPT) {
        write_typescript_parameter(types, &fields, out);
    } else if (types->notation == HC_NOTATION_JSON_BRIEF) {
        hc_types_write_fields(types, &fields, out);
        hc_buffer_puts(out, " -> ");
    } else {
        write_python_parameters(types, &fields, out);
    }
    hc_signature_write_value_type(types, tool, out);
    hc_buffer_puts(out, types->notation == HC_NOTATION_TYPESCRIPT ? ">" : "");
    out->failed |= fields.failed;
    hc_fields_free(&fields);
}

static void document_parameter(const hc_field *field, const char *name, hc_language language,
                               hc_buffer *out)
{
    const char *about = hc_value_string(hc_value_get(field->schema, "description"), NULL);
    const hc_value *fallback = hc_value_get(field->schema, "default");
    if (!about && !fallback)
        return;
    hc_buffer_printf(out, "%s%s:%s%s", out->size ? "\n" : "", name, about ? " " : "",
                     about ? about : "");
    if (fallback) {
        hc_buffer_puts(out, " (default ");
        hc_append_scalar(out, language, fallback);
        hc_buffer_putc(out, ')');
    }
}

void hc_signature_document(const hc_types *types, const hc_tool *tool, hc_buffer *out)
{
    bool is_python = hc_types_are_python(types);
    hc_fields fields = parameters_of(tool);
    hc_value *names = hc_signature_parameter_names(&fields);
    out->failed |= !names;
    hc_buffer_puts(out, hc_tool_description(tool));
    for (size_t i = 0; i < fields.count; i++)
        document_parameter(&fields.items[i], is_python ? text_at(names, i) : fields.items[i].name,
                           is_python ? HC_PYTHON : HC_SH, out);
    hc_value_free(names);
    hc_fields_free(&fields);
}
