"""The default sandbox refuses dangerous system calls, and ordinary programs do not notice."""

import platform
import textwrap

import pytest

# Each call has empty or invalid arguments, so it would do nothing if it got through.
CALLER = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <linux/netlink.h>

#define UPPER (1L << 32)

static long call(long number, long a, long b, long c)
{
    return syscall(number, a, b, c, 0L, 0L, 0L) < 0 ? -errno : 0;
}

#ifdef __x86_64__
static void report_no_i386(int number)
{
    puts("unsupported");
    exit(0);
}

static long call_as_i386(int number)
{
    signal(SIGSEGV, report_no_i386);
    __asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11", "memory");
    return number;
}
#endif

static void show(long result)
{
    puts(result < 0 ? strerrorname_np(-result) : "allowed");
}

int main(void)
{
    CALLS
}
"""


def outcomes(host, expressions):
    source = CALLER.replace("CALLS", "".join(f"show({each});" for each in expressions))
    code = f"""
        import subprocess
        subprocess.run(["gcc", "-xc", "-", "-o", "caller"], input={source!r}.encode(), check=True)
        subprocess.run("./caller", check=True)
    """
    return dict(zip(expressions, host.output(code).split(), strict=True))


def test_each_refusal_is_an_error_that_lets_a_program_fall_back(host):
    absent = """add_key keyctl request_key io_uring_setup io_uring_enter io_uring_register clone3
        fsopen fsconfig fsmount fspick move_mount open_tree mount_setattr open_tree+39"""
    privileged = """bpf perf_event_open mount umount2 pivot_root setns open_by_handle_at
        init_module finit_module delete_module kexec_load syslog"""
    exotic = "AF_PACKET AF_ALG AF_VSOCK AF_KEY AF_AX25 AF_TIPC AF_RDS AF_XDP UPPER|AF_KEY"
    expected = {
        **{f"call(SYS_{name}, -1, 0, 0)": "ENOSYS" for name in absent.split()},
        **{f"call(SYS_{name}, -1, 0, 0)": "EPERM" for name in privileged.split()},
        **{f"call(SYS_socket, {name}, SOCK_RAW, 0)": "EAFNOSUPPORT" for name in exotic.split()},
        "call(SYS_userfaultfd, -1, 0, 0)": "EPERM",
        "call(SYS_unshare, CLONE_NEWUSER, 0, 0)": "EPERM",
        "call(SYS_clone, CLONE_NEWUSER | CLONE_FS, 0, 0)": "EPERM",
        "call(SYS_ioctl, -1, TIOCSTI, 0)": "EPERM",
        "call(SYS_ioctl, -1, UPPER | TIOCSTI, 0)": "EPERM",
        "call(SYS_ioctl, -1, TIOCLINUX, 0)": "EPERM",
        "call(SYS_ioctl, -1, UPPER | TIOCLINUX, 0)": "EPERM",
        "call(SYS_socket, AF_NETLINK, SOCK_RAW, NETLINK_GENERIC)": "EPROTONOSUPPORT",
        "call(SYS_socket, UPPER | AF_NETLINK, SOCK_RAW, NETLINK_GENERIC)": "EAFNOSUPPORT",
        "call(SYS_socketpair, AF_INET, SOCK_STREAM, 0)": "EAFNOSUPPORT",
        # Their harmless neighbours reach the kernel.
        "call(SYS_ioctl, -1, TIOCGWINSZ, 0)": "EBADF",
        "call(SYS_unshare, CLONE_FILES, 0, 0)": "allowed",
        "call(SYS_socket, AF_UNIX, SOCK_STREAM, 0)": "allowed",
        "call(SYS_socket, AF_INET, SOCK_STREAM, 0)": "allowed",
        "call(SYS_socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)": "allowed",
    }
    assert outcomes(host, list(expected)) == expected


@pytest.mark.skipif(platform.machine() != "x86_64", reason="tries the other ABIs of x86-64")
def test_foreign_abis_get_no_call(host):
    getpid = ["call(__X32_SYSCALL_BIT | SYS_getpid, 0, 0, 0)", "call_as_i386(20)"]
    as_x32, as_i386 = outcomes(host, getpid).values()
    assert as_x32 == "ENOSYS"
    if as_i386 == "unsupported":
        pytest.skip("this kernel has no i386 ABI")
    assert as_i386 == "ENOSYS"


def test_python_keeps_its_processes_threads_sockets_and_terminals(host):
    code = """
        import asyncio, multiprocessing, os, socket, threading
        import numpy

        print(numpy.linalg.solve(2 * numpy.eye(200), numpy.ones(200)).sum())
        for method in multiprocessing.get_all_start_methods():
            with multiprocessing.get_context(method).Pool(1) as pool:
                print(method, pool.map(abs, [-1, -2]))

        async def talk():
            server = await asyncio.start_server(lambda _, out: out.write(b"tcp\\n"), "127.0.0.1")
            port = server.sockets[0].getsockname()[1]
            reader, _ = await asyncio.open_connection("localhost", port)
            child = await asyncio.create_subprocess_exec("true")
            print((await reader.readline()).decode().strip(), await child.wait(),
                  await asyncio.to_thread(abs, -3))

        asyncio.run(talk())
        print(socket.if_nameindex()[0][1], os.isatty(os.openpty()[1]))
    """
    # multiprocessing imports the main module again in each child that it spawns.
    guarded = 'if __name__ == "__main__":' + textwrap.indent(textwrap.dedent(code), "    ")
    assert host.output(guarded).splitlines() == [
        "100.0",
        "fork [1, 2]",
        "spawn [1, 2]",
        "forkserver [1, 2]",
        "tcp 0 3",
        "lo True",
    ]


def test_node_keeps_its_workers_children_and_files(host):
    program = """
        import { execFileSync, fork } from "node:child_process";
        import { once } from "node:events";
        import { writeFile } from "node:fs/promises";
        import { networkInterfaces } from "node:os";
        import { Worker } from "node:worker_threads";

        await writeFile("worker.cjs", "require('worker_threads').parentPort.postMessage('worker')");
        console.log(...await once(new Worker("./worker.cjs"), "message"));
        await writeFile("child.cjs", "process.send('child')");
        console.log((await once(fork("child.cjs"), "message"))[0]);
        console.log(execFileSync("echo", ["-n", "echo"]).toString());
        console.log(...Object.keys(networkInterfaces()));
    """
    done = host.invoke("run", host.write("guest.mjs", program))
    assert (done.returncode, done.stdout) == (0, b"worker\nchild\necho\nlo\n"), done.stderr
