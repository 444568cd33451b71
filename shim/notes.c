#include "shim/notes.h"

#include <string.h>

#include "base/json.h"
#include "shim/fields.h"
#include "shim/text.h"

enum { MAX_PARTS = 16, MAX_VISITS = 4096, MIN_FACT_BYTES = 40 };

/* The schemas that together describe one value. */
typedef struct parts {
    const hc_value *items[MAX_PARTS];
    size_t count;
} parts;

static const struct {
    const char *keyword;
    const char *label;
} facts[] = {
    {"format", "format "},
    {"contentMediaType", "media type "},
    {"pattern", "pattern "},
    {"minimum", ">= "},
    {"exclusiveMinimum", "> "},
    {"maximum", "<= "},
    {"exclusiveMaximum", "< "},
    {"multipleOf", "multiple of "},
    {"minLength", "length >= "},
    {"maxLength", "length <= "},
    {"minItems", "items >= "},
    {"maxItems", "items <= "},
    {"uniqueItems", "unique items"},
    {"minProperties", "members >= "},
    {"maxProperties", "members <= "},
    {"deprecated", "deprecated"},
    {"default", "default "},
};

static const hc_value *alternatives_of(const hc_value *schema)
{
    const hc_value *branches = hc_value_get(schema, "anyOf");
    return branches ? branches : hc_value_get(schema, "oneOf");
}

/* The X of "X or null", which is how pydantic writes an optional value. Otherwise NULL. */
static const hc_value *sole_alternative(const hc_value *schema)
{
    const hc_value *branches = alternatives_of(schema);
    const hc_value *sole = NULL;
    for (size_t i = 0; i < hc_value_count(branches); i++) {
        const char *kind = hc_value_string(hc_value_get(hc_value_at(branches, i), "type"), NULL);
        if (kind && strcmp(kind, "null") == 0)
            continue;
        if (sole)
            return NULL;
        sole = hc_value_at(branches, i);
    }
    return sole;
}

static void gather(const hc_value *root, const hc_value *schema, parts *found)
{
    if (!schema || found->count == MAX_PARTS)
        return;
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i] == schema)
            return;
    found->items[found->count++] = schema;
    gather(root, hc_follow_ref(root, schema), found);
    gather(root, sole_alternative(schema), found);
    const hc_value *all = hc_value_get(schema, "allOf");
    for (size_t i = 0; i < hc_value_count(all); i++)
        gather(root, hc_value_at(all, i), found);
}

static const hc_value *find(const parts *schemas, const char *keyword)
{
    const hc_value *value = NULL;
    for (size_t i = 0; !value && i < schemas->count; i++)
        value = hc_value_get(schemas->items[i], keyword);
    return value;
}

/* Cuts what follows `start` to `most` bytes, between characters. */
static void shorten(hc_buffer *text, size_t start, size_t most)
{
    if (text->size - start <= most)
        return;
    size_t end = start + most;
    while (end > start && ((unsigned char)text->data[end] & 0xc0) == 0x80)
        end--;
    hc_buffer_truncate(text, end);
    hc_buffer_puts(text, "...");
}

/* zod bounds every integer by JavaScript's largest, and spells out each format as a pattern. */
static bool goes_without_saying(const parts *schemas, const char *keyword, const hc_value *value)
{
    const int64_t max_safe_integer = (INT64_C(1) << 53) - 1;
    int64_t number = 0;
    if (strcmp(keyword, "default") == 0)
        return false;
    if (strcmp(keyword, "pattern") == 0)
        return find(schemas, "format") != NULL;
    if (hc_value_type(value) == HC_BOOL)
        return !hc_value_bool(value);
    return hc_value_int(value, &number) &&
           (number == max_safe_integer || number == -max_safe_integer);
}

static void write_facts(const hc_notes *notes, const parts *schemas, hc_buffer *line)
{
    size_t start = line->size;
    for (size_t i = 0; i < HC_COUNT(facts); i++) {
        const hc_value *value = find(schemas, facts[i].keyword);
        if (!value || goes_without_saying(schemas, facts[i].keyword, value))
            continue;
        hc_buffer_printf(line, "%s%s", line->size == start ? " (" : ", ", facts[i].label);
        size_t at = line->size;
        if (facts[i].label[strlen(facts[i].label) - 1] == ' ')
            hc_append_scalar(line, notes->language, value);
        shorten(line, at, notes->max_text > MIN_FACT_BYTES ? notes->max_text : MIN_FACT_BYTES);
    }
    hc_buffer_puts(line, line->size == start ? "" : ")");
}

/* Frees `text`, and writes nothing if it is empty. */
static void write_line(hc_notes *notes, hc_buffer *text)
{
    if (text->size) {
        hc_buffer_puts(notes->out, notes->out->size ? "\n" : "");
        hc_append_buffer(notes->out, &notes->path);
        hc_buffer_putc(notes->out, ':');
    }
    hc_append_buffer(notes->out, text);
    hc_buffer_free(text);
}

static void describe(hc_notes *notes, const hc_value *schema, unsigned depth);

static void describe_properties(hc_notes *notes, const hc_value *properties, unsigned depth)
{
    size_t end = notes->path.size;
    for (size_t i = 0, size; i < hc_value_count(properties); i++) {
        const char *name = hc_value_key_at(properties, i, &size);
        hc_buffer_putc(&notes->path, '.');
        hc_buffer_append(&notes->path, name, name ? size : 0);
        describe(notes, hc_value_at(properties, i), depth + 1);
        hc_buffer_truncate(&notes->path, end);
    }
}

static void remember(hc_notes *notes, const hc_buffer *key, const char *path)
{
    if (!notes->described)
        notes->described = hc_value_new_object();
    notes->out->failed |= key->failed || hc_value_set(notes->described, hc_buffer_text(key),
                                                      hc_value_new_string(path)) != HC_OK;
}

/* An object that comes again points to its first notes. One within itself gets none. */
static void describe_object(hc_notes *notes, const hc_value *properties, unsigned depth)
{
    hc_buffer key = {0};
    key.failed |= hc_json_write(properties, (hc_json_format){0}, &key, NULL) != HC_OK;
    /* The same $ref may mean another thing in another document. */
    if (strstr(hc_buffer_text(&key), "\"$ref\""))
        hc_buffer_printf(&key, "%p", (const void *)notes->root);
    const char *first = hc_value_string(hc_value_get(notes->described, hc_buffer_text(&key)), NULL);
    size_t start = notes->out->size;
    if (!first) {
        remember(notes, &key, "");
        describe_properties(notes, properties, depth);
        if (notes->out->size > start)
            remember(notes, &key, hc_buffer_text(&notes->path));
    } else if (*first) {
        hc_buffer line = {0};
        hc_buffer_printf(&line, " members as in %s", first);
        write_line(notes, &line);
    }
    notes->out->failed |= key.failed;
    hc_buffer_free(&key);
}

static void describe_within(hc_notes *notes, const hc_value *schema, unsigned depth)
{
    size_t end = notes->path.size;
    const hc_value *properties = hc_value_get(schema, "properties");
    if (hc_value_count(properties) > 0)
        describe_object(notes, properties, depth);
    hc_items items = hc_items_of(schema);
    for (size_t i = 0; i < hc_value_count(items.leading); i++) {
        hc_buffer_printf(&notes->path, "[%zu]", i);
        describe(notes, hc_value_at(items.leading, i), depth + 1);
        hc_buffer_truncate(&notes->path, end);
    }
    hc_buffer_puts(&notes->path, "[]");
    describe(notes, items.rest, depth + 1);
    hc_buffer_truncate(&notes->path, end);
    hc_buffer_puts(&notes->path, ".*");
    describe(notes, hc_value_get(schema, "additionalProperties"), depth + 1);
    hc_buffer_truncate(&notes->path, end);
    const hc_value *branches = sole_alternative(schema) ? NULL : alternatives_of(schema);
    for (size_t i = 0; i < hc_value_count(branches); i++) {
        hc_buffer_printf(&notes->path, "(form %zu)", i + 1);
        describe(notes, hc_value_at(branches, i), depth + 1);
        hc_buffer_truncate(&notes->path, end);
    }
}

static bool is_being_described(const hc_notes *notes, const hc_value *schema, unsigned depth)
{
    for (unsigned i = 0; i + 1 < depth; i++)
        if (notes->ancestors[i] == schema)
            return true;
    return false;
}

static void describe(hc_notes *notes, const hc_value *schema, unsigned depth)
{
    if (hc_value_type(schema) != HC_OBJECT || is_being_described(notes, schema, depth) ||
        (depth > 1 && notes->visits++ >= MAX_VISITS))
        return;
    notes->ancestors[depth - 1] = schema;
    parts schemas = {0};
    gather(notes->root, schema, &schemas);
    hc_buffer line = {0};
    const char *about = hc_value_string(find(&schemas, "description"), NULL);
    if (about && *about && notes->max_text > 0) {
        hc_buffer_printf(&line, " %s", about);
        shorten(&line, 0, notes->max_text);
    }
    write_facts(notes, &schemas, &line);
    write_line(notes, &line);
    for (size_t i = 0; depth < notes->max_depth && i < schemas.count; i++)
        describe_within(notes, schemas.items[i], depth);
}

void hc_notes_write(hc_notes *notes, const hc_value *root, const hc_value *schema, const char *name)
{
    notes->root = root;
    hc_buffer_truncate(&notes->path, 0);
    hc_buffer_puts(&notes->path, name);
    describe(notes, schema, 1);
}

void hc_notes_finish(hc_notes *notes)
{
    notes->out->failed |= notes->path.failed;
    hc_buffer_free(&notes->path);
    hc_value_free(notes->described);
}
