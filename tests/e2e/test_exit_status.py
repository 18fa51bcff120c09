"""Every way in which bonsai ends has its status, and every child is reaped."""

import signal

import pytest

from actors import (actor, await_file, crash, end_actor, group, job, journal, open_gate, starts,
                    stops, tree, wait_actor)

TERMINATION_LOG = """
    touch termination-log
    mkdir dev
    for name in null urandom; do touch dev/$name; mount --bind /dev/$name dev/$name; done
    touch dev/termination-log
    mount --bind termination-log dev/termination-log
    mount --rbind dev /dev
"""


def statuses_of(bonsai, command, count):
    """Wraps a command with $n from 0 up, each time as PID 1; quicker than as many launches."""
    loop = (f"for n in $(seq 0 {count - 1}); do "
            f"unshare --pid --fork --mount-proc bonsai {command}; echo $?; done")
    shell = bonsai.start(["-c", loop], program="sh")
    for done in range(count):
        shell.wait_stdout("\n", done + 1)
    assert shell.stderr == ""
    return [int(status) for status in shell.stdout.split()]


def test_every_status_of_a_command_is_passed_on(bonsai):
    assert statuses_of(bonsai, 'sh -c "exit $n"', 256) == list(range(256))


@pytest.mark.parametrize("pid1", [True, False])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGRTMAX])
def test_death_by_signal_is_128_plus_its_number(bonsai, number, pid1):
    assert bonsai.run(["sh", "-c", f"kill -{number:d} $$"], pid1=pid1).status == 128 + number


@pytest.mark.parametrize("command, status, cause", [
    ("no-such-program", 127, "No such file"),
    ("./missing", 127, "No such file"),
    ("./data", 126, "Permission denied"),
    ("/tmp", 126, "Permission denied"),
])
def test_a_command_that_cannot_run(bonsai, command, status, cause):
    bonsai.write("data", "text")
    init = bonsai.run([command])
    assert init.status == status
    assert command in init.stderr and cause in init.stderr


def test_a_death_is_not_lost_among_those_of_orphans(bonsai):
    assert statuses_of(bonsai, "herd 50 7", 100) == [7] * 100


@pytest.mark.parametrize("pid1", [True, False])
@pytest.mark.parametrize("as_tree", [True, False])
def test_orphans_are_adopted_and_reaped(bonsai, pid1, as_tree):
    script = "for n in $(seq 100); do (sleep 999 &); done; exec sleep 1000"
    init = bonsai.start(tree(job("a", script)) if as_tree else ["sh", "-c", script], pid1=pid1)
    init.wait_process("sleep 1000")
    init.wait_for(lambda: len(init.processes("sleep 999")) == 100)
    orphans = init.processes("sleep 999")
    assert {orphan.parent for orphan in orphans} == {init.pid}
    for orphan in orphans:
        orphan.signal(signal.SIGKILL)
    init.wait_for(lambda: not any(orphan.exists for orphan in orphans))
    assert init.running


def test_a_clean_stop_is_0(bonsai):
    init = bonsai.start(tree({"name": "dies-of-term", "command": "sleep 1000"}, actor("a")))
    wait_actor(init, "a")
    assert init.stop() == 0


@pytest.mark.parametrize("keys, status", [
    ({"ready": "exit"}, 5), ({"significant": True}, 5), ({}, 0),
])
def test_a_stop_that_cuts_work_short_is_a_failure(bonsai, keys, status):
    worker = {"name": "a", "command": "actor a -x 5", **keys}
    init = bonsai.start(tree(worker, auto_shutdown="any_significant"
                             if "significant" in keys else "never"))
    wait_actor(init, "a")
    assert init.stop() == status


def test_a_one_shot_that_dies_of_the_stop_signal_is_a_failure(bonsai):
    init = bonsai.start(tree({"name": "migrate", "command": "sleep 1000", "ready": "exit"}))
    init.wait_process("sleep 1000")
    assert init.stop() == 143


def test_outlasting_the_stop_timeout_is_137(bonsai):
    init = bonsai.start(tree(group("inner", actor("deaf", "-i", stop_timeout="100ms"))))
    wait_actor(init, "deaf")
    assert init.stop() == 137
    assert "deaf did not stop within its stop_timeout of 100ms" in init.stderr


@pytest.mark.parametrize("script, keys, status", [
    ("exit 9", {}, 9),
    ("kill -KILL $$", {}, 137),
    ("exit 0", {}, 1),
    ("exec sleep 1000", {"ready": {"fd": 3}, "start_timeout": "20ms"}, 1),
])
@pytest.mark.parametrize("nested", [False, True])
def test_giving_up_has_the_status_of_the_failure(bonsai, script, keys, status, nested):
    failing = job("bad", script, retries=3, restart_delay=0, **keys)
    init = bonsai.run(tree(actor("a", "-x 4"), group("g", failing) if nested else failing))
    assert init.status == status
    assert journal(init) == ["start a", "stop a"]


@pytest.mark.parametrize("keys, status", [
    ({"command": "./missing"}, 127),
    ({"command": "./bonsai.yaml"}, 126),
    ({"command": "true", "directory": "/no/such/folder", "retries": 0}, 126),
])
def test_a_worker_that_cannot_start(bonsai, keys, status):
    init = bonsai.run(tree(actor("a"), {"name": "bad", **keys}, actor("never")))
    assert init.status == status
    assert journal(init) == ["start a", "stop a"]
    assert "bad could not start" in init.stderr


def test_any_significant_has_that_childs_status(bonsai):
    init = bonsai.run(tree(actor("a"), job("b", "exit 9", significant=True, restart="temporary"),
                           auto_shutdown="any_significant"))
    assert (init.status, journal(init)) == (9, ["start a", "stop a"])


@pytest.mark.parametrize("root", [{"auto_shutdown": "all_significant"}, {}])
@pytest.mark.parametrize("statuses, expected", [((0, 0, 0), 0), ((0, 3, 4), 3), ((5, 0, 0), 5)])
def test_finishing_has_the_status_of_the_first_failure(bonsai, root, statuses, expected):
    jobs = [job(f"j{n}", f"{await_file(n)}; exit {status}", restart="temporary",
                significant=bool(root)) for n, status in enumerate(statuses)]
    init = bonsai.start(tree(*reversed(jobs), **root))
    init.wait_for(lambda: len(init.processes("sh -c")) >= 3)
    for n in range(3):
        open_gate(init, str(n))
        init.wait_stderr(f"j{n} (pid")
    assert init.wait() == expected


def test_a_nested_failure_never_surfaces_as_0(bonsai):
    inner = group("inner", job("bad", "exit 6"), intensity=0, restart="temporary", significant=True)
    assert bonsai.run(tree(inner, auto_shutdown="any_significant")).status == 6


def test_the_first_cause_is_kept(bonsai):
    init = bonsai.start(tree(actor("deaf", "-i -v", stop_timeout="unlimited"),
                             actor("bad", retries=0)))
    crash(init, "bad")
    init.wait_for(lambda: "signal deaf 15" in journal(init))
    init.signal(signal.SIGTERM)
    wait_actor(init, "deaf").signal(signal.SIGKILL)
    assert init.wait() == 1


def test_a_crash_report_says_who_how_and_what_comes_next(bonsai):
    init = bonsai.start(tree(actor("a"), actor("b", restart_delay="1h"), strategy="one_for_all",
                             intensity=3, period="1m"))
    pid = wait_actor(init, "b")
    pid.signal(signal.SIGKILL)
    init.wait_stderr("\n")
    for part in (f"b (pid {pid.inner_pid}) was killed by SIGKILL after ",
                 "restarting it and its siblings in ", "2 of 3 restarts left in 1m"):
        assert part in init.stderr
    assert init.stderr.startswith("bonsai")
    assert init.stop() == 0
    assert journal(init) == starts("a b") + stops("a")


def test_the_chain_of_causes_is_printed_and_left_for_kubernetes(bonsai):
    failing = job("bad", "echo last words; exit 9", retries=1)
    init = bonsai.run(tree(group("outer", group("inner", failing))), setup=TERMINATION_LOG)
    assert init.status == 9
    chain = bonsai.lines("termination-log")
    assert chain[0].startswith("exiting with status 9")
    assert [line.split()[1] for line in chain[1:]] == ["outer", "inner", "bad"]
    assert "exited with status 9" in chain[-1]
    assert all(line in init.stderr for line in chain)
    assert "last words" in init.stderr.partition(chain[-1])[2]


def test_success_leaves_the_termination_log_empty(bonsai):
    init = bonsai.start(tree(actor("a", restart="transient")), setup=TERMINATION_LOG)
    end_actor(init, "a", 0)
    assert (init.wait(), bonsai.read("termination-log")) == (0, "")


def test_no_termination_log_is_created(bonsai):
    init = bonsai.run(tree(job("bad", "exit 9", retries=0)), pid1=False,
                      setup="mount -t tmpfs none /dev; touch /dev/null")
    assert init.status == 9
    assert init.run("ls", "/dev").stdout == "null\n"


@pytest.mark.parametrize("keys", [
    {"command": ["/missing/${SECRET}"]},
    {"command": ["false", "${SECRET}"], "retries": 1},
    {"command": "true", "directory": "/missing/${SECRET}", "retries": 0},
])
def test_messages_never_show_a_variables_value(bonsai, keys):
    init = bonsai.run(tree({"name": "a", **keys}), "-v", env={"SECRET": "hunter2"})
    assert "${SECRET}" in init.stderr and "hunter2" not in init.stderr + init.stdout


def test_a_stop_does_not_forgive_a_crash_that_was_collected_just_before(bonsai):
    init = bonsai.start(tree(actor("a", retries=0)))
    worker = wait_actor(init, "a")
    init.signal(signal.SIGSTOP)
    init.wait_for(lambda: init.process.state == "T", "bonsai to freeze")
    worker.signal(signal.SIGKILL)
    init.wait_for(lambda: worker.state == "Z", "the crash")
    init.signal(signal.SIGPWR)  # pending signals are read by number, so this one after CHLD
    init.signal(signal.SIGCONT)
    assert init.wait() == 128 + signal.SIGKILL
