/* The files that a run starts with, held in memory. */
#ifndef HC_RUN_INPUTS_H
#define HC_RUN_INPUTS_H

#include <hostcall/sandbox.h>

#include "sandbox/files/names.h"

typedef enum hc_input_kind {
    HC_INPUT_FILE,
    HC_INPUT_EXECUTABLE,
    HC_INPUT_EMPTY_FOLDER
} hc_input_kind;

typedef struct hc_input {
    char *name;
    char *bytes;
    size_t size;
    hc_input_kind kind;
} hc_input;

/* Start from {0}. */
typedef struct hc_inputs {
    hc_input *items;
    size_t count;
    size_t capacity;
    size_t total_size;
    hc_name_tree names;
} hc_inputs;

void hc_inputs_clear(hc_inputs *inputs);

/* Writes them under `directory`, which must be fresh and out of any running program's reach. */
hc_status hc_inputs_upload(const hc_inputs *inputs, hc_sandbox *sandbox, const char *directory,
                           hc_bound bound, hc_error **error);

#endif
