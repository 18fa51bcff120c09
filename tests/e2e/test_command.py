"""A COMMAND after a tree."""

import os
import signal

import pytest

from actors import (actor, crash, job, journal, open_gate, starts, stops, tree, wait_actor,
                    wait_entry)


def test_it_runs_once_the_tree_is_ready_and_its_end_stops_the_tree(bonsai):
    slow = job("b", "sleep 0.1; exec actor b -r", ready={"fd": 3})
    init = bonsai.run(tree(actor("a"), slow), "--", "sh", "-c", "echo main >>journal; exit 7")
    assert (init.status, journal(init)) == (7, starts("a b") + ["main"] + stops("b a"))


def test_it_has_bonsais_own_input_and_output(bonsai):
    with open(bonsai.write("input", "typed\n")) as stdin:
        init = bonsai.run(tree(job("greedy", "cat", ready="exit")), "--",
                          "sh", "-c", "cat; echo oops >&2", stdin=stdin)
    assert (init.status, init.stdout) == (0, "typed\n")
    assert "oops" in init.stderr.splitlines()


def test_it_never_runs_after_a_failed_set_up(bonsai):
    init = bonsai.run(tree(job("set-up", "exit 3", ready="exit")), "--", "touch", "ran")
    assert (init.status, bonsai.exists("ran")) == (3, False)


def test_one_that_is_missing_stops_the_tree_with_127(bonsai):
    init = bonsai.run(tree(actor("a")), "--", "./missing")
    assert (init.status, journal(init)) == (127, ["start a", "stop a"])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_before_it_has_started_is_128_plus_the_signal(bonsai, number):
    never_ready = {"name": "a", "command": "actor a", "ready": {"fd": 3}}
    init = bonsai.start(tree(never_ready), "--", "touch", "ran")
    wait_actor(init, "a")
    assert (init.stop(number), bonsai.exists("ran")) == (128 + number, False)


def test_it_alone_is_asked_to_stop_first_and_the_tree_is_supervised_meanwhile(bonsai):
    init = bonsai.start(tree(actor("a"), grace_period="1h"),
                        "--", "actor", "main", "-v", "-w", "go", "-x", "5")
    wait_actor(init, "main")
    init.signal(signal.SIGTERM)
    wait_entry(init, "signal main 15")
    crash(init, "a")
    wait_actor(init, "a")
    open_gate(init, "go")
    assert init.wait() == 5
    assert journal(init)[2:] == ["signal main 15", "start a"] + stops("main a")


def test_when_the_tree_fails_first_it_is_stopped_and_the_trees_status_wins(bonsai):
    init = bonsai.start(tree(actor("a", retries=0)), "--", "actor", "main", "-x", "5")
    wait_actor(init, "main")
    crash(init, "a")
    assert (init.wait(), journal(init)[-1]) == (1, "stop main")


def test_it_cannot_outlive_a_failed_tree_by_ignoring_the_signal(bonsai):
    init = bonsai.start(tree(actor("a", retries=0), grace_period="200ms"),
                        "--", "actor", "main", "-i")
    wait_actor(init, "main")
    crash(init, "a")
    assert init.wait() == 1


def test_its_status_wins_over_trouble_in_the_stop_that_follows(bonsai):
    init = bonsai.run(tree(actor("deaf", "-i", stop_timeout="50ms")), "--", "true")
    assert init.status == 0


def test_it_is_not_restarted_with_the_tree(bonsai):
    init = bonsai.start(tree(actor("a"), strategy="one_for_all"), "--", "actor", "main")
    wait_actor(init, "main")
    crash(init, "a")
    wait_actor(init, "a")
    assert (init.stop(), journal(init)) == (0, starts("a main a") + stops("main a"))


def test_it_keeps_a_finished_tree_up(bonsai):
    init = bonsai.run(tree(job("once", "true", ready="exit")), "--",
                      "sh", "-c", "sleep 0.1; exit 7")
    assert init.status == 7


def test_wrapping_opens_no_socket_and_leaves_the_environment_alone(bonsai):
    init = bonsai.start(["actor", "main"], env={"BONSAI_CONFIG": os.devnull})
    assert wait_actor(init, "main").environment == init.env
    assert not [name for name in init.process.descriptors.values() if name.startswith("socket")]


@pytest.mark.one_backend
@pytest.mark.parametrize("before", [[], ["--"]])
def test_options_end_at_the_first_other_word(bonsai, before):
    init = bonsai.run([*before, "printf", "%s,", "-f", "--help", "--", ""])
    assert (init.status, init.stdout, init.stderr) == (0, "-f,--help,--,,", "")


def test_a_file_may_only_prepare_a_machine_for_the_command(bonsai):
    assert bonsai.run("machine: {hostname: twig}", "--", "sh", "-c", "exit 7").status == 7
