"""A stop ends everything, in order, in time, and no sooner than it must."""

import signal
import time

import pytest

from actors import (actor, await_file, crash, group, job, journal, open_gate, starts, stops, tree,
                    wait_actor, wait_entry)
from harness import wait_for

NO_HURRY = {"grace_period": "1h", "defaults": {"stop_timeout": "1h"}}


def timed_stop(init):
    """For lower bounds only: a loaded machine can make anything take longer."""
    began = time.monotonic()
    return init.stop(), time.monotonic() - began


def test_timeouts_are_maxima(bonsai):
    init = bonsai.start(tree(actor("a"), actor("slow", "-d 200"), **NO_HURRY))
    wait_actor(init, "slow")
    assert init.stop() == 0
    assert journal(init)[2:] == stops("slow a")


def test_a_worker_that_ignores_the_signal_is_killed_at_its_timeout(bonsai):
    init = bonsai.start(tree(actor("a"), actor("deaf", "-i -v", stop_timeout="300ms")))
    deaf = wait_actor(init, "deaf")
    status, took = timed_stop(init)
    assert (status, deaf.exists, journal(init)[-1]) == (137, False, "stop a")
    assert took >= 0.3


def test_a_flood_of_stops_does_not_put_the_deadline_off(bonsai):
    init = bonsai.start(tree(actor("deaf", "-i", stop_timeout="300ms")))
    wait_actor(init, "deaf")
    init.wait_for(lambda: init.signal(signal.SIGTERM) or not init.running)
    assert init.status == 137


def test_a_timeout_of_0_kills_at_once(bonsai):
    init = bonsai.start(tree(actor("a", "-v", stop_timeout=0)))
    wait_actor(init, "a")
    init.stop()
    assert journal(init) == ["start a"]


@pytest.mark.parametrize("name, number", [("QUIT", 3), ("sigint", 2)])
def test_stop_signal(bonsai, name, number):
    init = bonsai.start(tree(actor("a", "-v", stop_signal=name)))
    wait_actor(init, "a")
    assert init.stop() == 0
    assert journal(init)[1:] == [f"signal a {number}", "stop a"]


def test_a_frozen_worker_is_continued_so_that_it_can_stop(bonsai):
    init = bonsai.start(tree(actor("a"), **NO_HURRY))
    worker = wait_actor(init, "a")
    worker.signal(signal.SIGSTOP)
    init.wait_for(lambda: worker.state == "T")
    assert (init.stop(), journal(init)[-1]) == (0, "stop a")


@pytest.mark.parametrize("stop_group", [True, False])
def test_stop_group_decides_whether_the_leader_is_signalled_alone(bonsai, stop_group):
    init = bonsai.start(tree(
        job("a", "actor member -v & exec actor leader -v -w go", stop_group=stop_group),
        **NO_HURRY))
    member = wait_actor(init, "member")
    wait_actor(init, "leader")
    init.signal(signal.SIGTERM)
    wait_entry(init, "signal leader 15")
    member.signal(signal.SIGRTMAX)
    init.wait_for(lambda: {"signal member 64", "signal member 15"} & set(journal(init)))
    if stop_group:
        wait_entry(init, "stop member")
    assert ("signal member 15" in journal(init)) == stop_group
    open_gate(init, "go")
    assert init.wait() == 0
    assert journal(init).count("signal member 15") == 1


def test_the_children_of_a_shell_that_stays_get_the_signal(bonsai):
    init = bonsai.start(tree(
        {"name": "a", "command": "trap : TERM; actor one & actor two & wait; wait"}, **NO_HURRY))
    wait_actor(init, "one")
    wait_actor(init, "two")
    assert init.stop() == 0
    assert sorted(journal(init)[2:]) == stops("one two")


def test_a_wrapped_shell_can_be_signalled_with_its_group(bonsai):
    init = bonsai.start(["-g", "bash", "-c", "sleep 1000; :"])
    init.wait_process("sleep 1000")
    assert init.stop(signal.SIGINT) == 130


@pytest.mark.parametrize("pid1", [True, False])
@pytest.mark.parametrize("background", ["actor slow -v -d 200 &", "hide actor slow -v -d 200;"])
def test_what_the_command_leaves_gets_time_to_clean_up(bonsai, background, pid1):
    init = bonsai.start(["sh", "-c", f"{background} exec actor main -x 3"], pid1=pid1)
    wait_actor(init, "slow")
    wait_actor(init, "main")
    assert init.stop() == 3
    assert journal(init)[2:] == ["stop main", "signal slow 15", "stop slow"]


@pytest.mark.parametrize("pid1", [True, False])
def test_what_ignores_the_last_term_is_killed_after_5s(bonsai, pid1):
    init = bonsai.start(["sh", "-c", "setsid actor deaf -i -v & exec actor main"], pid1=pid1)
    deaf = wait_actor(init, "deaf")
    wait_actor(init, "main")
    deaf.signal(signal.SIGSTOP)
    status, took = timed_stop(init)
    assert (status, deaf.exists) == (0, False)
    assert journal(init)[2:] == ["stop main", "signal deaf 15"]
    assert took >= 5


def test_a_process_that_entered_from_outside_gets_the_last_term(bonsai):
    init = bonsai.start(["sleep", "1000"])
    with init.popen("actor", "visitor", "-d", "200") as visitor:
        wait_actor(init, "visitor")
        assert init.stop() == 143
        assert (visitor.wait(), journal(init)[-1]) == (0, "stop visitor")


@pytest.mark.parametrize("what", [["actor", "a"], tree(actor("a"))])
def test_as_an_ordinary_process_it_touches_only_its_descendants(bonsai, what):
    init = bonsai.start(what, pid1=False, setup="hide actor bystander -v -i")
    bystander = wait_actor(init, "bystander")
    wait_actor(init, "a")
    assert init.stop() == 0
    bystander.signal(signal.SIGRTMAX)
    wait_for(lambda: "signal bystander 64" in journal(init))
    assert journal(init)[2:] == ["stop a", "signal bystander 64"]


@pytest.mark.parametrize("stage", range(4))
def test_a_stop_during_start_up_stops_what_has_a_pid_and_starts_no_more(bonsai, stage):
    workers = [actor(f"w{n}") for n in range(4)]
    workers[stage]["command"] = f"actor w{stage} -d 50"  # never ready
    init = bonsai.start(tree(workers[0], group("g", *workers[1:3]), workers[3]))
    wait_actor(init, f"w{stage}")
    assert init.stop() == 0
    names = [f"w{n}" for n in range(stage + 1)]
    assert journal(init) == starts(" ".join(names)) + stops(" ".join(reversed(names)))


def test_a_stop_never_waits_for_a_restart_delay(bonsai):
    init = bonsai.start(tree(actor("a", restart_delay="1h"), **NO_HURRY))
    crash(init, "a")
    assert (init.stop(), journal(init)) == (0, ["start a"])


def test_a_worker_that_dies_during_the_stop_is_not_restarted(bonsai):
    init = bonsai.start(tree(actor("a"), actor("b", "-v -w go"), **NO_HURRY))
    wait_actor(init, "b")
    init.signal(signal.SIGTERM)
    wait_entry(init, "signal b 15")
    crash(init, "a")
    open_gate(init, "go")
    assert init.wait() == 0
    assert journal(init) == starts("a b") + ["signal b 15", "stop b"]


def test_stop_command_runs_in_place_of_the_signal(bonsai):
    stop = 'echo "$BONSAI_NAME $COLOUR $PWD" >../seen; echo asked; touch go'
    (bonsai.dir / "home").mkdir()
    init = bonsai.start(tree(
        job("a", f"trap 'echo signalled' TERM; touch ../up; {await_file('go')}", stop_command=stop,
            env={"COLOUR": "green"}, directory=f"{bonsai.dir}/home"), **NO_HURRY))
    init.wait_file("up")
    assert init.stop() == 0
    assert bonsai.read("seen") == f"a green {bonsai.dir}/home\n"
    assert init.stdout == "a | asked\n"


def test_a_stop_command_that_hangs_is_killed_with_its_worker(bonsai):
    init = bonsai.start(tree(actor("a"), actor("b", stop_command="sleep 1000", stop_timeout=0.2)),
                        pid1=False)
    wait_actor(init, "b")
    assert init.stop() == 137
    assert (journal(init)[2:], init.processes("sleep")) == (["stop a"], [])


@pytest.mark.parametrize("command", ["./missing", "false"])
def test_a_stop_command_that_fails_does_not_hang_the_stop(bonsai, command):
    init = bonsai.start(tree(actor("a", stop_command=command), **NO_HURRY))
    wait_actor(init, "a")
    assert (init.stop(), journal(init)[-1]) == (0, "stop a")
    assert "stop_command" in init.stderr


def test_shutdown_delay_puts_the_stop_off(bonsai):
    init = bonsai.start(tree(actor("a"), shutdown_delay="400ms"))
    wait_actor(init, "a")
    status, took = timed_stop(init)
    assert (status, journal(init)[-1]) == (0, "stop a")
    assert took >= 0.4


def test_supervision_goes_on_during_shutdown_delay(bonsai):
    init = bonsai.start(tree(actor("a"), shutdown_delay="1h"))
    wait_actor(init, "a")
    init.signal(signal.SIGTERM)
    init.wait_stderr("shutdown_delay")
    crash(init, "a")
    wait_actor(init, "a")
    assert journal(init) == starts("a a")


def test_only_term_waits_for_shutdown_delay(bonsai):
    init = bonsai.start(tree(actor("a"), shutdown_delay="1h"))
    wait_actor(init, "a")
    assert init.stop(signal.SIGINT) == 0


def test_near_the_end_of_the_grace_period_every_worker_is_signalled(bonsai):
    init = bonsai.start(tree(actor("db"), group("app", actor("stuck", "-v -w go")),
                             grace_period="3300ms", defaults={"stop_timeout": "1h"}))
    wait_actor(init, "stuck")
    began = time.monotonic()
    init.signal(signal.SIGTERM)
    wait_entry(init, "stop db")
    assert time.monotonic() - began >= 0.3
    open_gate(init, "go")
    assert init.wait() == 0
    assert journal(init).count("signal stuck 15") == 1


def test_redis_has_saved_before_four_slow_workers_have_drained(bonsai):
    """In turn they need 12s, and Docker kills after 10."""
    redis = {"name": "redis", "command": "redis-server --save 3600 1", "ready": {"tcp": 6379}}
    workers = [actor(f"w{n}", "-d 3000" + " -w dump.rdb" * (n == 0)) for n in range(4)]
    init = bonsai.start(tree(redis, *workers))
    wait_actor(init, "w3")
    init.run("redis-cli", "set", "work", "precious", check=True)
    assert init.stop() == 0
    assert "the grace period is nearly over" in init.stderr
    assert "precious" in bonsai.read("dump.rdb")
    assert sorted(journal(init)[4:]) == stops("w0 w1 w2 w3")
