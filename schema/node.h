/* A compiled schema: a node for each subschema, and a rule for each keyword that has an effect. */
#ifndef HC_SCHEMA_NODE_H
#define HC_SCHEMA_NODE_H

#include "base/value_path.h"
#include "schema/pattern.h"
#include "schema/schema.h"

enum { HC_SCHEMA_MAX_DEPTH = 2000 };

typedef struct hc_schema_node hc_schema_node;
typedef struct hc_rule hc_rule;
typedef struct hc_visit hc_visit;

/* What a keyword's own value must be. From PATTERN to SCHEMA a rule has one part; after that, one
 * for each member. */
typedef enum hc_shape {
    HC_SHAPE_ANY,
    HC_SHAPE_BOOL,
    HC_SHAPE_STRING,
    HC_SHAPE_NUMBER,
    HC_SHAPE_POSITIVE,
    HC_SHAPE_COUNT,
    HC_SHAPE_ARRAY,
    HC_SHAPE_TYPES,
    HC_SHAPE_NAMES,
    HC_SHAPE_PATTERN,
    HC_SHAPE_REFERENCE,
    HC_SHAPE_SCHEMA,
    HC_SHAPE_SCHEMAS,
    HC_SHAPE_SCHEMA_OR_SCHEMAS,
    HC_SHAPE_SCHEMA_MAP,
    HC_SHAPE_PATTERN_MAP,
    HC_SHAPE_DEPENDENCIES
} hc_shape;

/* Sets of types. A whole number is both an integer and a number. */
enum {
    HC_IS_NULL = 1,
    HC_IS_BOOLEAN = 2,
    HC_IS_INTEGER = 4,
    HC_IS_NUMBER = 8,
    HC_IS_STRING = 16,
    HC_IS_ARRAY = 32,
    HC_IS_OBJECT = 64,
    HC_IS_ANY = 127
};

enum {
    HC_RULE_IN_PLACE = 1, /* its subschemas apply to the value itself */
    HC_RULE_INVERTS = 2,  /* a subschema that passes can make it fail */
    HC_RULE_TRACKS = 4,   /* it needs to know what the other rules evaluated */
    HC_RULE_UPPER = 8,    /* these two describe a bound */
    HC_RULE_EXCLUSIVE = 16
};

typedef bool hc_rule_check(const hc_visit *visit, const hc_rule *rule);

typedef struct hc_keyword {
    const char *name;
    hc_shape shape;
    unsigned types; /* of the values that `check` applies to */
    hc_rule_check *check;
    unsigned flags;
} hc_keyword;

typedef struct hc_subschema {
    hc_schema_node *node; /* NULL beside a lone pattern, or for a dependency that lists names */
    hc_pattern *pattern;
} hc_subschema;

struct hc_rule {
    const hc_keyword *keyword;
    const hc_value *value;
    hc_subschema *parts; /* in the order of `value` */
    size_t part_count;
    unsigned types;             /* that "type" allows */
    const char *dynamic_anchor; /* of a $dynamicRef whose target may be overridden */
    bool unchecked;             /* left out by a lenient compilation */
};

struct hc_schema_node {
    const hc_value *source;
    hc_schema_node *resource; /* the nearest node with an $id, or the root */
    char *uri;                /* these two are a resource's */
    hc_value *anchors;        /* name: index of a node */
    bool draft_07;
    bool tracks;
    bool excuses_null; /* its default is null, and the compilation was lenient */
    enum { HC_NODE_UNVISITED, HC_NODE_OPEN, HC_NODE_CLOSED } cycle_search;
    size_t rule_count;
    hc_rule rules[]; /* in the order of the keyword table */
};

struct hc_schema {
    hc_schema_node **nodes; /* the root is first */
    size_t count;
    size_t capacity;
};

/* ---- keywords.c ---- */

const hc_keyword *hc_keyword_find(const char *name, size_t size);
bool hc_keyword_is_annotation(const char *name, size_t size);
void hc_keyword_suggest(const char *name, size_t size, hc_buffer *out);
/* NULL if `value` has the shape, else what it must be. Subschemas are not looked into. */
const char *hc_shape_fault(hc_shape shape, const hc_value *value);
/* The set that the value of "type" names; 0 if it is malformed. */
unsigned hc_types_named(const hc_value *value);
void hc_types_append(hc_buffer *out, unsigned types);
unsigned hc_types_of(const hc_value *value);
const hc_rule *hc_rule_find(const hc_schema_node *node, const char *keyword);

#endif
