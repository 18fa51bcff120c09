"""These kernels take i386 calls, which the machine that runs the tests may not."""

from harness import REPOSITORY
from machine import tool


def test_i386_calls_are_no_way_round_a_filter(machine):
    tool("cc", "-static", "-D_GNU_SOURCE", REPOSITORY / "tests/e2e/helpers/attempt.c",
         "-o", machine.root / "bin/attempt", "-lseccomp")
    machine.write("/both.json", """
        {"defaultAction": "SCMP_ACT_ALLOW", "architectures": ["SCMP_ARCH_X86"],
         "syscalls": [{"names": ["getppid"], "action": "SCMP_ACT_ERRNO"}]}
    """)
    assert machine.run("""
        defaults: {ready: exit}
        children:
          - {name: open, command: "attempt x86:getppid"}
          - {name: both, command: "attempt x86:getppid", seccomp: {profile: /both.json}}
          - {name: deny, command: "attempt x86:getppid", seccomp: {deny: [getppid]}}
    """) == 128 + 31  # SIGSYS
    assert "open | x86:getppid=ok" in machine.console
    assert "both | x86:getppid=EPERM" in machine.console
