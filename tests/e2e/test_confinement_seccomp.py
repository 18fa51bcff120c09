"""Seccomp filters, each tried from inside the worker.

Every call has arguments with which it does nothing, should a filter let it through.
"""

import platform
import re
import signal
import subprocess

import pytest

from confined import PODMAN_PROFILE, job, output_of

RING = "io_uring_setup"
NEW_USER_NAMESPACE = "unshare,0x10000000"
# Newer than any libseccomp that this project is built with, and than any kernel.
FUTURE = "511"
TO_RUN_A_PROGRAM = """access arch_prctl brk close faccessat fstat getrandom mmap mprotect munmap
    newfstatat openat pread64 prlimit64 read rseq set_robust_list set_tid_address write""".split()
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="tries x86's other ABIs")


def expect(bonsai, outcomes, **keys):
    lines = output_of(bonsai, ["attempt", *outcomes], **keys).splitlines()
    assert dict(line.split("=") for line in lines) == outcomes


def profile(bonsai, default, *rules, **more):
    content = {"defaultAction": f"SCMP_ACT_{default}", "syscalls": rules, **more}
    return {"profile": bonsai.write("profile.json", content)}


def rule(action, *names, **more):
    return {"names": names, "action": f"SCMP_ACT_{action}", **more}


def equals(index, value):
    return {"index": index, "value": value, "op": "SCMP_CMP_EQ"}


def test_default(bonsai):
    refused = ["mount", "umount2", "setns,-1", "bpf,-1", "perf_event_open", "ptrace,-1",
               "keyctl,-1", "init_module", "open_by_handle_at,-1", RING, NEW_USER_NAMESPACE,
               "clone,0x10000200", "ioctl,-1,0x5412", "ioctl,-1,0x100005412"]
    expect(bonsai, {**dict.fromkeys(refused, "EPERM"), "clone3": "ENOSYS", "unshare,0x400": "ok",
                    "getpid": "ok", "ioctl,-1,0x5401": "EBADF"}, seccomp="default")


def test_default_lets_a_listed_capability_be_used(bonsai):
    expect(bonsai, {"ptrace,-1": "ESRCH", "mount": "EPERM", RING: "EPERM"},
           seccomp="default", capabilities=["sys_ptrace"])


def test_deny(bonsai):
    expect(bonsai, {"getppid": "EPERM", "socket,1,1": "EPERM", "clone3": "ENOSYS", "getpid": "ok",
                    RING: "EPERM", "io_uring_enter,-1": "EPERM", "io_uring_register,-1": "EPERM"},
           seccomp={"deny": ["getppid", "socket", "clone3", "mmap2"]})


def test_allow(bonsai):
    expect(bonsai, {"getpid": "ok", "getppid": "EPERM", RING: "EPERM", "clone3": "ENOSYS",
                    FUTURE: "ENOSYS"}, seccomp={"allow": [*TO_RUN_A_PROGRAM, "getpid"]})


def test_a_missing_program_is_reported_under_the_tightest_filter(bonsai):
    init = bonsai.run(job("nonesuch", seccomp={"allow": ["read"]}))
    assert init.status == 127 and "nonesuch" in init.stderr


def test_io_uring_is_allowed_by_name(bonsai):
    unfiltered = dict([output_of(bonsai, ["attempt", RING]).strip().split("=")])
    expect(bonsai, unfiltered, seccomp={"allow": [*TO_RUN_A_PROGRAM, RING]})
    expect(bonsai, unfiltered, seccomp=profile(bonsai, "ALLOW", rule("ALLOW", RING)))
    expect(bonsai, {RING: "EPERM"}, seccomp=profile(bonsai, "ALLOW"))
    expect(bonsai, {RING: "EPERM"}, seccomp=profile(
        bonsai, "LOG", rule("ERRNO", RING, args=[equals(0, 9)]),
        rule("ALLOW", RING, includes={"arches": ["s390x"]})))


@on_x86
@pytest.mark.parametrize("abi", ["x86", "x32"])
def test_another_abi_is_no_way_round(bonsai, programs, abi):
    call = f"{abi}:getppid"
    if subprocess.run([programs / "attempt", call], capture_output=True).returncode:
        pytest.skip(f"this kernel has no {abi} calls")
    refusal = rule("ERRNO", "getppid")
    for seccomp in "default", {"deny": ["getppid"]}, profile(bonsai, "ALLOW", refusal):
        assert bonsai.run(job(["attempt", call], seccomp=seccomp)).status == 128 + signal.SIGSYS
    both = profile(bonsai, "ALLOW", refusal, architectures=["SCMP_ARCH_X86", "SCMP_ARCH_X32"])
    expect(bonsai, {call: "EPERM", f"{abi}:{RING}": "EPERM"}, seccomp=both)


def test_a_profiles_actions_and_arguments(bonsai):
    masked = {"index": 0, "value": 0xF0, "valueTwo": 0x30, "op": "SCMP_CMP_MASKED_EQ"}
    seccomp = profile(
        bonsai, "ALLOW",
        {"name": "getuid", "action": "SCMP_ACT_ERRNO", "errnoRet": 28},
        rule("ERRNO", "getgid", args=[equals(0, 1), equals(1, 2)]),
        rule("ERRNO", "getegid", args=[equals(0, 1), equals(0, 2)]),
        rule("ERRNO", "geteuid", args=[masked]),
        rule("KILL_PROCESS", "getppid"))
    expect(bonsai, {"getuid": "ENOSPC", "getgid,1,2": "EPERM", "getgid,1,3": "ok",
                    "getegid,1": "EPERM", "getegid,2": "EPERM", "getegid,3": "ok",
                    "geteuid,0x135": "EPERM", "geteuid,0x45": "ok"}, seccomp=seccomp)
    assert bonsai.run(job("attempt getppid", seccomp=seccomp)).status == 128 + signal.SIGSYS


def test_a_profiles_conditions(bonsai):
    cases = [
        ({"includes": {"caps": ["CAP_KILL"]}}, "EPERM"),
        ({"includes": {"caps": ["CAP_KILL", "CAP_CHOWN"]}}, "ok"),
        ({"excludes": {"caps": ["CAP_CHOWN"]}}, "EPERM"),
        ({"excludes": {"caps": ["CAP_KILL", "CAP_CHOWN"]}}, "ok"),
        ({"includes": {"arches": ["amd64", "arm64"]}}, "EPERM"),
        ({"includes": {"arches": ["s390x"]}}, "ok"),
        ({"excludes": {"arches": ["amd64", "arm64"]}}, "ok"),
        ({"includes": {"minKernel": "4.8"}}, "EPERM"),
        ({"includes": {"minKernel": "99.0"}}, "ok"),
        ({"excludes": {"minKernel": "4.8"}}, "ok"),
    ]
    rules = [rule("ERRNO", "getppid", args=[equals(0, n)], **condition)
             for n, (condition, _) in enumerate(cases)]
    expect(bonsai, {f"getppid,{n}": outcome for n, (_, outcome) in enumerate(cases)},
           seccomp=profile(bonsai, "ALLOW", *rules), capabilities=["kill"])


def test_an_unknown_name_is_skipped_only_where_that_is_safe(bonsai):
    closed = profile(bonsai, "ERRNO", rule("ALLOW", "execve", "nonesuch", *TO_RUN_A_PROGRAM))
    expect(bonsai, {"getpid": "EPERM", FUTURE: "ENOSYS"}, seccomp=closed)
    init = bonsai.run(job("true", seccomp=profile(bonsai, "ALLOW", rule("ERRNO", "nonesuch"))))
    assert init.status == 2
    assert re.search(r"profile.json:\d+:\d+: unknown system call 'nonesuch'", init.stderr)


def test_podmans_profile(bonsai):
    expect(bonsai, {"getpid": "ok", RING: "ENOSYS", "chroot": "EPERM", "socket,16,3,9": "EINVAL",
                    "personality,0xffffffff": "ok", "personality,0x40000": "ENOSYS"},
           seccomp={"profile": PODMAN_PROFILE}, capabilities=[])
    expect(bonsai, {"chroot": "EFAULT"},
           seccomp={"profile": PODMAN_PROFILE}, capabilities=["sys_chroot"])


@pytest.mark.root
@pytest.mark.parametrize("seccomp", ["default", {"profile": PODMAN_PROFILE}],
                         ids=["default", "podman"])
def test_real_programs_run_under_a_filter(bonsai, seccomp):
    temporary = " ".join(f"{kind}_temp_path .;"
                         for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    bonsai.write("nginx.conf", f"""
        daemon off; pid nginx.pid; events {{}}
        http {{ access_log off; {temporary} server {{ listen 8080; return 200 "served\\n"; }} }}
    """)
    threads_and_children = """if True:
        import concurrent.futures, multiprocessing, subprocess
        print(concurrent.futures.ThreadPoolExecutor().submit(sum, [1, 2]).result())
        print(multiprocessing.Pool(2).map(abs, [-4]), flush=True)
        subprocess.run(["bash", "-c", "redis-cli bgsave | cat; curl -s 127.0.0.1:8080"])"""
    init = bonsai.run({
        "defaults": {"user": 1234, "seccomp": seccomp},
        "auto_shutdown": "any_significant",
        "children": [
            {"name": "redis", "command": "redis-server", "ready": {"tcp": 6379}, "log": "none"},
            {"name": "nginx", "command": "nginx -e stderr -p . -c nginx.conf",
             "ready": {"tcp": 8080}},
            {"name": "python", "command": ["/usr/bin/python3", "-c", threads_and_children],
             "significant": True, "log": "raw"},
        ]})
    assert (init.status, init.stdout) == (0, "3\n[4]\nBackground saving started\nserved\n")
