"""The keys of children and supervisors. tests/otp covers the strategies in depth."""

import re
import signal
import time

import pytest

from actors import (actor, crash, end_actor, group, job, journal, open_gate, starts, stops, tree,
                    wait_actor, wait_entry)


def lives_of(bonsai, script="exit 3", root=None, **keys):
    """Runs a failing worker until bonsai gives up; returns bonsai and the number of lives."""
    init = bonsai.run(tree(job("a", f"echo >>lives; {script}", **keys), **(root or {})))
    return init, len(bonsai.lines("lives"))


@pytest.mark.parametrize("restart, status, restarted", [
    ("permanent", 0, True), ("permanent", 1, True),
    ("transient", 0, False), ("transient", 1, True),
    ("Temporary", 0, False), ("TEMPORARY", 1, False),
])
def test_restart_types(bonsai, restart, status, restarted):
    init = bonsai.start(tree(actor("a", restart=restart)))
    end_actor(init, "a", status)
    if restarted:
        wait_actor(init, "a")
        assert init.stop() == 0
    else:
        assert init.wait() == status
    assert journal(init).count("start a") == 1 + restarted


def test_death_by_signal_is_a_failure(bonsai):
    init = bonsai.start(tree(actor("a", restart="transient")))
    first = wait_actor(init, "a")
    first.signal(signal.SIGKILL)
    wait_entry(init, "start a", 2)
    assert wait_actor(init, "a") != first


def test_retries_are_10_by_default(bonsai):
    init, lives = lives_of(bonsai, restart_delay=0)
    assert (init.status, lives) == (3, 11)


@pytest.mark.parametrize("retries", [0, 1, 3])
def test_retries(bonsai, retries):
    assert lives_of(bonsai, retries=retries, restart_delay=0)[1] == retries + 1


def test_with_an_intensity_retries_are_unlimited(bonsai):
    init, lives = lives_of(bonsai, root={"intensity": 15, "period": "1h"}, restart_delay=0)
    assert lives == 16
    assert "more than 15 restarts in 1h" in init.stderr


@pytest.mark.parametrize("root", [{"intensity": "unlimited"}, {"intensity": 1, "period": "5ms"}])
def test_a_supervisor_that_never_gives_up(bonsai, root):
    init = bonsai.start(tree(job("a", "echo >>lives; exit 3", restart_delay="10ms"), **root))
    init.wait_file("lives", 15)
    assert init.stop() == 0


def test_children_share_the_intensity(bonsai):
    init = bonsai.start(tree(actor("a"), actor("b"), actor("c"), intensity=2, period="1h"))
    wait_actor(init, "c")
    for name in "ab":
        crash(init, name)
        wait_actor(init, name)
    crash(init, "c")
    assert init.wait() == 1
    assert journal(init)[-2:] == stops("b a")


def test_the_default_delay_is_nothing_and_then_doubles_from_100ms(bonsai):
    began = time.monotonic()
    init, _ = lives_of(bonsai, retries=4)
    assert time.monotonic() - began >= 0.5
    reports = [line.partition("restarting ")[2] for line in init.stderr.splitlines()][:4]
    assert reports[0] == "now (3 of 4 retries left)"
    assert all(report.startswith("in ") for report in reports[1:])


def test_a_delay_grows_by_its_factor_up_to_its_max(bonsai):
    delay = {"min": "10ms", "max": "100ms", "factor": 3, "jitter": 0}
    init, _ = lives_of(bonsai, retries=5, restart_delay=delay)
    assert re.findall(r"restarting in (\d+)ms", init.stderr)[-4:] == ["30", "90", "100", "100"]


def test_jitter_varies_the_delay(bonsai):
    init, _ = lives_of(bonsai, restart_delay={"min": "40ms", "max": "40ms", "jitter": 0.5})
    assert len(set(re.findall(r"restarting in (\d+)ms", init.stderr))) > 1


def test_the_delay_is_forgotten_after_reset_after(bonsai):
    delay = {"min": "10ms", "max": "1h", "factor": 100, "jitter": 0, "reset_after": "20ms"}
    init = bonsai.start(tree(actor("a", restart_delay=delay)))
    for _ in range(5):
        wait_actor(init, "a")
        time.sleep(0.03)  # at least, which is all that matters
        crash(init, "a")
    init.wait_stderr("restarting", 5)
    assert set(re.findall(r"restarting in (\w+)", init.stderr)) <= {"10ms"}


def test_one_childs_delay_does_not_hold_up_a_sibling(bonsai):
    init = bonsai.start(tree(actor("a", restart_delay="1h"), actor("b")))
    wait_actor(init, "b")
    crash(init, "a")
    crash(init, "b")
    wait_actor(init, "b")
    assert journal(init) == starts("a b b")


def test_a_nested_supervisors_giving_up_is_passed_on(bonsai):
    init = bonsai.start(tree(actor("a"), group("g", actor("b"), intensity=0)))
    crash(init, "b")
    assert (init.wait(), journal(init)) == (1, starts("a b") + stops("a"))


def test_unless_that_one_is_temporary(bonsai):
    init = bonsai.start(tree(group("g", actor("b"), intensity=0, restart="temporary"), actor("a")))
    wait_actor(init, "a")
    crash(init, "b")
    crash(init, "a")
    wait_actor(init, "a")
    assert journal(init) == starts("b a a")


def test_a_child_that_ends_for_good_before_it_was_ready_ends_its_supervisor(bonsai):
    init = bonsai.run(tree(job("a", "exit 0", ready={"fd": 3}, restart="temporary"), actor("b")))
    assert (init.status, journal(init)) == (1, [])
    assert "before it was ever ready" in init.stderr


def test_a_program_that_goes_missing_later_is_retried(bonsai):
    program = bonsai.link("moving", "actor")
    init = bonsai.start(tree({"name": "a", "command": [program, "a"], "restart_delay": "10ms",
                              "retries": "unlimited"}))
    first = init.wait_process(str(program))
    wait_entry(init, "start a")
    program.unlink()
    first.signal(signal.SIGKILL)
    init.wait_stderr("could not start", 2)
    bonsai.link("moving", "actor")
    wait_entry(init, "start a", 2)
    assert init.stop() == 0


def test_parallel_children_start_and_stop_together(bonsai):
    never_ready = [{"name": name, "command": f"actor {name} -v -w go", "ready": {"fd": 3}}
                   for name in "abc"]
    init = bonsai.start(tree(*never_ready, order="parallel", grace_period="1h"))
    for name in "abc":
        wait_actor(init, name)
    init.signal(signal.SIGTERM)
    for name in "abc":
        wait_entry(init, f"signal {name} 15")
    open_gate(init, "go")
    assert init.wait() == 0


def test_a_parallel_group_is_ready_when_all_its_children_are(bonsai):
    slow = job("slow", "sleep 0.1; exec actor slow -r", ready={"fd": 3})
    init = bonsai.start(tree(group("g", slow, actor("quick"), order="parallel"), actor("next")))
    wait_actor(init, "next")
    assert journal(init)[2:] == ["start next"]


def test_a_group_that_shut_itself_down_is_not_restarted(bonsai):
    batch = group("batch", actor("helper"), actor("work", significant=True),
                  auto_shutdown="any_significant")
    init = bonsai.start(tree(batch))
    end_actor(init, "work", 0)
    assert (init.wait(), journal(init)) == (0, starts("helper work") + stops("helper"))


@pytest.mark.parametrize("value, names", [(None, "b"), ("true", "a b"), ("False", "b")])
def test_enabled(bonsai, value, names):
    init = bonsai.start(tree(actor("a", enabled="${WITH_A:-false}"), actor("b")),
                        env={"WITH_A": value})
    wait_actor(init, "b")
    assert journal(init) == starts(names)


@pytest.mark.parametrize("keeper, root", [
    ([], {"exit_when_idle": False}),
    ([actor("manual", autostart=False)], {}),
    ([{"name": "pool", "dynamic": True}], {}),
    ([job("nightly", "true", schedule="every 24h")], {}),
])
def test_what_keeps_an_idle_tree_up(bonsai, keeper, root):
    init = bonsai.start(tree(*keeper, actor("a", restart="temporary"), **root))
    end_actor(init, "a", 0)
    init.wait_stderr("a (pid")
    assert init.stop() == 0
    assert "stopping on SIGTERM" in init.stderr and journal(init) == ["start a"]


def test_defaults_are_inherited_and_overridden(bonsai):
    show = "echo $BONSAI_NAME $A $B $(umask) >>seen"
    inner = group("g", job("b", show), job("c", show, umask="077", env={"A": "own"}),
                  defaults={"env": {"B": "inner"}})
    init = bonsai.run(tree(job("a", show), inner, defaults={
        "ready": "exit", "umask": "027", "env": {"A": "outer", "B": "outer"}}))
    assert init.status == 0
    assert bonsai.lines("seen") == ["a outer outer 0027", "b outer inner 0027", "c own inner 0077"]


def test_included_children_are_appended_in_sorted_order(bonsai):
    for name in ("c", "b"):
        bonsai.write(f"parts/{name}.yaml", tree(actor(name)))
    init = bonsai.start(tree(actor("a"), include=["parts/*.yaml"]))
    wait_actor(init, "c")
    assert journal(init) == starts("a b c")


def test_a_large_tree(bonsai):
    workers = [actor(f"w{n}") for n in range(200)]
    init = bonsai.start(tree(*workers, order="parallel", grace_period="1h"))
    init.wait_file("journal", 200)
    for process in init.processes("actor"):
        process.signal(signal.SIGKILL)
    init.wait_file("journal", 400)
    assert init.stop() == 0
    assert sorted(journal(init)[400:]) == sorted(f"stop w{n}" for n in range(200))
