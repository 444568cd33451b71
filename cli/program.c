#include "program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report.h"

enum { FIRST_CAPACITY = 64 << 10, MAX_PROGRAM_MIB = 64 };

static hc_status cannot_read(const char *name, hc_error **error)
{
    return hc_fail(error, errno == ENOENT ? HC_ERR_NOT_FOUND : HC_ERR_SYSTEM,
                   "cannot read the program %s: %s; name a readable file, or - for stdin", name,
                   strerror(errno));
}

static hc_status read_to_end(FILE *file, const char *name, cli_program *program, hc_error **error)
{
    for (size_t capacity = FIRST_CAPACITY; capacity <= MAX_PROGRAM_MIB << 20; capacity *= 2) {
        char *grown = realloc(program->code, capacity);
        if (!grown)
            return fail_memory(error);
        program->code = grown;
        program->size += fread(grown + program->size, 1, capacity - program->size, file);
        if (ferror(file))
            return cannot_read(name, error);
        if (feof(file))
            return HC_OK;
    }
    return hc_fail(error, HC_ERR_INVALID,
                   "the program %s is %d MiB or more; let it fetch its data through a tool", name,
                   MAX_PROGRAM_MIB);
}

static hc_status no_program(hc_error **error)
{
    return hc_fail(error, HC_ERR_INVALID, "no program given; name a file, or - for stdin");
}

hc_status program_read(const char *path, cli_program *program, hc_error **error)
{
    if (!path && isatty(STDIN_FILENO))
        return no_program(error);
    if (!path || strcmp(path, "-") == 0) {
        hc_status status = read_to_end(stdin, "on stdin", program, error);
        return status == HC_OK && !path && program->size == 0 ? no_program(error) : status;
    }
    FILE *file = fopen(path, "re");
    if (!file)
        return cannot_read(path, error);
    hc_status status = read_to_end(file, path, program, error);
    fclose(file);
    return status;
}
