/* The main function of a driver whose tools are C functions. */
#ifndef HC_TESTS_C_HOST_H
#define HC_TESTS_C_HOST_H

#include <hostcall/registry.h>

typedef struct c_tool {
    const char *name;
    hc_tool_fn body;
} c_tool;

/* Returns its arguments. */
void c_tool_copy(hc_call *call, void *user);

/* Takes the command line `DRIVER CHANNEL CODE`, runs the code in the default sandbox with ample
 * limits, prints its output and returns its exit code. `tools` ends with a NULL name. */
int c_host_main(int argc, char **argv, const c_tool *tools);

#endif
