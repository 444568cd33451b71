/* JSON Schemas as types. What a type cannot say is left wider, for the host to check. */
#ifndef HC_SHIM_TYPES_H
#define HC_SHIM_TYPES_H

#include "base/buffer.h"
#include "shim/fields.h"

typedef enum hc_notation {
    HC_NOTATION_PYI,
    HC_NOTATION_PYTHON_BRIEF, /* for readers: objects are written in place */
    HC_NOTATION_TYPESCRIPT,
    HC_NOTATION_JSON_BRIEF /* TypeScript without bigint */
} hc_notation;

enum { HC_MAX_NAMED_TYPES = 256 };

typedef struct hc_named_type {
    const hc_value *schema;
    bool is_array;
    size_t name; /* an index into `names` */
} hc_named_type;

/* How identical types come to share a name. A type's shape is its text with all that it names. */
typedef enum hc_sharing {
    HC_SHARING_NONE,
    HC_SHARING_SURVEY, /* a first pass, which only finds the shapes that repeat */
    HC_SHARING_BY_SHAPE
} hc_sharing;

/* Start from a notation and a prefix, and end with hc_types_free. */
typedef struct hc_types {
    hc_notation notation;
    const char *prefix;     /* goes before the names of types, where tools would hide them */
    hc_buffer declarations; /* a line for each type that needed a name */
    hc_sharing sharing;
    unsigned max_depth; /* if not 0, deeper types are Any and long enums are cut short */

    hc_value *names;  /* every name so far */
    hc_value *shapes; /* maps a shape to its name, or until it has one to whether it repeats */
    bool is_widened;  /* a limit has made some type Any */

    const hc_value *root;
    bool is_input;
    unsigned visits;
    unsigned depth;
    const char *ref; /* the last $ref on the way here */
    hc_named_type named[HC_MAX_NAMED_TYPES];
    size_t named_count;
} hc_types;

void hc_types_free(hc_types *types);
bool hc_types_are_python(const hc_types *types);
/* The document in which the schemas that follow lie. */
void hc_types_begin(hc_types *types, const hc_value *root, bool is_input);
void hc_types_write(hc_types *types, const hc_value *schema, hc_buffer *out);
/* The fields in braces. */
void hc_types_write_fields(hc_types *types, const hc_fields *fields, hc_buffer *out);
/* Appends `text` with the prefix in place of each `$`. */
void hc_types_put(const hc_types *types, hc_buffer *out, const char *text);

#endif
