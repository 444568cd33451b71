/* The two sides of the port. Each returns an exit code. */
#ifndef HC_SANDBOX_AGENT_VM_SIDES_H
#define HC_SANDBOX_AGENT_VM_SIDES_H

int run_outside(char **qemu_argv);
int run_inside(int port, int first_process);

/* Makes the machine fit to run the guest. These return a descriptor; or -1, having said why. */
int boot_and_open_port(void);
int start_first_process(void);

#endif
