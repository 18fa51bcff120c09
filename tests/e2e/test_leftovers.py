"""What a worker leaves behind is gone before it starts again, and nobody else is touched."""

import signal

import pytest

from actors import actor, crash, job, journal, open_gate, starts, tree, wait_actor, wait_entry
from harness import wait_for

WAYS_TO_LEAVE = {
    "background": "actor left -v {} &",
    "own session": "setsid actor left -v {} &",
    "grandchild": "setsid sh -c 'actor left -v {}; :' &",
    "no trace": "hide actor left -v {};",
    "limits reset": "prlimit --locks=unlimited setsid actor left -v {} >/dev/null 2>&1 &",
    "only its pipe": "prlimit --locks=unlimited env -u BONSAI_MARKER setsid actor left -v {} &",
}
each_way = pytest.mark.parametrize("leave", WAYS_TO_LEAVE.values(), ids=WAYS_TO_LEAVE)


def leaver(leave, flags="", **keys):
    return job("svc", f"{leave.format(flags)} exec actor svc", restart_delay=0, **keys)


def entries_about(init, name):
    return [entry for entry in journal(init) if entry.split()[1] == name]


@each_way
@pytest.mark.parametrize("pid1", [True, False])
def test_there_is_never_a_second_copy(bonsai, leave, pid1):
    init = bonsai.start(tree(leaver(leave, "-d 30")), pid1=pid1)
    for life in range(1, 4):
        wait_entry(init, "start left", life)
        wait_actor(init, "svc").signal(signal.SIGKILL)
        wait_entry(init, "start svc", life + 1)
        assert journal(init).count("stop left") == life
    wait_entry(init, "start left", 4)
    assert init.stop() == 0
    assert entries_about(init, "left") == ["start left", "signal left 15", "stop left"] * 4


@each_way
@pytest.mark.parametrize("stop_group", [True, False])
def test_a_worker_is_not_stopped_until_its_leftovers_are(bonsai, leave, stop_group):
    init = bonsai.start(tree(actor("db"), leaver(leave, "-d 100", stop_signal="QUIT",
                                                 stop_group=stop_group)))
    wait_actor(init, "left")
    wait_actor(init, "svc")
    assert init.stop() == 0
    assert entries_about(init, "left") == ["start left", "signal left 3", "stop left"]
    assert journal(init)[-1] == "stop db"


@each_way
def test_a_leftover_that_will_not_stop_is_killed_at_the_timeout(bonsai, leave):
    init = bonsai.start(tree(leaver(leave, "-i", stop_timeout="100ms")))
    left = wait_actor(init, "left")
    crash(init, "svc")
    wait_entry(init, "start svc", 2)
    assert not left.exists


def test_a_leftover_is_asked_once_while_others_die_around_it(bonsai):
    leave = "hide actor left -v -w go; hide actor second -d 30; actor third -d 60 &"
    init = bonsai.start(tree(leaver(leave), actor("other")))
    for name in ("left", "second", "third"):
        wait_actor(init, name)
    crash(init, "svc")
    wait_entry(init, "stop third")
    crash(init, "other")
    wait_actor(init, "other")
    init.signal(signal.SIGTERM)
    wait_entry(init, "stop other")
    open_gate(init, "go")
    assert init.wait() == 0
    assert entries_about(init, "left") == ["start left", "signal left 15", "stop left"]
    assert journal(init).count("start svc") == 1


def test_daemons_of_others_are_left_alone(bonsai):
    init = bonsai.start(tree(job("neighbour", "hide actor theirs -v; exec sleep 1000"),
                             leaver(WAYS_TO_LEAVE["no trace"])))
    init.run("hide", "actor", "visitor", "-v", check=True)
    innocents = {name: wait_actor(init, name) for name in ("theirs", "visitor")}
    wait_actor(init, "left")
    crash(init, "svc")
    wait_entry(init, "start svc", 2)
    for name, process in innocents.items():
        process.signal(signal.SIGRTMAX)
        wait_entry(init, f"signal {name} 64")
        assert entries_about(init, name) == [f"start {name}", f"signal {name} 64"]


def test_a_one_shot_takes_its_leftovers_with_it(bonsai):
    script = "hide actor left; until grep -q left journal; do sleep 0.01; done"
    bonsai.write("journal", "")
    init = bonsai.start(tree(job("once", script, ready="exit"), actor("next")))
    wait_entry(init, "stop left")
    wait_actor(init, "next")
    assert init.stop() == 0


@pytest.mark.parametrize("deny", [[], ["pidfd_open", "pidfd_send_signal", "clone3"]])
def test_a_newcomer_with_a_dead_workers_pid_is_untouched(bonsai, deny):
    init = bonsai.start(tree(actor("svc", restart_delay="1h", stop_group=True,
                                   forward_signals=["WINCH"]),
                             actor("witness", "-v", forward_signals=["WINCH"])),
                        pid1=False, deny=deny)
    wait_actor(init, "witness")
    pid = crash(init, "svc").inner_pid
    init.run("sh", "-c", f"echo {pid - 1} >/proc/sys/kernel/ns_last_pid; "
             "setsid actor newcomer -v >/dev/null 2>&1 &", check=True)
    newcomer = wait_actor(init, "newcomer")
    assert newcomer.inner_pid == pid
    init.signal(signal.SIGWINCH)
    wait_entry(init, f"signal witness {signal.SIGWINCH}")
    assert init.stop() == 0
    newcomer.signal(signal.SIGRTMAX)
    wait_for(lambda: "signal newcomer 64" in journal(init))
    assert entries_about(init, "newcomer") == ["start newcomer", "signal newcomer 64"]


def test_the_death_of_a_newcomer_with_a_dead_workers_pid_is_not_the_workers(bonsai):
    init = bonsai.start(tree(actor("svc", restart_delay="1h", retries=1)))
    pid = crash(init, "svc").inner_pid
    init.run("sh", "-c", f"echo {pid - 1} >/proc/sys/kernel/ns_last_pid; "
             "actor newcomer >/dev/null 2>&1 &", check=True)
    assert crash(init, "newcomer").inner_pid == pid
    assert init.stop() == 0
    assert journal(init) == starts("svc newcomer")
    assert init.stderr.count("svc (pid") == 1


@pytest.mark.parametrize("ending", ["kill $PPID; exec sleep 1000", "exec 3>&- 4>&-; kill -9 $PPID"],
                         ids=["stopped", "killed"])
@pytest.mark.parametrize("keys", [{}, {"listen": [8080, "/run/held"]}], ids=["control", "listen"])
def test_nothing_from_the_last_run_upsets_the_next(bonsai, ending, keys):
    """The kernel takes a ring down only after its process has gone, sockets and all."""
    bonsai.write("tree.yaml", tree(job("a", f"echo ran; {ending}", log="inherit", **keys)))
    shell = bonsai.run(["-c", "for run in $(seq 10); do bonsai -f tree.yaml; done"], program="sh",
                       env={"BONSAI_SOCKET": bonsai.dir / "control"})
    assert "in use" not in shell.stderr
    assert shell.stdout == "ran\n" * 10


@pytest.mark.root
def test_a_daemon_of_another_user_is_found_without_the_right_to_trace(bonsai):
    """As after `su` in Docker, where root lacks CAP_SYS_PTRACE."""
    leave = ("prlimit --locks=unlimited setsid setpriv --reuid=1234 --regid=1234 --clear-groups "
             "sleep 777 >/dev/null 2>&1 &")
    init = bonsai.start(tree(leaver(leave)), through=["setpriv", "--bounding-set=-sys_ptrace"])
    left = init.wait_process("sleep 777")
    crash(init, "svc")
    wait_entry(init, "start svc", 2)
    assert not left.exists


def test_the_causes_say_when_it_was_a_leftover_that_had_to_be_killed(bonsai):
    init = bonsai.start(tree(leaver("actor left -i {} &", stop_timeout="5s")))
    wait_actor(init, "left")
    wait_actor(init, "svc")
    assert init.stop() == 137
    assert "what it left behind had to be killed" in init.stderr
