/* The members that a JSON Schema gives an object, and the items that it gives an array. */
#ifndef HC_SHIM_FIELDS_H
#define HC_SHIM_FIELDS_H

#include <hostcall/value.h>

typedef struct hc_field {
    const char *name; /* may hold NUL */
    size_t size;
    const hc_value *schema; /* NULL if no one schema describes it */
    bool certain;           /* its schema holds in every alternative */
    bool required;
} hc_field;

/* Borrows from the schema. */
typedef struct hc_fields {
    hc_field *items;
    size_t count;
    bool open; /* the schema means to take other members too */
    bool failed;
} hc_fields;

/* Gathers through $ref and allOf, and as optional fields through the other applicators. */
hc_fields hc_fields_of(const hc_value *root, const hc_value *schema);
void hc_fields_free(hc_fields *fields);

typedef struct hc_items {
    const hc_value *leading; /* an array of schemas for a tuple, else NULL */
    const hc_value *rest;    /* the schema of all other items, or NULL */
} hc_items;

/* Reads a tuple in the spelling of either draft 7 or 2020-12. */
hc_items hc_items_of(const hc_value *schema);

/* What the $ref of `schema` names by a JSON Pointer into `root`, else NULL. */
const hc_value *hc_follow_ref(const hc_value *root, const hc_value *schema);

/* The Python shim knows these numbers. */
enum { HC_KIND_OBJECT = 1, HC_KIND_STRING = 2, HC_KIND_NUMBER = 4, HC_KIND_OTHER = 8 };
/* The kinds of value that `schema` may accept: all four if it does not say. */
unsigned hc_schema_kinds(const hc_value *root, const hc_value *schema);

#endif
