#include "shim/signature.h"

#include <string.h>

#include "registry/catalog.h"
#include "shim/names.h"
#include "shim/notes.h"
#include "shim/text.h"

/* The rest of an entry's budget is for the callee, the description and the notes. */
enum { MAX_TYPE_BYTES = HC_MAX_SIGNATURE_BYTES * 5 / 8, CALLEE_BYTES = 256, ABRIDGED_BYTES = 2048 };

typedef struct detail {
    unsigned max_depth;
    size_t max_text;
    bool has_result;
    bool abridges_description;
} detail;

/* From all to least. What a call needs to be right outlasts what describes its result. */
static const detail details[] = {
    {HC_MAX_NOTE_DEPTH, SIZE_MAX, true, false},
    {HC_MAX_NOTE_DEPTH, SIZE_MAX, false, false},
    {HC_MAX_NOTE_DEPTH, 240, false, false},
    {HC_MAX_NOTE_DEPTH, 240, false, true},
    {HC_MAX_NOTE_DEPTH, 80, false, true},
    {3, 80, false, true},
    {3, 40, false, true},
    {1, 80, false, true},
    {3, 0, false, true},
    {1, 0, false, true},
};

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

/* The index of the first required field that follows an optional one, else the count. */
static size_t first_late_required(const hc_fields *fields)
{
    size_t i = 0;
    while (i < fields->count && fields->items[i].required)
        i++;
    while (i < fields->count && !fields->items[i].required)
        i++;
    return i;
}

/* The first `given` have no default, and a `*` goes before the one at `star`. */
static void write_python_parameters(hc_types *types, const hc_fields *fields, size_t given,
                                    size_t star, hc_buffer *out)
{
    hc_value *names = hc_signature_parameter_names(fields);
    out->failed |= !names;
    hc_buffer_putc(out, '(');
    for (size_t i = 0; i < fields->count; i++) {
        hc_buffer_printf(out, "%s%s%s: ", i ? ", " : "", i == star ? "*, " : "", text_at(names, i));
        hc_types_write(types, fields->items[i].schema, out);
        hc_buffer_puts(out, fields->items[i].required || i < given ? "" : " = ...");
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
        write_python_parameters(types, &fields, 0, fields.count, out);
    }
    hc_signature_write_value_type(types, tool, out);
    hc_buffer_puts(out, types->notation == HC_NOTATION_TYPESCRIPT ? ">" : "");
    out->failed |= fields.failed;
    hc_fields_free(&fields);
}

bool hc_signature_needs_overloads(const hc_tool *tool, bool *failed)
{
    hc_fields fields = parameters_of(tool);
    *failed |= fields.failed;
    bool needs = first_late_required(&fields) < fields.count;
    hc_fields_free(&fields);
    return needs;
}

void hc_signature_write_overload(hc_types *types, const hc_tool *tool, bool by_position,
                                 hc_buffer *out)
{
    hc_fields fields = parameters_of(tool);
    size_t given = by_position ? fields.count : 0;
    while (given > 0 && !fields.items[given - 1].required)
        given--;
    hc_types_begin(types, hc_tool_input_schema(tool), true);
    write_python_parameters(types, &fields, given,
                            by_position ? fields.count : first_late_required(&fields), out);
    hc_signature_write_value_type(types, tool, out);
    hc_fields_free(&fields);
}

bool hc_signature_survey(hc_types *types, const hc_tool *tool)
{
    hc_buffer unused = {0};
    types->sharing = HC_SHARING_SURVEY;
    hc_signature_write(types, tool, &unused);
    types->sharing = HC_SHARING_BY_SHAPE;
    bool ok = !unused.failed && !types->declarations.failed;
    hc_buffer_free(&unused);
    hc_buffer_free(&types->declarations);
    hc_value_free(types->names);
    types->names = NULL;
    return ok;
}

static void document(const hc_types *types, const hc_tool *tool, const detail *level,
                     hc_buffer *out)
{
    bool is_python = hc_types_are_python(types);
    hc_fields fields = parameters_of(tool);
    hc_value *names = hc_signature_parameter_names(&fields);
    hc_notes notes = {.out = out,
                      .language = is_python ? HC_PYTHON : HC_SH,
                      .max_depth = level->max_depth,
                      .max_text = level->max_text};
    out->failed |= !names;
    const char *about = hc_tool_description(tool);
    if (level->abridges_description)
        hc_append_abridged(out, about, strlen(about), ABRIDGED_BYTES);
    else
        hc_buffer_puts(out, about);
    for (size_t i = 0; i < fields.count; i++)
        hc_notes_write(&notes, hc_tool_input_schema(tool), fields.items[i].schema,
                       is_python ? text_at(names, i) : fields.items[i].name);
    if (level->has_result)
        hc_notes_write(&notes, hc_tool_output_schema(tool), hc_tool_output_schema(tool),
                       "(result)");
    hc_notes_finish(&notes);
    hc_value_free(names);
    hc_fields_free(&fields);
}

void hc_signature_document(const hc_types *types, const hc_tool *tool, hc_buffer *out)
{
    document(types, tool, &details[0], out);
}

/* The greatest max_depth at which the tool's types fit by themselves. */
static unsigned depth_that_fits(hc_notation notation, const hc_tool *tool, bool *failed)
{
    static const unsigned depths[] = {0, 32, 12, 8, 6, 4, 3, 2};
    for (size_t i = 0; i < HC_COUNT(depths); i++) {
        hc_types types = {.notation = notation, .prefix = "", .max_depth = depths[i]};
        hc_buffer text = {0};
        *failed |= !hc_signature_survey(&types, tool);
        hc_signature_write(&types, tool, &text);
        bool fits = text.size + types.declarations.size <= MAX_TYPE_BYTES;
        *failed |= text.failed || types.declarations.failed;
        hc_buffer_free(&text);
        hc_types_free(&types);
        if (fits)
            return depths[i];
    }
    return 1;
}

void hc_signature_write_entry(hc_types *types, const hc_tool *tool, hc_buffer *out)
{
    size_t start = out->size;
    hc_buffer declarations = {0};
    types->max_depth = depth_that_fits(types->notation, tool, &out->failed);
    hc_signature_write(types, tool, out);
    hc_buffer_putc(out, '\n');
    hc_append_prose(&declarations, HC_PROSE_PLAIN, "    ", &types->declarations);
    hc_buffer_free(&types->declarations);
    size_t signature_end = out->size;
    for (size_t i = 0; i < HC_COUNT(details); i++) {
        hc_buffer about = {0};
        hc_buffer_truncate(out, signature_end);
        document(types, tool, &details[i], &about);
        if (i > 0 || types->max_depth)
            hc_buffer_printf(&about, "%s[some detail is left out for size]",
                             about.size ? "\n" : "");
        hc_append_prose(out, HC_PROSE_PLAIN, "    ", &about);
        hc_buffer_free(&about);
        if (out->size - start + declarations.size <= HC_MAX_SIGNATURE_BYTES - CALLEE_BYTES)
            break;
    }
    hc_append_buffer(out, &declarations);
    hc_buffer_free(&declarations);
}
