/* From a schema's JSON to nodes and rules. */
#include <stdlib.h>
#include <string.h>

#include "schema/compiler.h"

enum { MAX_NESTING = 200, MAX_WARNINGS = 20, QUOTED_BYTES = 120 };

void *hc_compiler_need(hc_compiler *compiler, void *made)
{
    if (!made && compiler->status == HC_OK)
        compiler->status = hc_fail_memory(compiler->error);
    return made;
}

void hc_compiler_report(hc_compiler *compiler, const hc_value_path *path, const char *subject,
                        const char *format, ...)
{
    if (compiler->status != HC_OK || compiler->warnings > MAX_WARNINGS)
        return;
    hc_buffer text = {0};
    hc_buffer_putc(&text, '"');
    hc_buffer_append_printable(&text, subject, strlen(subject), QUOTED_BYTES);
    hc_buffer_puts(&text, path ? "\" at " : "\"");
    if (path)
        hc_value_path_append(&text, path);
    hc_buffer_putc(&text, ' ');
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    if (text.failed)
        hc_compiler_need(compiler, NULL);
    else if (!compiler->lenient)
        compiler->status = hc_fail(compiler->error, HC_ERR_INVALID, "%s", text.data);
    else
        hc_log(HC_LOG_WARNING, "tool \"%s\": part of its input schema is not checked: %s",
               compiler->tool, compiler->warnings++ < MAX_WARNINGS ? text.data : "and more");
    hc_buffer_free(&text);
}

static void compile_pattern(hc_compiler *compiler, hc_rule *rule, size_t index,
                            const hc_value_path *path)
{
    if (compiler->lenient) {
        rule->unchecked = true;
        return;
    }
    size_t size = 0;
    const char *text = rule->keyword->shape == HC_SHAPE_PATTERN
                           ? hc_value_string(rule->value, &size)
                           : hc_value_key_at(rule->value, index, &size);
    hc_error *error = NULL;
    hc_status status = hc_pattern_compile(text, size, &rule->parts[index].pattern, &error);
    if (status == HC_ERR_NO_MEMORY)
        hc_compiler_need(compiler, NULL);
    else if (status != HC_OK)
        hc_compiler_report(compiler, path, text, "is not a usable regular expression: %s",
                           hc_error_message(error));
    hc_error_free(error);
}

static bool make_parts(hc_compiler *compiler, hc_rule *rule, size_t count)
{
    if (count > 0)
        rule->parts = hc_compiler_need(compiler, calloc(count, sizeof *rule->parts));
    rule->part_count = rule->parts ? count : 0;
    return rule->parts != NULL;
}

static void compile_members(hc_compiler *compiler, const hc_schema_node *node, hc_rule *rule,
                            const hc_value_path *path)
{
    hc_shape shape = rule->keyword->shape;
    if (!make_parts(compiler, rule, hc_value_count(rule->value)))
        return;
    for (size_t i = 0; i < rule->part_count && compiler->status == HC_OK; i++) {
        hc_value_path step = {.parent = path, .index = i};
        step.key = hc_value_key_at(rule->value, i, &step.key_size);
        const hc_value *member = hc_value_at(rule->value, i);
        if (shape == HC_SHAPE_PATTERN_MAP)
            compile_pattern(compiler, rule, i, path);
        if (shape != HC_SHAPE_DEPENDENCIES || hc_value_type(member) != HC_ARRAY)
            rule->parts[i].node = hc_compile_node(compiler, member, node, &step);
    }
}

static void compile_rule(hc_compiler *compiler, const hc_schema_node *node, hc_rule *rule,
                         const hc_value_path *path)
{
    hc_shape shape = rule->keyword->shape;
    const char *wanted = hc_shape_fault(shape, rule->value);
    if (shape == HC_SHAPE_SCHEMA_OR_SCHEMAS)
        shape = hc_value_type(rule->value) == HC_ARRAY ? HC_SHAPE_SCHEMAS : HC_SHAPE_SCHEMA;
    if (wanted) {
        hc_compiler_report(compiler, path, rule->keyword->name, "must be %s", wanted);
        rule->unchecked = true;
    } else if (shape == HC_SHAPE_TYPES) {
        rule->types = hc_types_named(rule->value);
        if (hc_value_bool(hc_value_get(node->source, "nullable")))
            rule->types |= HC_IS_NULL;
    } else if (shape > HC_SHAPE_SCHEMA) {
        compile_members(compiler, node, rule, path);
    } else if (shape >= HC_SHAPE_PATTERN && make_parts(compiler, rule, 1)) {
        if (shape == HC_SHAPE_PATTERN)
            compile_pattern(compiler, rule, 0, path);
        else if (shape == HC_SHAPE_SCHEMA)
            rule->parts[0].node = hc_compile_node(compiler, rule->value, node, path);
    }
}

static void report_unknown(hc_compiler *compiler, const hc_value_path *path)
{
    hc_buffer hint = {0};
    hc_keyword_suggest(path->key, path->key_size, &hint);
    hc_compiler_report(compiler, path, path->key,
                       "is not a keyword that can be checked%s; correct it, remove it, or begin "
                       "it with \"x-\" if it is only a note",
                       hc_buffer_text(&hint));
    hc_buffer_free(&hint);
}

static hc_rule *insert_rule(hc_schema_node *node, const hc_keyword *keyword, const hc_value *value)
{
    size_t place = node->rule_count++;
    for (; place > 0 && node->rules[place - 1].keyword > keyword; place--)
        node->rules[place] = node->rules[place - 1];
    node->rules[place] = (hc_rule){.keyword = keyword, .value = value};
    node->tracks |= (keyword->flags & HC_RULE_TRACKS) != 0;
    return &node->rules[place];
}

static void compile_keywords(hc_compiler *compiler, hc_schema_node *node, const hc_value_path *path)
{
    bool reference_only = node->draft_07 && hc_value_get(node->source, "$ref");
    for (size_t i = 0; i < hc_value_count(node->source) && compiler->status == HC_OK; i++) {
        hc_value_path step = {.parent = path};
        step.key = hc_value_key_at(node->source, i, &step.key_size);
        const hc_keyword *keyword = hc_keyword_find(step.key, step.key_size);
        if (!keyword) {
            if (!hc_keyword_is_annotation(step.key, step.key_size))
                report_unknown(compiler, &step);
        } else if (reference_only && keyword->check && keyword->shape != HC_SHAPE_REFERENCE) {
            if (compiler->warnings++ == 0)
                hc_log(HC_LOG_WARNING, "tool \"%s\": draft-07 ignores \"%s\" beside \"$ref\"",
                       compiler->tool, keyword->name);
        } else {
            compile_rule(compiler, node, insert_rule(node, keyword, hc_value_at(node->source, i)),
                         &step);
        }
    }
}

static hc_schema_node *add_node(hc_schema *schema, size_t rule_room)
{
    if (schema->count == schema->capacity) {
        size_t capacity = 2 * schema->capacity + 16;
        hc_schema_node **nodes = reallocarray(schema->nodes, capacity, sizeof(hc_schema_node *));
        if (!nodes)
            return NULL;
        schema->nodes = nodes;
        schema->capacity = capacity;
    }
    hc_schema_node *node = calloc(1, sizeof *node + rule_room * sizeof(hc_rule));
    if (node)
        schema->nodes[schema->count++] = node;
    return node;
}

hc_schema_node *hc_compile_node(hc_compiler *compiler, const hc_value *source,
                                const hc_schema_node *parent, const hc_value_path *path)
{
    hc_schema_node *node =
        hc_compiler_need(compiler, add_node(compiler->schema, hc_value_count(source)));
    if (!node)
        return NULL;
    node->source = source;
    node->resource = parent ? parent->resource : node;
    node->draft_07 = parent && parent->draft_07;
    const hc_value *fallback = hc_value_get(source, "default");
    node->excuses_null = compiler->lenient && fallback && hc_value_type(fallback) == HC_NULL;
    const char *wanted = compiler->depth < MAX_NESTING ? hc_shape_fault(HC_SHAPE_SCHEMA, source)
                                                       : "nested less deeply";
    if (wanted) {
        hc_compiler_report(compiler, path, path && path->key ? path->key : "schema", "must be %s",
                           wanted);
    } else {
        compiler->depth++;
        hc_link_identify(compiler, node, path);
        compile_keywords(compiler, node, path);
        compiler->depth--;
    }
    return compiler->status == HC_OK ? node : NULL;
}

hc_status hc_schema_compile(const hc_value *source, const char *tool, bool lenient,
                            hc_schema **schema, hc_error **error)
{
    *schema = calloc(1, sizeof **schema);
    if (!*schema)
        return hc_fail_memory(error);
    hc_compiler compiler = {.schema = *schema, .tool = tool, .lenient = lenient, .error = error};
    if (hc_compile_node(&compiler, source, NULL, NULL))
        hc_link_references(&compiler);
    hc_value_free(compiler.resources);
    hc_value_free(compiler.addresses);
    if (compiler.status != HC_OK) {
        hc_schema_free(*schema);
        *schema = NULL;
    }
    return compiler.status;
}

static void free_node(hc_schema_node *node)
{
    for (size_t i = 0; i < node->rule_count; i++) {
        for (size_t j = 0; j < node->rules[i].part_count; j++)
            hc_pattern_free(node->rules[i].parts[j].pattern);
        free(node->rules[i].parts);
    }
    hc_value_free(node->anchors);
    free(node->uri);
    free(node);
}

void hc_schema_free(hc_schema *schema)
{
    if (!schema)
        return;
    for (size_t i = 0; i < schema->count; i++)
        free_node(schema->nodes[i]);
    free((void *)schema->nodes);
    free(schema);
}
