/* The program on both sides of a virtual machine's port. Together they carry init_protocol.h to the
 * same first process, in the same bubblewrap, that the bwrap sandbox has:
 *
 *   host - [bubblewrap: vm outside - QEMU: [/init - [bubblewrap: first process - guest]]]
 *
 *   vm outside QEMU ARGUMENT...   process 1 of the sandbox around QEMU
 *   /init                         process 1 of the machine
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <termios.h>
#include <unistd.h>

#include "sandbox/agent/vm/sides.h"

static int run_machine(void)
{
    int port = boot_and_open_port();
    int control = port >= 0 ? start_first_process() : -1;
    signal(SIGPIPE, SIG_IGN);
    if (control >= 0)
        run_inside(port, control);
    /* The console has the reason. QEMU exits in place of a restart. */
    tcdrain(STDERR_FILENO);
    return reboot(RB_AUTOBOOT);
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "outside") == 0)
        return run_outside(argv + 2);
    if (getpid() == 1 && argc > 0 && strcmp(argv[0], "/init") == 0)
        return run_machine();
    return EXIT_FAILURE;
}
