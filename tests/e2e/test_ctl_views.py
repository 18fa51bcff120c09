"""The verbs that only look: status, count, health, wait, logs, events, metrics and timeline."""

import json
import re
import signal

import pytest

from actors import await_file
from control import (finish, following, frozen, gated, nodes, on_terminal, outcome, pids, reachable,
                     sleeper, start, wait_served, wait_state)
from harness import wait_for

TREE = {"strategy": "rest_for_one", "children": [
    {"name": "migrate", "command": "true", "ready": "exit"},
    sleeper("db"),
    {"name": "app", "order": "parallel", "intensity": 5, "children": [
        sleeper("web", restart_delay="1h", retries=4), sleeper("job", replicas=2),
        sleeper("spare", autostart=False)]}]}
COLOUR = re.compile("\033\\[[0-9]*m")


def crash(init, name):
    init.ctl("signal", "KILL", name, check=True)
    wait_state(init, name, "waiting")


def test_status_as_json(bonsai):
    init = start(bonsai, TREE)
    found = nodes(init)
    assert [(node["name"], node["kind"], node["parent"], node["state"])
            for node in found.values()] == [
        ("(root)", "supervisor", None, "running"), ("migrate", "worker", "(root)", "done"),
        ("db", "worker", "(root)", "running"), ("app", "supervisor", "(root)", "running"),
        ("web", "worker", "app", "running"), ("job", "supervisor", "app", "running"),
        ("job.0", "worker", "job", "running"), ("job.1", "worker", "job", "running"),
        ("spare", "worker", "app", "stopped")]
    assert {node["pid"] for node in found.values()} == {
        None, *(process.inner_pid for process in init.processes("sleep"))}
    assert list(nodes(init, "job")) == ["job", "job.0", "job.1"]
    assert nodes(init, "job")["job"]["parent"] == "app"


def test_status_says_what_is_wrong_and_why(bonsai):
    init = start(bonsai, TREE)
    crash(init, "web")
    text = init.ctl("status", check=True).stdout
    assert re.search(r"├─ web +waiting +- +- +0 +was killed by SIGKILL, \S+ ago; "
                     r"next try in 59m\S*; 3 of 4 retries left\n", text), text
    assert re.search(r"└─ app +running .* [45] of 5 restarts left\n", text)
    assert "\033" not in text
    web = nodes(init)["web"]
    assert (web["last_status"], web["retries_left"]) == (137, 3) and web["next_start"] > 3000


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_status_fits_a_terminal(bonsai, env, coloured):
    init = start(bonsai, TREE)
    crash(init, "web")
    child, screen = on_terminal(init, "bonsaictl", "status", env=env)
    assert child.wait() == 0
    wait_for(lambda: "spare" in screen.text)
    assert ("\033[31mwaiting" in screen.text) == coloured == ("\033" in screen.text)
    lines = COLOUR.sub("", screen.text).splitlines()
    assert max(map(len, lines)) <= 80 and any("retries left" in line for line in lines)
    screen.close()


def test_a_workers_own_words_stay_text(bonsai):
    script = ("import os, socket, time; name = os.environ['NOTIFY_SOCKET'].replace('@', chr(0), 1);"
              "socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto("
              r"b'STATUS=a\"\\\xff b\x1b[2J\nREADY=1', name); time.sleep(1000)")
    init = start(bonsai, {"children": [
        {"name": "odd", "command": ["/usr/bin/python3", "-c", script], "ready": "notify"}]})
    assert nodes(init)["odd"]["note"].startswith('a"\\\ufffd b')
    assert b"\033" not in init.ctl("status", text=False).stdout


def test_status_of_a_large_tree(bonsai):
    init = start(bonsai, {"children": [{"name": "many", "children": [
        sleeper(f"worker-{number}", autostart=False) for number in range(20000)]}]})
    assert len(nodes(init)) == 20002
    assert init.ctl("status").stdout.count("stopped") == 20000


def test_watch_redraws_on_a_change(bonsai):
    init = start(bonsai, TREE)
    with following(init, "status", "--watch", "--json") as out:
        wait_for(lambda: out.text.endswith("\n"))
        init.ctl("start", "spare", check=True)
        wait_for(lambda: out.text.endswith("\n")
                 and json.loads(out.text.splitlines()[-1])[-1]["state"] == "running")


def test_watch_on_a_terminal_keeps_to_its_height(bonsai):
    init = start(bonsai, TREE)
    child, screen = on_terminal(init, "bonsaictl", "status", "--watch", rows=6)
    wait_for(lambda: screen.text.count("\033[H") >= 2)
    assert screen.text.split("\033[H")[1].count("\n") == 5 and "spare" not in screen.text
    init.stop()
    child.wait()
    screen.close()


def test_count(bonsai):
    init = start(bonsai, TREE)
    assert json.loads(init.ctl("count", "app", "--json").stdout) == {
        "active": 2, "workers": 2, "supervisors": 1, "specs": 3}
    assert init.ctl("count").stdout == "active 2\nworkers 2\nsupervisors 1\nspecs 3\n"
    assert outcome(init.ctl("count", "db")) == (1, "", "bonsaictl: db is not a supervisor\n")


def test_health_names_what_should_be_up_and_is_not(bonsai):
    init = start(bonsai, TREE)
    assert outcome(init.ctl("health")) == (0, "healthy\n", "")
    assert outcome(init.ctl("health", "spare")) == (1, "spare: stopped\n", "")
    crash(init, "web")
    assert outcome(init.ctl("health")) == (1, "web: waiting (was killed by SIGKILL)\n", "")
    assert init.ctl("health", "db", "migrate", "job").returncode == 0
    assert init.ctl("health", "--live").returncode == 0
    init.ctl("stop", "web", check=True)
    assert init.ctl("health").returncode == 0


def test_health_fails_before_readiness_and_at_the_first_failed_check(bonsai):
    check = {"command": "test -e fine", "interval": "20ms", "timeout": "1m", "failures": 100000}
    bonsai.write("fine", "")
    init = reachable(bonsai.start({"children": [{"name": "web", **gated("go"), "health": check}]}))
    assert init.ctl("health").stdout.startswith("web: starting")
    bonsai.write("go", "")
    init.wait_for(lambda: init.ctl("health").returncode == 0)
    (bonsai.dir / "fine").unlink()
    init.wait_for(lambda: init.ctl("health").stdout.startswith("web: unhealthy ("))
    assert nodes(init)["web"]["unhealthy"] and "unhealthy" in init.ctl("status").stdout


def test_health_fails_while_draining(bonsai):
    init = start(bonsai, {"shutdown_delay": "1h", "children": [sleeper("web")]})
    init.signal(signal.SIGTERM)
    init.wait_stderr("stopping on")
    assert outcome(init.ctl("health")) == (1, "bonsai: shutting down\n", "")
    assert init.ctl("health", "--live").returncode == 0


def test_wait(bonsai):
    init = reachable(bonsai.start({"children": [sleeper("db"), {"name": "web", **gated("go")}]}))
    assert init.ctl("wait", "db").returncode == 0
    assert outcome(init.ctl("wait", "--timeout", "50ms")) == (
        1, "", "bonsaictl: timed out: web is starting\n")
    waiting = init.popen("bonsaictl", "wait")
    wait_served(init, 1)
    bonsai.write("go", "")
    assert finish(waiting) == (0, "", "")


def test_wait_outlasts_failures_but_not_the_last(bonsai):
    flaky = "echo >>tries; test $(wc -l <tries) -ge 3 && test -e go"
    init = reachable(bonsai.start({"order": "parallel", "children": [
        {"name": "flaky", "command": flaky, "ready": "exit", "restart": "transient",
         "retries": "unlimited", "restart_delay": "10ms"},
        {"name": "doomed", "command": "exit 7", "ready": "exit", "autostart": False},
        sleeper("web")]}))
    waiting = init.popen("bonsaictl", "wait", "flaky")
    init.wait_file("tries", len(bonsai.lines("tries")) + 5)
    bonsai.write("go", "")
    assert finish(waiting)[0] == 0
    assert init.ctl("start", "doomed").returncode == 1
    assert outcome(init.ctl("wait", "doomed")) == (
        1, "", "bonsaictl: doomed exited with status 7\n")


def test_wait_with_a_timeout_also_waits_for_bonsai(bonsai):
    bonsai.write("tree.yaml", {"children": [sleeper("web")]})
    init = bonsai.start(["-c", f"{await_file('go')}; exec bonsai -f tree.yaml"],
                        program="/bin/sh")
    assert init.ctl("wait").returncode == 3
    waiting = init.popen("bonsaictl", "wait", "--timeout", "10m")
    init.wait_process("bonsaictl wait")
    bonsai.write("go", "")
    assert finish(waiting)[0] == 0


TALKERS = {"children": [
    {"name": "one", "command": f"echo first; {await_file('go')}; echo later >&2; sleep 1000"},
    {"name": "second", "command": "echo hello; sleep 1000"}]}


def test_logs(bonsai):
    init = start(bonsai, TALKERS)
    init.wait_stdout("first")
    init.wait_stdout("hello")
    assert init.ctl("logs").stdout == "one    | first\nsecond | hello\n"
    with following(init, "logs", "-f", "one") as out:
        wait_for(lambda: out.text == "first\n")
        init.ctl("restart", "second", check=True)
        init.wait_stdout("hello", 2)
        bonsai.write("go", "")
        wait_for(lambda: out.text == "first\nlater\n")


def test_a_follower_that_does_not_read_holds_nobody_up(bonsai):
    flood = f"echo begin; {await_file('go')}; seq 1000000; touch done; sleep 1000"
    init = start(bonsai, {"children": [
        {"name": "flood", "command": flood, "log": {"file": "/dev/null"}}]})
    errors = bonsai.dir / "errors"
    with errors.open("w") as file, following(init, "logs", "-f", stderr=file) as out:
        wait_for(lambda: "begin" in out.text)
        with frozen(init.wait_process("bonsaictl logs")):
            bonsai.write("go", "")
            init.wait_file("done")
            assert init.ctl("health").returncode == 0
        wait_for(lambda: re.search(r"skipped \d+ lines", errors.read_text()))


def test_events(bonsai):
    init = start(bonsai, {"children": [sleeper("web"), sleeper("other")]})
    with following(init, "events", "web") as out:
        wait_served(init, 1)
        old = pids(init)["web"]
        init.ctl("restart", "other", check=True)
        init.ctl("signal", "KILL", "web", check=True)
        wait_for(lambda: '"running"' in out.text)
        events = [json.loads(line) for line in out.text.splitlines()]
    assert [(event["name"], event["event"], event["state"]) for event in events] == [
        ("web", "exit", "stopping"), ("web", "state", "waiting"), ("web", "state", "starting"),
        ("web", "state", "running")]
    assert (events[0]["pid"], events[0]["status"], events[0]["failed"]) == (old, 137, True)
    assert (events[-1]["pid"], events[-1]["restarts"]) == (pids(init)["web"], 1)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z", events[0]["time"])


def test_metrics(bonsai):
    init = start(bonsai, TREE)
    init.ctl("restart", "db", check=True)
    crash(init, "web")
    samples, families = {}, []
    for line in init.ctl("metrics", check=True).stdout.splitlines():
        if line.startswith("# TYPE"):
            families.append(re.fullmatch(r"# TYPE (\w+) (gauge|counter)", line)[1])
        elif not line.startswith("# HELP"):
            series, name, value = re.fullmatch(
                r'((\w+)(?:\{\w+="[^"\\]*"(?:,\w+="[^"\\]*")*\})?) ([\d.]+)', line).groups()
            assert name == families[-1] and series not in samples
            samples[series] = float(value)
    assert len(set(families)) == len(families)
    assert samples['bonsai_restarts_total{name="db",kind="worker"}'] == 1
    assert samples['bonsai_up{name="web",kind="worker"}'] == 0
    assert samples['bonsai_state{name="web",kind="worker",state="waiting"}'] == 1
    assert samples['bonsai_last_exit_status{name="web",kind="worker"}'] == 137


def test_timeline(bonsai):
    init = start(bonsai, {"children": [
        sleeper("slow", ready={"after": "300ms"}), sleeper("next"), sleeper("again"),
        sleeper("off", autostart=False)]})
    init.ctl("restart", "again", check=True)
    _, root, slow, following_it, again, off = init.ctl("timeline").stdout.splitlines()
    assert "░" in root and max(len(root), len(slow), len(following_it)) <= 80
    assert following_it.index("█") >= slow.rindex("█") >= slow.index("█")
    assert again.endswith("restarted later") and off.endswith("stopped")


@pytest.mark.one_backend
@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "usage"), (["staus"], 2, "did you mean status?"),
    (["status", "--jsn"], 2, "did you mean --json?"), (["status", "a", "b"], 2, "usage"),
    (["stop"], 2, "usage"), (["stop", ""], 2, "empty"), (["scale", "job", "x"], 2, "a number"),
    (["signal", "NOPE", "db"], 2, "no signal"), (["wait", "--timeout"], 2, "needs a value"),
    (["wait", "--timeout=soon"], 2, "duration"), (["shutdown", "256"], 2, "0 to 255"),
    (["map", "-j0", "true"], 2, "-j"), (["add", "app", "x"], 2, "COMMAND"),
    (["status", "wbe"], 1, "did you mean web?"), (["logs", "zzzzzz"], 1, "nothing is named")])
def test_mistakes(bonsai, arguments, status, message):
    done = start(bonsai, TREE).ctl(*arguments)
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr


@pytest.mark.one_backend
def test_output_that_cannot_be_written_is_a_failure(bonsai):
    done = start(bonsai, TREE).run("sh", "-c", "bonsaictl status >/dev/full")
    assert done.returncode == 1 and "No space left" in done.stderr
