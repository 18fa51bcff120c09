"""Users, capabilities, limits and priorities, each as the worker itself sees them."""

import os
import re

import pytest

from confined import capability_sets, every_set, job, output_of, status_of
from harness import CONF, NO_LEAK_CHECK
from processes import read_proc

CHOWN, KILL, NET_BIND_SERVICE = 1 << 0, 1 << 5, 1 << 10
ACCOUNTS = {"setup": """
    printf 'root:x:0:0::/root:/bin/sh\\napp:x:1200:1300::/home/app:/bin/sh\\n' >passwd
    printf 'apps:x:1300:\\nmedia:x:1400:other,app\\nstaff:x:1500:\\n' >group
    for i in $(seq 2001 2020); do echo "g$i:x:$i:app"; done >>group
    chmod 644 passwd group
    mount --bind passwd /etc/passwd
    mount --bind group /etc/group
"""}
MEMBERSHIPS = " ".join(map(str, [1300, 1400, *range(2001, 2021)]))
BIND_PORT_80 = ["/usr/bin/python3", "-Sc", "import socket; socket.socket().bind(('127.0.0.1', 80))"]
# /proc/PID of an undumpable process is closed to LeakSanitizer too.
STRANGER = {"uid": 54321, "env": NO_LEAK_CHECK}


def without(*capabilities):
    dropped = ",".join(f"-{name}" for name in capabilities)
    return {"through": ["setpriv", f"--bounding-set={dropped}", f"--inh-caps={dropped}"]}


@pytest.mark.root
@pytest.mark.parametrize("user, uid, gid, groups", [
    ("app", 1200, 1300, MEMBERSHIPS),
    ("1200", 1200, 1300, MEMBERSHIPS),
    ("app:staff", 1200, 1500, "1500"),
    ("4321", 4321, 4321, "4321"),
    ("4321:77", 4321, 77, "77"),
], ids=lambda value: str(value)[:9])
def test_user(bonsai, user, uid, gid, groups):
    status = status_of(bonsai, {**ACCOUNTS, "through": ["setpriv", "--groups=4,6"]}, user=user)
    assert status["Uid"].split() == [str(uid)] * 4 and status["Gid"].split() == [str(gid)] * 4
    assert status["Groups"] == groups
    assert capability_sets(status) == every_set(0)
    assert status["NoNewPrivs"] == "0"


@pytest.mark.root
@pytest.mark.parametrize("user, expected", [("app", "/home/app app app"), ("4321", "/ 4321 4321")])
def test_user_sets_the_environment(bonsai, user, expected):
    start = {**ACCOUNTS, "env": {"USER": "root", "LOGNAME": "root"}}
    assert output_of(bonsai, "echo $HOME $USER $LOGNAME", start, user=user) == expected + "\n"


@pytest.mark.root
def test_another_user_can_open_its_own_output(bonsai):
    init = bonsai.run(job("echo out >/dev/stdout; echo err >/dev/stderr", user=1234))
    assert (init.status, init.stdout) == (0, "out\n") and "err\n" in init.stderr


@pytest.mark.root
def test_an_ordinary_user_may_ask_for_itself(bonsai):
    status = status_of(bonsai, STRANGER, user=54321)
    assert status["Uid"].split() == ["54321"] * 4 and status["NoNewPrivs"] == "1"


def test_root_may_ask_for_itself_and_keeps_its_capabilities(bonsai):
    assert capability_sets(status_of(bonsai, user="root")) == capability_sets(status_of(bonsai))


@pytest.mark.parametrize("user", ["root", pytest.param(1234, marks=pytest.mark.root)])
@pytest.mark.parametrize("names, expected", [
    ([], 0),
    (["net_bind_service", "CAP_KILL", "Chown"], NET_BIND_SERVICE | KILL | CHOWN),
], ids=["none", "three"])
def test_capabilities_are_exact_in_every_set(bonsai, user, names, expected):
    status = status_of(bonsai, user=user, capabilities=names)
    assert capability_sets(status) == every_set(expected) and status["NoNewPrivs"] == "1"


@pytest.mark.root
def test_a_capability_has_its_effect(bonsai):
    assert bonsai.run(job(BIND_PORT_80, user=1234, capabilities=["net_bind_service"])).status == 0
    assert "PermissionError" in bonsai.run(job(BIND_PORT_80, user=1234)).stderr


@pytest.mark.root
def test_without_setpcap_a_user_is_held_by_no_new_privileges(bonsai):
    status = status_of(bonsai, without("setpcap"), user=1234)
    assert (int(status["CapPrm"], 16), status["NoNewPrivs"]) == (0, "1")


@pytest.mark.parametrize("keys, expected", [
    ({"no_new_privileges": True}, "1"),
    ({"capabilities": [], "no_new_privileges": False}, "0"),
    ({"seccomp": "default"}, "1"),
    ({"nice": 1}, "0"),
], ids=str)
def test_no_new_privileges(bonsai, keys, expected):
    assert status_of(bonsai, **keys)["NoNewPrivs"] == expected


@pytest.mark.root
def test_a_filter_without_no_new_privileges_leaves_no_capability_behind(bonsai):
    status = status_of(bonsai, user=1234, seccomp="default", no_new_privileges=False)
    assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "0")
    assert capability_sets(status) == every_set(0)


def test_limits(bonsai):
    show = "echo $(ulimit -Sn) $(ulimit -Hn) $(ulimit -Hc)"
    start = {"through": ["prlimit", "--nofile=300:900"]}
    assert output_of(bonsai, show, start, limits={"nofile": 64, "core": 0}) == "64 64 0\n"
    assert output_of(bonsai, show, start, limits={"nofile": "100+"}).startswith("300 900 ")
    assert output_of(bonsai, show, start, limits={"nofile": "500+"}).startswith("500 900 ")


def test_priorities_are_the_workers_alone(bonsai):
    before = read_proc("self", "oom_score_adj")
    show = "nice; cat /proc/self/oom_score_adj /proc/1/oom_score_adj; cut -d' ' -f19 /proc/1/stat"
    seen = output_of(bonsai, show, nice=19, oom_score_adj=1000)
    assert seen == f"19\n1000\n{before}{os.nice(0)}\n"


@pytest.mark.root
def test_privileged_settings_come_before_the_change_of_user(bonsai):
    assert output_of(bonsai, "nice", user=1234, nice=-5) == "-5\n"


@pytest.mark.root
@pytest.mark.parametrize("start, keys, words", [
    (STRANGER, {"user": 1234}, "cannot change user .*CAP_SETUID"),
    (STRANGER, {"user": "54321:7"}, "cannot change group .*CAP_SETGID"),
    (without("setuid"), {"user": 1234}, "cannot change user .*CAP_SETUID"),
    (without("net_raw"), {"capabilities": ["net_raw"]}, "lacks CAP_NET_RAW"),
    (without("setpcap"), {"capabilities": []}, "bounding set .*CAP_SETPCAP"),
    (STRANGER, {"nice": -20}, "cannot set nice .*CAP_SYS_NICE"),
    (STRANGER, {"oom_score_adj": -1000}, "cannot set oom_score_adj .*CAP_SYS_RESOURCE"),
    ({"setup": "mount -o remount,bind,ro /proc"}, {"oom_score_adj": 9}, "writable /proc"),
    ({**STRANGER, "through": ["prlimit", "--nofile=99"]}, {"limits": {"nofile": 100}},
     "limit nofile .*CAP_SYS_RESOURCE"),
    (STRANGER, {"seccomp": "default", "no_new_privileges": False}, "filter .*CAP_SYS_ADMIN"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_worker_that_cannot_be_confined_does_not_run(bonsai, start, keys, words):
    init = bonsai.run({"children": [{"name": "job", "command": "touch ran", **keys}]}, **start)
    assert init.status == 126 and re.search(f"job.*{words}", init.stderr)
    assert not bonsai.exists("ran")


@pytest.mark.one_backend
@pytest.mark.parametrize("keys, words", [
    ("user: nonesuch", "no user 'nonesuch'"),
    ("user: 'root:nonesuch'", "no group 'nonesuch'"),
    ("user: 4294967295", "no user '4294967295'"),
    ("capabilities: [net_bind_servce]", "did you mean 'NET_BIND_SERVICE'"),
    ("capabilities: ['chown,kill']", "unknown capability 'chown,kill'"),
    ("seccomp: {deny: [ptarce]}", "did you mean 'ptrace'"),
    ("seccomp: {allow: [raed]}", "did you mean 'read'"),
    ("seccomp: {deny: [execve]}", "'execve' cannot be denied"),
])
def test_a_wrong_name_is_an_error_before_anything_starts(bonsai, keys, words):
    tree = f"children:\n- {{name: a, command: touch ran}}\n- {{name: b, command: id, {keys}}}"
    for init in bonsai.run(tree), bonsai.run(tree, "--check"):
        assert init.status == 2 and re.search(rf"bonsai.yaml:3:\d+: .*{words}", init.stderr)
    assert not bonsai.exists("ran")


@pytest.mark.root
def test_probes_and_the_stop_command_are_confined_like_their_worker(bonsai):
    def note(name):
        return f"echo $(id -u) $(nice) $(grep -E '^(CapEff|Seccomp):' /proc/self/status) >{name}"

    init = bonsai.start({"children": [{
        "name": "svc", "command": "echo $$ >pid; exec sleep 1000",
        "user": 1234, "capabilities": ["kill"], "seccomp": "default", "nice": 3,
        "ready": {"command": f"{note('ready')}; test -s pid"},
        "health": {"command": f"test -s health || {note('health')}", "interval": "20ms",
                   "timeout": "60s"},
        "stop_command": f"{note('stop')}; kill $(cat pid)",
    }]})
    init.wait_file("health", 1)
    init.stop()
    for name in "ready", "health", "stop":
        assert bonsai.read(name) == f"1234 3 CapEff: {KILL:016x} Seccomp: 2\n"


def test_a_confined_worker_inherits_no_descriptor(bonsai):
    with open(bonsai.write("secret", "x")) as secret:
        start = {"pass_fds": [secret.fileno()]}
        listing = output_of(bonsai, "ls /proc/self/fd", start, capabilities=[])
    assert listing.split() == ["0", "1", "2", "3"]  # the last is the folder that ls is reading


@pytest.mark.parametrize("start, keys", [
    ({}, {"capabilities": []}),
    pytest.param({}, {"user": 1234}, marks=pytest.mark.root),
    pytest.param(STRANGER, {"seccomp": "default", "oom_score_adj": 1000}, marks=pytest.mark.root),
], ids=["root without capabilities", "another user", "the same user, filtered"])
def test_a_confined_worker_cannot_look_into_bonsai(bonsai, start, keys):
    look = "for file in mem environ fd/1; do (: </proc/1/$file) 2>/dev/null || echo shut; done"
    assert output_of(bonsai, look, start, **keys) == "shut\n" * 3


@pytest.mark.root
def test_an_unwritable_log_file_is_one_clear_error(bonsai):
    bonsai.write("root.log", "")
    init = bonsai.run(job("touch ran", log={"file": "root.log"}), **STRANGER)
    assert init.status == 2 and not bonsai.exists("ran")
    assert re.fullmatch(r"bonsai: .*root.log.*Permission denied\n", init.stderr)


@pytest.mark.parametrize("keys", ["cgroups: true", "defaults: {resources: {memory: 64M}}"])
def test_cgroups_that_are_not_there_are_a_clear_error(bonsai, keys):
    init = bonsai.run(f"{keys}\nchildren: [{{name: a, command: touch ran}}]")
    assert init.status == 2 and "cgroup v2 is not mounted" in init.stderr
    assert not bonsai.exists("ran")


def test_a_container_is_not_taken_for_a_machine(bonsai):
    init = bonsai.run({"machine": {"hostname": "changed"}, **job("uname -n")})
    assert "changed" not in init.stdout and "exit status" not in init.stderr


@pytest.mark.root
def test_the_example(bonsai):
    init = bonsai.start((CONF / "confined.yaml").read_text(), "-v")
    init.wait_stderr("the tree is ready")
    init.run("curl", "-sf", "http://127.0.0.1/", check=True)
    seen = [(process.status["Uid"].split()[0], int(process.status["CapEff"], 16))
            for process in init.processes()]
    assert seen == [("65534", NET_BIND_SERVICE), ("20001", 0), ("0", 0)]
    assert init.stop() == 0
