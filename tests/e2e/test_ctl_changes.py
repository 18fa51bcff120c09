"""The verbs that change a tree, each of which returns when its work is done."""

import json
import signal

import pytest

from actors import await_file
from control import (finish, frozen, gated, nodes, outcome, pids, sleeper, start, wait_served,
                     wait_state)
from harness import CONF, NO_LEAK_CHECK

SLOW_TO_STOP = (f"trap 'touch stopping; {await_file('may-stop')}; exit' TERM; "
                "touch trapped; while :; do sleep 0.01; done")
POOL = {"children": [{"name": "pool", "dynamic": True, "max_children": 2, "intensity": 0,
                      "defaults": {"env": {"FROM": "defaults"}}}, sleeper("web")]}


def example(name):
    return (CONF / name).read_text()


def slow_to_stop(name, **keys):
    return {"name": name, "command": ["sh", "-c", SLOW_TO_STOP], "ready": {"file": "trapped"},
            **keys}


def test_stop_and_start_return_when_done(bonsai):
    init = start(bonsai, {"children": [slow_to_stop("slow"),
                                       {"name": "late", **gated("go"), "autostart": False}]})
    for verb, name, state, gate, end in [("stop", "slow", "stopping", "may-stop", "stopped"),
                                         ("start", "late", "starting", "go", "running")]:
        command = init.popen("bonsaictl", verb, name)
        wait_state(init, name, state)
        assert command.poll() is None
        bonsai.write(gate, "")
        assert finish(command) == (0, "", "") and nodes(init)[name]["state"] == end
        before = pids(init)
        assert outcome(init.ctl(verb, name)) == (0, "", "") and pids(init) == before


def test_a_restart_touches_no_sibling_and_no_budget(bonsai):
    init = start(bonsai, {"strategy": "one_for_all", "intensity": 0,
                          "children": [sleeper("a"), sleeper("b"), sleeper("c")]})
    before = pids(init)
    init.ctl("restart", "a", "c", check=True)
    after = pids(init)
    assert [name for name in after if after[name] != before[name]] == ["a", "c"]
    assert all(after.values()) and len(init.processes("sleep")) == 3


def test_a_subtree(bonsai):
    init = start(bonsai, {"children": [{"name": "app", "children": [
        sleeper("a", ready={"after": "30ms"}), sleeper("b", replicas=2, min_uptime="50ms")]}]})
    before = pids(init)
    init.ctl("restart", "app", check=True)
    assert {node["state"] for node in nodes(init).values()} == {"running"}
    assert not set(pids(init).values()) & set(before.values())
    init.ctl("stop", "app", check=True)
    assert not init.processes("sleep")
    assert outcome(init.ctl("start", "b.0")) == (
        1, "", "bonsaictl: app is not running; start it first\n")
    init.ctl("start", "app", check=True)
    init.ctl("stop", "a", "b.1", check=True)
    init.ctl("start", "app", check=True)
    assert {node["state"] for node in nodes(init).values()} == {"running"}


@pytest.mark.parametrize("name", ["app", "broken"])
def test_a_start_fails_with_what_it_started(bonsai, name):
    broken = {"name": "broken", "command": "echo no database; exit 3", "ready": {"file": "never"},
              "restart_delay": "1h", "autostart": name == "app"}
    init = start(bonsai, {"children": [
        {"name": "app", "autostart": name != "app", "children": [broken, sleeper("next")]}]})
    assert outcome(init.ctl("start", name)) == (
        1, "", "bonsaictl: broken exited with status 3\n  broken | no database\n")


def test_a_one_shot_is_run_again_to_its_end(bonsai):
    init = start(bonsai, {"children": [
        {"name": "once", "command": "sleep 0.05; echo >>runs", "ready": "exit"},
        {"name": "nightly", "command": "echo >>runs", "schedule": "every 24h", "ready": "exit"},
        sleeper("web")]})
    for count, arguments in enumerate([("start", "once"), ("restart", "once"),
                                       ("start", "nightly")], 2):
        init.ctl(*arguments, check=True)
        assert len(bonsai.lines("runs")) == count
    assert init.ctl("health").returncode == 0 and "next run in" in init.ctl("status").stdout


@pytest.mark.parametrize("overtaker, message", [
    (["stop", "late"], "late was stopped"), (["stop", "app"], "late was stopped"),
    (["shutdown"], "")])
def test_a_start_that_is_overtaken_fails(bonsai, overtaker, message):
    init = start(bonsai, {"children": [{"name": "app", "children": [
        {"name": "late", **gated("never"), "autostart": False}]}]})
    starting = init.popen("bonsaictl", "start", "late")
    wait_state(init, "late", "starting")
    init.ctl(*overtaker, check=True)
    status, _, stderr = finish(starting)
    assert status != 0 and message in stderr


def test_racing_commands_never_give_two_copies(bonsai):
    init = start(bonsai, {"children": [
        {"name": "only", "command": "flock -n -F lock sleep 1000 || touch twice",
         "ready": {"after": "5ms"}}]})
    race = "for i in 1 2 3 4 5 6 7 8; do bonsaictl $0 only; done"
    for racer in [init.popen("sh", "-c", race, verb)
                  for verb in ("start", "stop", "restart", "restart")]:
        finish(racer)
    init.ctl("start", "only", check=True)
    init.wait_process("sleep")
    assert len(init.processes("sleep")) == 1 and not bonsai.exists("twice")


def test_signal(bonsai):
    listener = "trap 'echo >>got' USR1; touch $BONSAI_NAME; while :; do sleep 0.01; done"
    init = start(bonsai, {"children": [
        {"name": "ear", "command": listener, "replicas": 2, "stop_group": False},
        sleeper("off", autostart=False)]})
    init.wait_file("ear.0")
    init.wait_file("ear.1")
    init.ctl("signal", "usr1", "ear", check=True)
    init.wait_file("got", 2)
    assert outcome(init.ctl("signal", "1", "off")) == (1, "", "bonsaictl: off is not running\n")


@pytest.mark.parametrize("arguments, status", [([], 0), (["42"], 42)])
def test_shutdown(bonsai, arguments, status):
    init = start(bonsai, {"children": [slow_to_stop("slow")]})
    command = init.popen("bonsaictl", "shutdown", *arguments)
    init.wait_file("stopping")
    assert command.poll() is None
    assert outcome(init.ctl("start", "slow")) == (1, "", "bonsaictl: bonsai is shutting down\n")
    bonsai.write("may-stop", "")
    assert finish(command) == (0, "", "") and init.wait() == status


def test_shutdown_from_within_does_not_wait_for_itself(bonsai):
    variables = [f"{name}={value}" for name, value in NO_LEAK_CHECK.items()]
    init = bonsai.run({"children": [sleeper("web")]}, "--", "env", *variables, "sh", "-c",
                      "trap : TERM; bonsaictl shutdown 5; echo returned $?")
    assert (init.status, init.stdout) == (5, "returned 0\n")


def test_add_passes_its_arguments_on_as_they_are(bonsai):
    init = start(bonsai, POOL, env={"SECRET": "hidden"})
    words = ["${SECRET}", "$${x}", "a: b # c", 'q"\\\n', "", "-f", "é\x7f\x85\u2028"]
    init.ctl("add", "pool", "echo", "--restart", "temporary", "--", "sh", "-c",
             'printf "%s\\0" "$FROM" "$@" >words; exec sleep 1000', "sh", *words, check=True)
    init.wait_for(lambda: len(init.processes("sleep")) == 2)
    assert bonsai.read("words").split("\0") == ["defaults", *words, ""]
    init.ctl("signal", "KILL", "echo", check=True)
    init.wait_for(lambda: "echo" not in nodes(init))


def test_add_from_a_file_and_remove(bonsai):
    init = start(bonsai, POOL)
    bonsai.write("child.yaml", slow_to_stop("slow"))
    init.ctl("add", "pool", "-f", "child.yaml", check=True)
    assert bonsai.exists("trapped") and nodes(init)["slow"]["parent"] == "pool"
    removal = init.popen("bonsaictl", "remove", "slow")
    init.wait_file("stopping")
    assert removal.poll() is None
    bonsai.write("may-stop", "")
    assert finish(removal)[0] == 0 and "slow" not in nodes(init)
    init.ctl("add", "pool", "-f", "-", input=json.dumps(sleeper("slow")), check=True)


def test_additions_that_are_refused_cost_nothing(bonsai):
    init = start(bonsai, POOL)
    bonsai.write("bad.yaml", "name: x\ncomand: y\n")
    bonsai.write("wide.yaml", "name: x\n".encode("utf-16"))

    def refusal(*arguments):
        done = init.ctl(*arguments)
        assert done.returncode == 1
        return done.stderr

    assert "No such file" in refusal("add", "pool", "x", "--", "no-such-program")
    assert "bad.yaml:2:1" in refusal("add", "pool", "-f", "bad.yaml")
    assert "UTF-8" in refusal("add", "pool", "-f", "wide.yaml")
    assert "in use" in refusal("add", "pool", "web", "--", "true")
    assert "dynamic" in refusal("add", "web", "x", "--", "true")
    assert "reload" in refusal("remove", "web")
    for name in "xy":
        init.ctl("add", "pool", name, "sleep", "1000", check=True)
    assert "max_children" in refusal("add", "pool", "z", "--", "true")
    assert nodes(init)["pool"]["restarts"] == 0 and init.ctl("health").returncode == 0


def test_scale_leaves_the_others_alone(bonsai):
    init = start(bonsai, {"children": [sleeper("job", replicas=2, ready={"after": "20ms"}),
                                       sleeper("web")]})
    before = pids(init)
    assert init.ctl("scale", "job", "4").stdout == "add job.2\nadd job.3\n"
    assert {node["state"] for node in nodes(init).values()} == {"running"}
    assert before.items() < pids(init).items()
    init.ctl("scale", "job", "1", check=True)
    assert pids(init) == {"job.0": before["job.0"], "web": before["web"]}
    assert len(init.processes("sleep")) == 2
    assert init.ctl("scale", "web", "2").returncode == 1


def test_route(bonsai):
    init = start(bonsai, {"children": [sleeper("job", replicas=3), sleeper("web")]})

    def owners(keys):
        return init.run("xargs", "-n1", "bonsaictl", "route", "job", "--",
                        input=" ".join(keys)).stdout.split()

    assert owners(["0", "4", "-5", "1" + "0" * 30]) == ["job.0", "job.1", "job.2", "job.1"]
    keys = [f"user-{number}" for number in range(60)]
    first = owners(keys)
    assert min(first.count(f"job.{number}") for number in range(3)) >= 10
    init.ctl("stop", "job.1", check=True)
    assert owners(keys) == first
    assert outcome(init.ctl("route", "web", "k")) == (1, "", "bonsaictl: web has no replicas\n")


@pytest.mark.parametrize("gets_ready", [False, True])
def test_a_rolling_restart_halts_at_the_first_failure(bonsai, gets_ready):
    bonsai.write("run", "echo >&3; exec sleep 1000")
    init = start(bonsai, {"children": [{"name": "web", "command": "sh run", "replicas": 3,
                                        "ready": {"fd": 3}, "restart_delay": "1h"}]})
    before = pids(init)
    getting_ready = f"{await_file('go')}; echo >&3" if gets_ready else ":"
    init.wait_for(lambda: len(init.processes("sleep")) == 3)
    bonsai.write("run", f"{getting_ready}; {await_file('crash')}; exit 9")
    rolling = init.popen("bonsaictl", "restart", "--rolling", "web")
    wait_state(init, "web.0", "starting")
    # So the crash comes within the second that the client counts, however long it takes.
    with frozen(init.wait_process("bonsaictl restart")):
        bonsai.write("go", "")
        wait_state(init, "web.0", "running" if gets_ready else "starting")
        bonsai.write("crash", "")
        wait_state(init, "web.0", "waiting")
    status, _, stderr = finish(rolling)
    assert status == 1 and "status 9" in stderr and "halted at web.0" in stderr
    assert ("did not stay up for 1s" in stderr) == gets_ready
    assert pids(init) == {**before, "web.0": None}


def test_a_rolling_restart_of_gunicorn_fails_no_request(bonsai):
    bonsai.write("app.py", """
        def app(environ, respond):
            respond("200 OK", [("Content-Length", "2")])
            return [b"ok"]
        # Until about now, a gunicorn worker would miss a TERM.
        print("imported", flush=True)
    """)
    bonsai.write("load.py", """
        import os, urllib.request
        served = 0
        while not os.path.exists("enough"):
            assert urllib.request.urlopen("http://127.0.0.1:8000/").read() == b"ok"
            served += 1
            open("loaded", "w").close()
        print(served)
    """)
    init = start(bonsai, {"children": [
        {"name": "web", "command": "gunicorn app:app", "replicas": 4, "listen": ["127.0.0.1:8000"],
         "ready": {"log": "imported"}}]})
    load = [init.popen("/usr/bin/python3", "load.py") for _ in range(2)]
    init.wait_file("loaded")
    before = pids(init)
    done = init.ctl("restart", "--rolling", "web", check=True)
    bonsai.write("enough", "")
    assert done.stdout.splitlines() == [f"restarted web.{number}" for number in range(4)]
    assert not set(pids(init).values()) & set(before.values())
    for status, served, errors in map(finish, load):
        assert (status, errors) == (0, "") and int(served) > 0


def test_a_waiting_client_that_dies_changes_nothing(bonsai):
    init = start(bonsai, {"children": [{"name": "late", **gated("go"), "autostart": False}]})
    starting = init.popen("bonsaictl", "start", "late")
    wait_state(init, "late", "starting")
    init.wait_process("bonsaictl start").signal(signal.SIGKILL)
    finish(starting)
    wait_served(init, 0)
    bonsai.write("go", "")
    wait_state(init, "late", "running")


def test_the_example_of_dynamic_children(bonsai):
    init = start(bonsai, example("dynamic-children.yaml"))
    init.ctl("add", "tenants", "acme", "--", "sh", "-c",
             'echo "serving $BONSAI_NAME on $PLAN"; exec sleep 1000', check=True)
    init.wait_stdout("serving acme on basic")
    assert "active 1" in init.ctl("count", "tenants").stdout
    init.ctl("remove", "acme", check=True)
    assert not init.processes("sleep")


def test_the_example_of_partitions(bonsai):
    init = start(bonsai, example("partitions.yaml"))
    init.run("sh", "-c", 'echo apple >>"$(bonsaictl route counter apple).queue"', check=True)
    owner = init.ctl("route", "counter", "apple").stdout.strip()
    init.wait_stdout(f"{owner} | partition {owner[-1]} counted apple")


def test_the_example_of_a_task_pool(bonsai):
    init = start(bonsai, example("task-pool.yaml"))
    done = init.run("sh", "-c", "seq 10 | bonsaictl map --in tasks -j 4 --timeout 30s --retries 2 "
                                "-- expr {} '*' {}")
    assert outcome(done) == (0, "".join(f"{number ** 2}\n" for number in range(1, 11)), "")


@pytest.mark.parametrize("verb", ["start", "restart"])
@pytest.mark.parametrize("keys", [{}, {"replicas": 2}])
def test_a_missing_program_is_refused_and_changes_nothing(bonsai, verb, keys):
    init = start(bonsai, {"children": [
        sleeper("a"), sleeper("off", autostart=False),
        {"name": "m", "command": "./nope", "autostart": False, **keys}]})
    before = pids(init)
    done = init.ctl(verb, "off", "m")
    assert done.returncode == 1 and "the program of `./nope` was not found" in done.stderr
    assert pids(init) == before and nodes(init)["m"]["state"] == "stopped"


def test_wait_and_health_agree_on_a_failure_until_it_is_stopped(bonsai):
    init = start(bonsai, {"children": [
        sleeper("a"), {"name": "m", "command": "false", "ready": "exit", "autostart": False}]})
    assert [init.ctl(*words).returncode for words in (["start", "m"], ["health"])] == [1, 1]
    assert outcome(init.ctl("wait")) == (1, "", "bonsaictl: m exited with status 1\n")
    init.ctl("stop", "m", check=True)
    assert nodes(init)["m"]["state"] == "stopped"
    assert [init.ctl(verb).returncode for verb in ("wait", "health")] == [0, 0]


def test_a_child_that_is_being_removed(bonsai):
    init = start(bonsai, {"dynamic": True})
    init.ctl("add", "root", "-f", "-", input=json.dumps(slow_to_stop("x")), check=True)
    assert init.ctl("stop", "z").stderr == "bonsaictl: nothing is named z\n"
    first = init.popen("bonsaictl", "remove", "x")
    init.wait_file("stopping")
    second = init.popen("bonsaictl", "remove", "x")
    wait_served(init, 2)
    assert nodes(init, "x")["x"]["state"] == "stopping"
    for words in ["start", "x"], ["add", "root", "x", "--", "true"]:
        assert outcome(init.ctl(*words)) == (1, "", "bonsaictl: x is being removed\n")
    bonsai.write("may-stop", "")
    assert finish(first) == finish(second) == (0, "", "")


def test_a_roll_passes_over_a_replica_that_is_scaled_away(bonsai):
    init = start(bonsai, {"children": [
        sleeper("w", replicas=2, ready={"command": "test ! -e hold"})]})
    hold = bonsai.write("hold", "")
    rolling = init.popen("bonsaictl", "restart", "--rolling", "w")
    wait_state(init, "w.0", "starting")
    init.ctl("scale", "w", "1", check=True)
    hold.unlink()
    assert finish(rolling) == (0, "restarted w.0\n", "")


def test_a_key_may_look_like_an_option(bonsai):
    init = start(bonsai, {"children": [sleeper("w", replicas=3)]})
    for key in "-5", "--help":
        owner = init.ctl("route", "w", key, check=True).stdout
        assert owner.startswith("w.") and owner == init.ctl("route", "w", "--", key).stdout
