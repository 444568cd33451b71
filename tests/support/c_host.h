/* The main function of a driver whose tools are C functions. */
#ifndef HC_TESTS_C_HOST_H
#define HC_TESTS_C_HOST_H

#include <hostcall/registry.h>
#include <hostcall/run.h>

typedef struct c_tool {
    const char *name;
    hc_tool_fn body;
} c_tool;

/* Returns its arguments. */
void c_tool_copy(hc_call *call, void *user);

/* Takes the command line `DRIVER CHANNEL CODE`, runs the code in the default sandbox with ample
 * limits, prints its output and returns its exit code. `tools` ends with a NULL name. */
int c_host_main(int argc, char **argv, const c_tool *tools);

/* The same in the sandbox that `prepare` opens. It may also add to the options. */
typedef hc_status (*c_host_prepare)(hc_run_options *options, hc_sandbox **sandbox,
                                    hc_error **error);
int c_host_main_with(int argc, char **argv, const c_tool *tools, c_host_prepare prepare);

#endif
