"""What each signal does, and the signal state that children begin with."""

import os
import signal

import pytest

from actors import actor, crash, journal, starts, stops, tree, wait_actor, wait_entry

HALT = 37
STOP_SIGNALS = [signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGPWR, HALT]
CATCHABLE = set(range(1, 65)) - {signal.SIGKILL, signal.SIGSTOP}
# The actor cannot report these; its C library keeps 32 and 33 for itself.
FORWARDED = sorted(CATCHABLE - {signal.SIGCHLD, signal.SIGCONT, 32, 33})
SHOW_STATE = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]


def send_each(init, numbers, name):
    for number in numbers:
        init.signal(number)
        wait_entry(init, f"signal {name} {number}")


@pytest.mark.parametrize("pid1", [True, False])
def test_a_wrapped_command_gets_every_signal(bonsai, pid1):
    init = bonsai.start(["actor", "main", "-v", "-i"], pid1=pid1)
    wait_actor(init, "main")
    send_each(init, FORWARDED, "main")
    assert journal(init)[1:] == [f"signal main {number}" for number in FORWARDED]


def test_a_forwarded_signal_has_its_default_effect(bonsai):
    init = bonsai.start(["sleep", "1000"])
    init.wait_process("sleep 1000")
    assert init.stop(signal.SIGUSR2) == 140


def test_a_dropped_signal_has_none(bonsai):
    init = bonsai.start(["-r", "12:0", "sleep", "1000"])
    init.wait_process("sleep 1000")
    init.signal(signal.SIGUSR2)
    assert init.stop() == 143


def test_cont_is_forwarded(bonsai):
    init = bonsai.start(["sleep", "1000"])
    command = init.wait_process("sleep 1000")
    command.signal(signal.SIGSTOP)
    init.wait_for(lambda: command.state == "T")
    init.signal(signal.SIGCONT)
    init.wait_for(lambda: command.state == "S")
    assert init.stop() == 143


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_a_tree_stops_in_order(bonsai, number):
    init = bonsai.start(tree(actor("a", "-v"), actor("b", "-v")))
    wait_actor(init, "b")
    assert init.stop(number) == 0
    assert journal(init)[2:] == ["signal b 15", "stop b", "signal a 15", "stop a"]


def test_repeating_a_stop_changes_nothing(bonsai):
    init = bonsai.start(tree(actor("a"), actor("b", "-v -w go"), grace_period="1h"))
    wait_actor(init, "b")
    init.signal(signal.SIGINT)
    wait_entry(init, "signal b 15")
    for _ in range(250):
        for number in set(STOP_SIGNALS) - {signal.SIGINT}:
            init.signal(number)
    init.wait_for(lambda: int(init.process.status["ShdPnd"], 16) == 0)
    bonsai.write("go", "")
    assert init.wait() == 0
    assert journal(init)[2:] == ["signal b 15"] + stops("b a")
    assert len(init.stderr.splitlines()) <= 2


def test_a_second_int_kills_what_is_left(bonsai):
    init = bonsai.start(tree(actor("a", "-i"), actor("b", "-i -v"), grace_period="1h",
                             defaults={"stop_timeout": "unlimited"}))
    wait_actor(init, "b")
    init.signal(signal.SIGINT)
    wait_entry(init, "signal b 15")
    assert init.stop(signal.SIGINT) == 137


def test_other_signals_reach_the_command_and_workers_that_list_them(bonsai):
    others = [number for number in FORWARDED if number not in (*STOP_SIGNALS, signal.SIGHUP)]
    init = bonsai.start(
        tree(actor("plain", "-v -i"), actor("listed", "-v -i", forward_signals=["usr1", "SIGHUP"])),
        "--", "actor", "main", "-v", "-i")
    wait_actor(init, "main")
    send_each(init, [signal.SIGHUP], "listed")
    send_each(init, others, "main")
    wait_entry(init, f"signal listed {signal.SIGUSR1}")
    assert sorted(journal(init)[3:]) == sorted(
        ["signal listed 1", f"signal listed {signal.SIGUSR1}"]
        + [f"signal main {number}" for number in others])


@pytest.mark.parametrize("pid1", [True, False])
def test_no_other_signal_harms_a_tree(bonsai, pid1):
    init = bonsai.start(tree(actor("a", "-v")), pid1=pid1)
    wait_actor(init, "a")
    for number in CATCHABLE - {*STOP_SIGNALS}:
        init.signal(number)
    init.wait_for(lambda: int(init.process.status["ShdPnd"], 16) == 0)
    assert init.stop() == 0
    assert journal(init) == ["start a", "signal a 15", "stop a"]


@pytest.mark.parametrize("pid1", [True, False])
def test_a_client_that_hangs_up_before_its_answer_is_harmless(bonsai, pid1):
    init = bonsai.start(tree(actor("a")), pid1=pid1, env={"BONSAI_SOCKET": "/run/control"})
    wait_actor(init, "a")
    init.signal(signal.SIGSTOP)
    init.wait_for(lambda: init.process.state == "T")
    with init.popen("bonsaictl", "status", env={"BONSAI_SOCKET": "/run/control"}):
        client = init.wait_process("bonsaictl")
        init.wait_for(lambda: client.state == "S" and len(client.descriptors) > 3)
        client.signal(signal.SIGKILL)
    init.signal(signal.SIGCONT)
    assert init.ctl("health", env={"BONSAI_SOCKET": "/run/control"}).returncode == 0
    assert init.stop() == 0


def test_a_signal_for_a_worker_that_is_down_is_dropped(bonsai):
    init = bonsai.start(tree(actor("down", restart_delay="1h"), actor("up", "-v"),
                             defaults={"forward_signals": ["WINCH"]}))
    wait_actor(init, "up")
    crash(init, "down")
    send_each(init, [signal.SIGWINCH], "up")
    assert init.stop() == 0


@pytest.mark.parametrize("what, statuses", [
    (["sleep", "1000"], {143}), (["-P"], {0}), (tree({"name": "a", "command": "sleep 1000"}), {0}),
])
def test_a_term_that_came_before_the_first_instruction_is_obeyed(bonsai, what, statuses):
    pending = ["env", "--block-signal=TERM", "bash", "-c", 'kill $$; exec "$@"', "-"]
    assert bonsai.run(what, through=pending).status in statuses


@pytest.mark.parametrize("what, status", [
    (["sleep", "1000"], 143), (tree({"name": "a", "command": "sleep 1000"}), 0),
])
def test_a_term_right_after_the_start_is_obeyed(bonsai, what, status):
    assert [bonsai.start(what).stop() for _ in range(10)] == [status] * 10


@pytest.mark.one_backend
def test_signals_are_blocked_before_anything_is_read(bonsai):
    os.mkfifo(bonsai.dir / "slow.yaml")
    init = bonsai.start(["-f", "slow.yaml"])
    init.signal(signal.SIGTERM)
    with open(bonsai.dir / "slow.yaml", "r+b", buffering=0) as writer:
        init.wait_for(lambda: f"{bonsai.dir}/slow.yaml" in init.process.descriptors.values())
        writer.write(b"children: [{name: a, command: sleep 1000}]")
    assert init.wait() == 0


@pytest.mark.parametrize("as_tree", [False, True])
def test_children_start_with_no_signal_blocked_or_ignored(bonsai, as_tree):
    worker = {"name": "a", "command": SHOW_STATE, "ready": "exit", "log": "raw"}
    init = bonsai.run(tree(worker) if as_tree else SHOW_STATE,
                      through=["env", "--block-signal", "--ignore-signal"])
    assert init.status == 0
    assert init.stdout.split() == ["SigBlk:", "0" * 16, "SigIgn:", "0" * 16]


def test_started_with_sigchld_ignored_it_still_learns_of_exits(bonsai):
    through = ["env", "--ignore-signal=CHLD"]
    assert bonsai.run(["sh", "-c", "exit 7"], through=through).status == 7
    init = bonsai.start(tree(actor("a", retries=1)), through=through)
    crash(init, "a")
    crash(init, "a")
    assert (init.wait(), journal(init)) == (1, starts("a a"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_pause_reaps_until_it_is_stopped(bonsai, number):
    init = bonsai.start(["-P"])
    init.run("hide", "sleep", "1000", check=True)
    orphan = init.wait_process("sleep 1000")
    for other in (signal.SIGHUP, signal.SIGUSR1, signal.SIGQUIT):
        init.signal(other)
    orphan.signal(signal.SIGKILL)
    init.wait_for(lambda: not orphan.exists)
    assert init.running
    assert (init.stop(number), init.stdout, init.stderr) == (0, "", "")
