/* Parses JSON text into a value. json.h says why the parser is our own. */
#include <math.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/json.h"
#include "base/json_scalar.h"
#include "base/utf8.h"
#include "base/value_node.h"
#include "base/value_path.h"

enum { FIRST_STACK_CAPACITY = 32, MAX_COPIED_CHILDREN = 4096 };

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

typedef struct reader {
    const char *start;
    const char *at;
    const char *end;
    unsigned depth;
    unsigned max_nesting;
    bool lossy;
    const hc_value_path *path;
    /* The children of all open containers, which get an exact block when they close. */
    hc_value *stack;
    size_t stack_size;
    size_t stack_capacity;
    hc_buffer unescaped;
    hc_error **error;
} reader;

static hc_status fail_here(reader *in, hc_status status, const char *problem)
{
    size_t line = 1;
    size_t column = 1;
    for (const char *at = in->start; at < in->at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
    }
    return hc_fail_at_path(in->error, status, in->path, "line %zu, column %zu: %s", line, column,
                           problem);
}

static hc_status refuse(reader *in, const char *problem)
{
    return fail_here(in, HC_ERR_INVALID, problem);
}

static hc_status refuse_unexpected(reader *in, const char *expected)
{
    hc_buffer problem = {0};
    hc_buffer_printf(&problem, "expected %s but found ", expected);
    if (in->at == in->end) {
        hc_buffer_puts(&problem, "the end of the text");
    } else {
        hc_buffer_putc(&problem, '\'');
        int32_t character;
        size_t width = hc_utf8_decode(in->at, (size_t)(in->end - in->at), &character);
        hc_buffer_append_printable(&problem, in->at, width, width);
        hc_buffer_putc(&problem, '\'');
    }
    hc_status status = problem.failed ? hc_fail_memory(in->error) : refuse(in, problem.data);
    hc_buffer_free(&problem);
    return status;
}

static hc_status refuse_nesting(reader *in)
{
    char *problem = hc_format(HC_JSON_TOO_DEEP, in->max_nesting);
    hc_status status = problem ? fail_here(in, HC_ERR_LIMIT, problem) : hc_fail_memory(in->error);
    free(problem);
    return status;
}

/* NUL at the end, which is no more valid there than the end is. */
static inline char peek(const reader *in)
{
    return (char)(in->at < in->end ? *in->at : '\0');
}

static inline bool take(reader *in, char byte)
{
    bool found = peek(in) == byte;
    in->at += found;
    return found;
}

static bool take_word(reader *in, const char *word)
{
    size_t size = strlen(word);
    bool found = (size_t)(in->end - in->at) >= size && memcmp(in->at, word, size) == 0;
    in->at += found ? size : 0;
    return found;
}

static inline void skip_space(reader *in)
{
    for (char byte; (byte = peek(in)) == ' ' || byte == '\n' || byte == '\t' || byte == '\r';)
        in->at++;
}

static inline size_t skip_digits(reader *in)
{
    const char *first = in->at;
    while (peek(in) >= '0' && peek(in) <= '9')
        in->at++;
    return (size_t)(in->at - first);
}

static hc_status read_float(reader *in, const char *first, hc_value *node)
{
    if (take(in, '.') && skip_digits(in) == 0)
        return refuse_unexpected(in, "a digit");
    if (take(in, 'e') || take(in, 'E')) {
        in->at += peek(in) == '+' || peek(in) == '-';
        if (skip_digits(in) == 0)
            return refuse_unexpected(in, "a digit");
    }
    double number = hc_json_parse_float(first, (size_t)(in->at - first));
    if (!isfinite(number)) {
        in->at = first;
        return refuse(in, "a number too large for a finite float");
    }
    node->type = HC_FLOAT;
    node->real = number;
    return HC_OK;
}

static hc_status read_number(reader *in, hc_value *node)
{
    const char *first = in->at;
    bool negative = take(in, '-');
    size_t digits = take(in, '0') ? 1 : skip_digits(in);
    if (digits == 0) {
        bool not_finite = take_word(in, "NaN") || take_word(in, "Infinity");
        if (!not_finite)
            return refuse_unexpected(in, negative ? "a digit" : "a value");
        in->at = first;
        return refuse(in, HC_JSON_NOT_FINITE);
    }
    if (peek(in) == '.' || peek(in) == 'e' || peek(in) == 'E')
        return read_float(in, first, node);
    if (digits > HC_MAX_INT_DIGITS) {
        in->at = first;
        return refuse(in, HC_JSON_TOO_MANY_DIGITS);
    }
    bool made = hc_node_init_integer(node, first, (size_t)(in->at - first));
    return made ? HC_OK : hc_fail_memory(in->error);
}

/* The UTF-16 unit of a \uXXXX escape, or -1. */
static int32_t take_unit(reader *in)
{
    if (!take_word(in, "\\u"))
        return -1;
    int32_t unit = 0;
    for (int i = 0; i < 4; i++, in->at++) {
        char digit = peek(in);
        int letter = digit | 0x20;
        if (digit >= '0' && digit <= '9')
            unit = unit * 16 + (digit - '0');
        else if (letter >= 'a' && letter <= 'f')
            unit = unit * 16 + (letter - 'a' + 10);
        else
            return -1;
    }
    return unit;
}

static hc_status read_unicode_escape(reader *in)
{
    const char *first = in->at;
    int32_t character = take_unit(in);
    if (character < 0)
        return refuse_unexpected(in, "four hexadecimal digits after \\u");
    if (character >= 0xd800 && character <= 0xdfff) {
        const char *second = in->at;
        int32_t low = character < 0xdc00 ? take_unit(in) : -1;
        if (low >= 0xdc00 && low <= 0xdfff) {
            character = 0x10000 + ((character - 0xd800) << 10) + (low - 0xdc00);
        } else if (in->lossy) {
            in->at = second;
            character = 0xfffd;
        } else {
            in->at = first;
            return refuse(in, "a lone surrogate");
        }
    }
    utf8proc_uint8_t bytes[4];
    hc_buffer_append(&in->unescaped, bytes, (size_t)utf8proc_encode_char(character, bytes));
    return HC_OK;
}

/* Some writers do not escape a surrogate, but encode it as if it were a character. */
static bool is_at_raw_surrogate(const reader *in)
{
    const unsigned char *at = (const unsigned char *)in->at;
    return in->end - in->at >= 3 && at[0] == 0xed && (at[1] & 0xe0) == 0xa0 &&
           (at[2] & 0xc0) == 0x80;
}

static hc_status read_escape(reader *in)
{
    static const char letters[] = HC_JSON_ESCAPE_LETTERS;
    if (is_at_raw_surrogate(in)) {
        in->at += 3;
        hc_buffer_puts(&in->unescaped, REPLACEMENT_CHARACTER);
        return HC_OK;
    }
    if (in->end - in->at > 1 && in->at[1] == 'u')
        return read_unicode_escape(in);
    in->at++;
    const char *letter = memchr(letters, peek(in), sizeof letters - 1);
    if (!letter)
        return refuse_unexpected(in, "one of \"\\/bfnrtu after a backslash");
    in->at++;
    hc_buffer_putc(&in->unescaped, HC_JSON_ESCAPED_BYTES[letter - letters]);
    return HC_OK;
}

/* Stops at a quote, or at something for read_escape. */
static hc_status skip_literal_text(reader *in)
{
    for (;;) {
        in->at = hc_json_skip_plain(in->at, in->end);
        if (in->at == in->end)
            return refuse_unexpected(in, "a closing quote");
        if (*in->at == '"' || *in->at == '\\')
            return HC_OK;
        int32_t character;
        size_t width = hc_utf8_decode(in->at, (size_t)(in->end - in->at), &character);
        if (character == HC_UTF8_BAD)
            return in->lossy && is_at_raw_surrogate(in) ? HC_OK : refuse(in, HC_JSON_NOT_UTF8);
        if (character < ' ')
            return refuse(in, "an unescaped control character in a string");
        in->at += width;
    }
}

static hc_status read_string(reader *in, hc_value *node)
{
    const char *text = ++in->at;
    hc_status status = skip_literal_text(in);
    size_t size = (size_t)(in->at - text);
    if (status == HC_OK && *in->at != '"') {
        hc_buffer_truncate(&in->unescaped, 0);
        hc_buffer_append(&in->unescaped, text, size);
        while (status == HC_OK && *in->at != '"' && (status = read_escape(in)) == HC_OK) {
            text = in->at;
            status = skip_literal_text(in);
            hc_buffer_append(&in->unescaped, text, (size_t)(in->at - text));
        }
        text = in->unescaped.data;
        size = in->unescaped.size;
    }
    if (status != HC_OK)
        return status;
    in->at++;
    bool made = !in->unescaped.failed && hc_node_init_text(node, HC_STRING, text, size);
    return made ? HC_OK : hc_fail_memory(in->error);
}

/* Takes the node, whatever it returns. */
static inline hc_status push(reader *in, hc_value *node)
{
    if (in->stack_size == in->stack_capacity) {
        size_t capacity = in->stack_size + in->stack_size / 2 + FIRST_STACK_CAPACITY;
        hc_value *stack = reallocarray(in->stack, capacity, sizeof *stack);
        if (!stack) {
            hc_node_clear(node);
            return hc_fail_memory(in->error);
        }
        in->stack = stack;
        in->stack_capacity = capacity;
    }
    in->stack[in->stack_size++] = *node;
    return HC_OK;
}

/* Moves the stack from `base` up into a block of its own. When that is most of a large stack, the
 * rest moves out instead, so that a large array is never in memory twice. */
static hc_value *pop_block(reader *in, size_t base, size_t block_size)
{
    size_t count = in->stack_size - base;
    hc_value *block;
    if (count <= MAX_COPIED_CHILDREN || count < base) {
        if (!(block = malloc(block_size)))
            return NULL;
        memcpy(block, in->stack + base, count * sizeof *block);
    } else {
        hc_value *rest = malloc((base + 1) * sizeof *rest);
        if (!rest || !(block = realloc(in->stack, base * sizeof *block + block_size))) {
            free(rest);
            return NULL;
        }
        memcpy(rest, block, base * sizeof *block);
        memmove(block, block + base, count * sizeof *block);
        in->stack = rest;
        in->stack_capacity = base + 1;
    }
    in->stack_size = base;
    return block;
}

static bool is_lone_item(const hc_value *container)
{
    return container->type == HC_ARRAY && container->size == 1;
}

/* As pop_block, for `[[x]]`. With a block for each level, a chain of such arrays would take 16
 * times its text. Only the outermost value can grow later, so the block never moves. */
static hc_value *pop_lodged(reader *in)
{
    hc_value *block = malloc(2 * sizeof *block);
    if (!block)
        return NULL;
    block[0] = in->stack[--in->stack_size];
    block[1] = *block[0].children;
    free(block[0].children);
    block[0].children = &block[1];
    block[0].lodged = true;
    return block;
}

static bool may_lodge(const reader *in, const hc_value *container)
{
    const hc_value *item = &in->stack[in->stack_size - 1];
    return in->depth > 0 && is_lone_item(container) && is_lone_item(item) &&
           !(is_lone_item(item->children) && item->children->lodged);
}

/* Finds a member again in text that has been read once, which spares keeping every offset. */
static void seek_member(reader *in, const char *opening, size_t member)
{
    size_t depth = 0;
    bool in_string = false;
    for (in->at = opening + 1; member > 0; in->at++) {
        char byte = *in->at;
        if (byte == '\\')
            in->at++;
        else if (byte == '"')
            in_string = !in_string;
        else if (in_string)
            continue;
        else if (byte == '[' || byte == '{')
            depth++;
        else if (byte == ']' || byte == '}')
            depth--;
        else if (byte == ',' && depth == 0)
            member--;
    }
    skip_space(in);
}

/* Moves the members into a new object, in which the last of equal keys wins. */
static hc_status merge_keys(reader *in, hc_value *object)
{
    hc_value merged = hc_node_of(HC_OBJECT);
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < object->size; i++) {
        hc_value *key = &object->children[2 * i];
        hc_value *item = hc_value_new_null();
        if (item) {
            *item = key[1];
            key[1] = hc_node_of(HC_NULL);
        }
        status = hc_value_set_n(&merged, hc_node_text(key), hc_node_text_size(key), item);
    }
    hc_node_clear(object);
    *object = merged;
    if (status == HC_OK)
        return HC_OK;
    hc_node_clear(object);
    return hc_fail_memory(in->error);
}

static hc_status check_keys(reader *in, const char *opening, hc_value *object)
{
    size_t repeat = hc_node_index_keys(object);
    if (repeat == object->size)
        return HC_OK;
    hc_value_path step = {.parent = in->path};
    step.key = hc_value_key_at(object, repeat, &step.key_size);
    if (in->lossy && strstr(step.key, REPLACEMENT_CHARACTER))
        return merge_keys(in, object);
    seek_member(in, opening, repeat);
    in->path = &step;
    hc_status status = refuse(in, "a duplicate key");
    in->path = step.parent;
    hc_node_clear(object);
    return status;
}

static hc_status read_value(reader *in, hc_value *node);

static hc_status read_child(reader *in, const hc_value_path *step, hc_value *node)
{
    in->path = step;
    hc_status status = read_value(in, node);
    in->path = step->parent;
    return status;
}

static hc_status read_item(reader *in, size_t index)
{
    hc_value item;
    hc_status status = read_child(in, &(hc_value_path){.parent = in->path, .index = index}, &item);
    return status == HC_OK ? push(in, &item) : status;
}

static hc_status read_member(reader *in)
{
    skip_space(in);
    if (peek(in) != '"')
        return refuse_unexpected(in, "a key in double quotes");
    hc_value key = hc_node_of(HC_NULL);
    hc_status status = read_string(in, &key);
    if (status != HC_OK || (status = push(in, &key)) != HC_OK)
        return status;
    skip_space(in);
    if (!take(in, ':'))
        return refuse_unexpected(in, "':'");
    hc_value_path step = {in->path, hc_node_text(&key), hc_node_text_size(&key), 0};
    hc_value item;
    status = read_child(in, &step, &item);
    return status == HC_OK ? push(in, &item) : status;
}

static hc_status read_container(reader *in, hc_type type, hc_value *node)
{
    if (in->depth == in->max_nesting)
        return refuse_nesting(in);
    bool is_object = type == HC_OBJECT;
    char closing = is_object ? '}' : ']';
    const char *opening = in->at++;
    hc_value container = hc_node_of(type);
    skip_space(in);
    if (take(in, closing)) {
        *node = container;
        return HC_OK;
    }
    size_t base = in->stack_size;
    in->depth++;
    do {
        if (container.size == HC_NODE_MAX_COUNT)
            return fail_here(in, HC_ERR_LIMIT, "too many items");
        hc_status status = is_object ? read_member(in) : read_item(in, container.size);
        if (status != HC_OK)
            return status;
        container.size++;
        skip_space(in);
    } while (take(in, ','));
    in->depth--;
    if (!take(in, closing))
        return refuse_unexpected(in, is_object ? "',' or '}'" : "',' or ']'");
    container.children = may_lodge(in, &container)
                             ? pop_lodged(in)
                             : pop_block(in, base, hc_node_block_size(&container));
    if (!container.children)
        return hc_fail_memory(in->error);
    *node = container;
    return is_object ? check_keys(in, opening, node) : HC_OK;
}

/* Leaves `node` null when it fails. */
static hc_status read_value(reader *in, hc_value *node)
{
    *node = hc_node_of(HC_NULL);
    skip_space(in);
    switch (peek(in)) {
    case '"':
        return read_string(in, node);
    case '[':
        return read_container(in, HC_ARRAY, node);
    case '{':
        return read_container(in, HC_OBJECT, node);
    case 'n':
        return take_word(in, "null") ? HC_OK : refuse_unexpected(in, "a value");
    case 't':
    case 'f':
        node->truth = take_word(in, "true");
        if (!node->truth && !take_word(in, "false"))
            return refuse_unexpected(in, "a value");
        node->type = HC_BOOL;
        return HC_OK;
    default:
        return read_number(in, node);
    }
}

static hc_status read_document(const char *text, size_t size, unsigned max_nesting, bool lossy,
                               hc_value **value, hc_error **error)
{
    *value = NULL;
    hc_value *root = hc_value_new_null();
    if (!root)
        return hc_fail_memory(error);
    reader in = {.max_nesting = hc_json_nesting_limit(max_nesting), .lossy = lossy, .error = error};
    in.start = in.at = text ? text : "";
    in.end = in.start + (text ? size : 0);
    hc_status status = read_value(&in, root);
    skip_space(&in);
    if (status == HC_OK && in.at != in.end)
        status = refuse_unexpected(&in, "nothing after the value");
    while (in.stack_size > 0)
        hc_node_clear(&in.stack[--in.stack_size]);
    free(in.stack);
    hc_buffer_free(&in.unescaped);
    if (status == HC_OK)
        *value = root;
    else
        hc_value_free(root);
    return status;
}

hc_status hc_json_read(const char *text, size_t size, unsigned max_nesting, hc_value **value,
                       hc_error **error)
{
    return read_document(text, size, max_nesting, false, value, error);
}

hc_status hc_json_read_lossy(const char *text, size_t size, unsigned max_nesting, hc_value **value,
                             hc_error **error)
{
    return read_document(text, size, max_nesting, true, value, error);
}

hc_status hc_value_from_json(const char *json, size_t size, hc_value **value, hc_error **error)
{
    return hc_json_read(json, size, HC_MAX_NESTING, value, error);
}
