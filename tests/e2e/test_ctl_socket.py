"""How bonsaictl finds bonsai, who may do what, and clients that misbehave."""

import contextlib
import random
import resource
import signal
import socket
import struct
import subprocess

import pytest

from actors import await_file
from control import finish, gated, nodes, outcome, reachable, sleeper, start, wait_served
from harness import DEADLINE, NO_PROC, wait_for

TREE = {"children": [sleeper("web")]}
ON_PATH = {"BONSAI_SOCKET": "ctl"}
GREETING, REQUEST, AGAIN = 1, 2, 3
OP_STOP = 3
SILENCE = (3, "", "bonsaictl: bonsai does not answer\n")


def named(name):
    return {"children": [sleeper(name)]}


def socket_of(init, command="sleep"):
    return init.wait_process(command).environment["BONSAI_SOCKET"]


def connect(bonsai):
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(bonsai.dir / "ctl"))
    client.settimeout(DEADLINE)
    return client


def frame(kind, body):
    return struct.pack("=I", len(body) << 8 | kind) + body


def request(greeting, operation, *words):
    head = greeting[4:] + struct.pack("=QIIII", 0, operation, 0, 0, 0)
    return frame(REQUEST, head + b"".join(word + b"\0" for word in words))


def read_all(client):
    answer = b""
    with contextlib.suppress(ConnectionResetError):
        while piece := client.recv(65536):
            answer += piece
    return answer


def start_on_path(bonsai, tree=None, **options):
    init = bonsai.start(tree or TREE, env=ON_PATH, **options)
    init.ctl("wait", "--timeout", DEADLINE, env=ON_PATH, check=True)
    return init


def from_outside(bonsai, *arguments):
    return subprocess.run([bonsai.programs / "bonsaictl", *arguments], capture_output=True,
                          text=True, env={"BONSAI_SOCKET": str(bonsai.dir / "ctl")})


@pytest.mark.parametrize("options", [
    {}, {"pid1": False}, {"setup": NO_PROC}, {"setup": NO_PROC, "deny": ["pidfd_open"]},
    {"setup": "mount -o remount,ro,bind /run && mount -o remount,ro,bind /"}], ids=str)
def test_it_is_found_with_no_set_up(bonsai, options):
    assert "web" in nodes(start(bonsai, TREE, **options))


def test_without_a_bonsai_the_status_is_3(bonsai):
    init = bonsai.start(["sleep", "1000"])
    for env in ({}, ON_PATH):
        done = init.ctl("health", "--live", env=env)
        assert done.returncode == 3 and "cannot reach bonsai" in done.stderr


def test_a_path_is_given_to_children_and_removed_at_the_end(bonsai):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(bonsai.dir / "ctl"))
    init = start_on_path(bonsai)
    assert socket_of(init) == str(bonsai.dir / "ctl")
    assert from_outside(bonsai, "restart", "web").returncode == 0
    assert outcome(from_outside(bonsai, "shutdown")) == (0, "", "")
    assert not init.processes("sleep") and init.wait() == 0 and not bonsai.exists("ctl")


@pytest.mark.parametrize("name", ["ctl", "@mine"])
def test_the_socket_of_a_killed_bonsai_is_taken_over_at_once(bonsai, name):
    bonsai.write("tree.yaml", TREE)
    once = "bonsai -f tree.yaml -- sh -c 'echo $BONSAI_SOCKET; kill -KILL $PPID'; "
    init = bonsai.run(["-c", once * 5], program="/bin/sh", env={"BONSAI_SOCKET": name})
    assert init.stdout.count(name + "\n") == 5 and "warning" not in init.stderr


@pytest.mark.parametrize("path", ["precious", "missing/ctl", "x" * 200])
def test_a_path_that_cannot_be_used_is_a_warning(bonsai, path):
    bonsai.write("precious", "data")
    init = start(bonsai, TREE, env={"BONSAI_SOCKET": path})
    assert "warning: cannot listen" in init.stderr and socket_of(init).startswith("@bonsai/")
    assert init.stop() == 0 and bonsai.read("precious") == "data"


@pytest.mark.parametrize("env", [{}, ON_PATH, {"BONSAI_SOCKET": "@mine"}], ids=str)
def test_a_nested_bonsai_has_a_socket_of_its_own(bonsai, env):
    bonsai.write("inner.yaml", named("inner"))
    init = bonsai.start({"children": [{"name": "outer", "command": "bonsai -f inner.yaml"}]},
                        env=env)
    assert "inner" in init.ctl("status", env={"BONSAI_SOCKET": socket_of(init)}).stdout
    assert "outer" in init.ctl("status", env=env).stdout


def test_of_two_side_by_side_neither_is_guessed(bonsai):
    init = start(bonsai, named("first"), pid1=False)
    bonsai.write("other.yaml", {"children": [{"name": "second", "command": "sleep 2000"}]})
    other = init.popen("bonsai", "-f", "other.yaml")
    name = socket_of(init, "sleep 2000")
    done = init.ctl("status")
    assert done.returncode == 3 and "several" in done.stderr and name in done.stderr
    init.ctl("shutdown", env={"BONSAI_SOCKET": name}, check=True)
    assert finish(other)[0] == 0 and "first" in nodes(init)


def test_containers_that_share_a_network_never_meet(bonsai):
    bonsai.write("other.yaml", named("neighbour"))
    script = """
        contain() { unshare --pid --fork --mount-proc --kill-child "$@"; }
        contain bonsai -f other.yaml -- sh -c 'echo $BONSAI_SOCKET >name; sleep 1000' &
        until test -s name; do sleep 0.01; done
        contain bonsaictl status; echo alone $?
        BONSAI_SOCKET=$(cat name) contain bonsaictl stop neighbour; echo by name $?
        BONSAI_SOCKET=$(cat name) bonsaictl stop neighbour; echo from above $?
        contain bonsai -f own.yaml -- env -u BONSAI_SOCKET bonsaictl status
    """
    bonsai.write("own.yaml", named("own"))
    init = bonsai.run(["-c", script], program="/bin/sh")
    assert init.stdout.startswith("alone 3\nby name 3\nfrom above 1\n")
    assert "own" in init.stdout and "neighbour" not in init.stdout


SQUATTER = """
import os, socket, sys
listener = socket.socket(socket.AF_UNIX)
namespace = str(os.stat("/proc/self/ns/pid").st_ino)
listener.bind(sys.argv[1].replace("@", "\\0").replace("NS", namespace))
listener.listen()
open("squatting", "w").close()
while True:
    client = listener.accept()[0]
    with open("heard", "ab") as heard:
        heard.write(client.recv(100))
"""


@pytest.mark.root
@pytest.mark.parametrize("name, env", [("@bonsai/NS/1", {}), ("ctl", ON_PATH)])
def test_a_squatter_is_not_believed_and_keeps_nobody_out(bonsai, name, env):
    bonsai.write("tree.yaml", TREE)
    init = bonsai.start(["-c", f"{await_file('go')}; exec bonsai -f tree.yaml"],
                        program="/bin/sh", env=env)
    squatter = init.popen("/usr/bin/python3", "-c", SQUATTER, name, uid=4321)
    init.wait_file("squatting")
    assert init.ctl("health", env=env).returncode == 3
    bonsai.write("go", "")
    assert "web" in nodes(reachable(init)) and bonsai.read("heard") == ""
    init.stop()
    finish(squatter)


ASK = ("bonsaictl health web; bonsaictl count >/dev/null; echo count $?; "
       "bonsaictl stop web; echo stop $?; sleep 1000")


def answers_to(bonsai, keys, through=(), **options):
    init = bonsai.start({"children": [sleeper("web"), {
        "name": "asker", "command": [*through, "sh", "-c", ASK], "log": "raw", **keys}]}, **options)
    init.wait_stdout("stop ")
    return init.stdout


@pytest.mark.parametrize("setup", [None, NO_PROC])
@pytest.mark.parametrize("keys", [
    pytest.param({"user": "4321"}, marks=pytest.mark.root), {"capabilities": ["chown"]},
    {"seccomp": {"deny": ["mount"]}}, {"no_new_privileges": True}], ids=str)
def test_a_caller_that_holds_less_gets_only_health(bonsai, keys, setup):
    assert answers_to(bonsai, keys, setup=setup) == "healthy\ncount 1\nstop 1\n"


def test_capabilities_in_a_user_namespace_of_ones_own_do_not_count(bonsai):
    assert answers_to(bonsai, {"capabilities": ["setfcap"], "no_new_privileges": False},
                      ["unshare", "--user", "--map-root-user"]) == "healthy\ncount 1\nstop 1\n"


@pytest.mark.parametrize("options", [
    {}, {"deny": ["mount"]}, pytest.param({"uid": 4321}, marks=pytest.mark.root)], ids=str)
def test_a_caller_that_holds_as_much_gets_everything(bonsai, options):
    assert answers_to(bonsai, {"nice": 1}, **options) == "healthy\ncount 0\nstop 0\n"


@pytest.mark.root
def test_a_guest_learns_names_and_states_alone(bonsai):
    init = reachable(bonsai.start({"children": [
        {"name": "web", "command": "exit 9", "ready": {"file": "secret"}, "restart_delay": "1h"}]},
        uid=1234))
    init.wait_for(lambda: "status 9" in init.ctl("health").stdout)
    assert outcome(init.ctl("health", uid=4321)) == (1, "web: waiting\n", "")
    for command in ("status", "logs", "events", "metrics", "wait", "reload", "shutdown",
                    "signal 9 web", "scale web 2", "add web x true", "map true"):
        done = init.ctl(*command.split(), uid=4321)
        assert (done.returncode, done.stdout) == (1, "") and "permission denied" in done.stderr


HAND_OVER = """
import os, socket, sys
client = socket.socket(socket.AF_UNIX)
client.connect("ctl")
greeting = client.recv(20)
if os.fork() == 0:
    client.send(bytes.fromhex(sys.argv[1]).replace(bytes(range(16)), greeting[4:]))
    print(client.recv(200))
else:
    os.wait()
"""


def test_a_request_must_come_from_the_process_that_was_examined(bonsai):
    init = start_on_path(bonsai)
    stop = request(bytes(4) + bytes(range(16)), OP_STOP, b"web")
    assert "not from the process" in init.run("/usr/bin/python3", "-c", HAND_OVER,
                                              stop.hex()).stdout
    with connect(bonsai) as client:
        greeting = client.recv(20)
        client.send(request(greeting[:12] + bytes(8), OP_STOP, b"web"))
        assert b"permission denied" in read_all(client)
    assert init.processes("sleep")
    with connect(bonsai) as client:
        client.send(request(client.recv(20), OP_STOP, b"web"))
        read_all(client)
    assert not init.processes("sleep")


def test_nonsense_harms_nothing(bonsai):
    init = start_on_path(bonsai)
    wait_served(init, 0)
    held = init.process.descriptors
    dice = random.Random(1)
    for _ in range(300):
        with connect(bonsai) as client, contextlib.suppress(ConnectionError, PermissionError):
            greeting = client.recv(20)
            whole = request(greeting, dice.choice([0, 1, 8, 9, 11, 14, 99]), b"", dice.randbytes(9))
            junk = dice.choice([whole, whole[:dice.randrange(len(whole))], dice.randbytes(40),
                                frame(REQUEST, greeting[4:]), frame(0, b""), b"\xff" * 4])
            socket.send_fds(client, [junk or b"."], [0] * dice.randrange(3))
    assert from_outside(bonsai, "health").stdout == "healthy\n"
    init.wait_for(lambda: init.process.descriptors == held, "every client to be closed")


def test_an_oversized_request_is_refused_at_once(bonsai):
    start_on_path(bonsai)
    with connect(bonsai) as client:
        client.send(struct.pack("=I", 3 << 28 | REQUEST) + bytes(5000))
        assert b"over the limit of 2048 KiB" in read_all(client)


def test_silent_clients_lock_nobody_out(bonsai):
    init = start_on_path(bonsai, through=["prlimit", "--nofile=256"])
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(connect(bonsai)) for _ in range(300)]
        assert from_outside(bonsai, "health").stdout == "healthy\n"
        assert from_outside(bonsai, "restart", "web").returncode == 0
        assert read_all(silent[0]).endswith(frame(AGAIN, b""))
        assert len(init.process.descriptors) < 100


def test_health_is_answered_when_no_more_commands_are(bonsai):
    init = reachable(bonsai.start({"children": [{"name": "web", **gated("go")}]},
                                  through=["prlimit", "--nofile=64"]))
    init.wait_process("sleep")
    waiting = [init.popen("bonsaictl", "wait") for _ in range(4)]
    wait_served(init, 4)
    assert "limit of 4 commands" in init.ctl("wait").stderr
    assert init.ctl("health").stdout.startswith("web: starting")
    bonsai.write("go", "")
    assert [finish(command)[0] for command in waiting] == [0] * 4


def test_a_crowd_of_real_clients_is_all_served(bonsai):
    init = start(bonsai, TREE, through=["prlimit", "--nofile=64"])
    done = init.run("sh", "-c", "for i in $(seq 100); do bonsaictl health & done; wait")
    assert (done.stdout, done.stderr) == ("healthy\n" * 100, "")


def test_running_out_of_descriptors_neither_spins_nor_lasts(bonsai):
    init = start_on_path(bonsai)
    wait_served(init, 0)
    soft, hard = resource.prlimit(init.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(init.pid, resource.RLIMIT_NOFILE, (3, hard))

    def sleeps():
        return int(init.process.status["voluntary_ctxt_switches"])

    with connect(bonsai) as client:
        before = sleeps()
        wait_for(lambda: sleeps() >= before + 3, "bonsai to sleep between tries")
        resource.prlimit(init.pid, resource.RLIMIT_NOFILE, (soft, hard))
        assert client.recv(20)[0] == GREETING


@pytest.mark.one_backend
def test_a_bonsai_that_does_not_answer_is_not_live(bonsai):
    init = start(bonsai, TREE)
    init.signal(signal.SIGSTOP)
    assert outcome(init.ctl("health", "--live")) == SILENCE


@pytest.mark.one_backend
def test_a_timeout_bounds_the_wait_for_a_bonsai_that_does_not_answer(bonsai):
    init = start_on_path(bonsai)
    with connect(bonsai) as client:
        greeting = client.recv(20)
    init.signal(signal.SIGSTOP)
    # This one stands for a bonsai that hangs only after its greeting.
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(bonsai.dir / "mute"))
        listener.listen()
        listener.settimeout(DEADLINE)
        waiting = [init.popen("bonsaictl", "wait", "--timeout", "1s", env={"BONSAI_SOCKET": path})
                   for path in ("ctl", "mute")]
        with listener.accept()[0] as greeted:
            with contextlib.suppress(BrokenPipeError):
                greeted.send(greeting)
            assert list(map(finish, waiting)) == [SILENCE] * 2


@pytest.mark.parametrize("end", ["TERM", "KILL"])
def test_a_bonsai_that_has_just_exited_is_not_taken_for_the_next(bonsai, end):
    bonsai.write("inner.yaml", TREE)
    init = bonsai.start(["sleep", "1000"])
    done = init.run("sh", "-c", "for i in $(seq 15); do bonsai -f inner.yaml >/dev/null 2>&1 & "
                    f"bonsaictl wait --timeout 1m; echo $?; kill -{end} $!; wait; done")
    assert done.stdout.split() == ["0"] * 15, done.stderr
