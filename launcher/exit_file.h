/* The files in which the launcher leaves a program's exit code, as one line. */
#ifndef HC_LAUNCHER_EXIT_FILE_H
#define HC_LAUNCHER_EXIT_FILE_H

#include "base/buffer.h"

enum { HC_EXIT_FILE_BYTES = 16 };

/* False while the line is not whole, and if it is no number. */
bool hc_exit_file_parse(const hc_buffer *content, int *code);

#endif
