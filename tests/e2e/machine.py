"""How tests and benchmarks open the qemu sandbox.

They use emulation and never open /dev/kvm, unless a person sets HOSTCALL_TEST_ACCEL=kvm.
"""

import os
from pathlib import Path

UNPACKED = Path(__file__).resolve().parents[2] / "build-kernel"
ACCEL = os.environ.get("HOSTCALL_TEST_ACCEL", "tcg")
ISOLATION = {"tcg": "container", "kvm": "microvm"}[ACCEL]


def kernel():
    found = sorted(UNPACKED.glob("boot/vmlinuz-*"))
    assert found, f"{UNPACKED} has no kernel: run scripts/test, which fetches one"
    return found[-1]


def settings(**more):
    return {"accel": ACCEL, "kernel": str(kernel()), **more}


def flags(**more):
    pairs = (
        ("--sandbox-opt", f"{key}={value}") for key, value in settings(**more).items() if value
    )
    return ["--sandbox", "qemu", *(word for pair in pairs for word in pair)]
