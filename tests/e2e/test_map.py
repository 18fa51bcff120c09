"""`bonsaictl map`: supervised tasks, one for each line of input."""

import os
import re
import signal
import subprocess

import pytest

from actors import await_file
from control import (finish, following, nodes, on_terminal, outcome, sleeper, start, wait_served,
                     wait_state)
from harness import SANITIZED, wait_for

TREE = {"intensity": 0, "children": [sleeper("web"), {
    "name": "pool", "dynamic": True, "max_children": 2,
    "defaults": {"env": {"FROM": "defaults"}, "umask": "027", "ready": {"tcp": 1}}}]}


def lines(items):
    return "".join(f"{item}\n" for item in items)


def each(init, items, script, *flags, **options):
    """Runs a shell script for each item, which is its $0."""
    return init.ctl("map", *flags, "--", "sh", "-c", script, input=lines(items), **options)


def begin(init, items, script, *flags, **options):
    with init.bonsai.write("items", lines(items)).open() as file:
        return init.popen("bonsaictl", "map", *flags, "--", "sh", "-c", script, stdin=file,
                          **options)


def tasks(init):
    return [node for node in nodes(init).values() if node.get("task")]


def test_an_item_is_always_one_argument(bonsai):
    init = start(bonsai, TREE)
    items = ["a b", "$HOME;`x`", "'\"", "-n", "{}", "${PATH}", "é"]
    assert init.ctl("map", "printf", "[%s]\n", input=lines(items)).stdout == lines(
        f"[{item}]" for item in items)
    assert init.ctl("map", "--", "printf", "%s|%s\n", "<{}>", "{}{}", input="x y").stdout == (
        "<x y>|x yx y\n")
    assert init.ctl("map", "-0", "printf", "[%s]", input=b"a\nb\0\0\xff\r").stdout == (
        b"[a\nb][][\xff\r]")


def test_input_as_people_save_it(bonsai):
    init = start(bonsai, TREE)
    assert init.ctl("map", "printf", "[%s]", input=b"\xef\xbb\xbfa\r\n\r\n \n b\r\nc").stdout == (
        b"[a][ ][ b][c]")
    assert outcome(init.ctl("map", "false", input="")) == (0, "", "")


@pytest.mark.parametrize("bad, message", [("a\0b", "use -0"), ("x" * 200000, "128 KiB")],
                         ids=["nul", "long"])
def test_bad_input_ends_it_after_the_items_before(bonsai, bad, message):
    init = start(bonsai, TREE)
    status, stdout, stderr = finish(begin(init, ["fine", bad, "never"], "echo $0"))
    assert (status, stdout) == (1, "fine\n") and message in stderr


def test_large_items(bonsai):
    init = start(bonsai, TREE)
    assert each(init, ["x" * 100000] * 100, "echo ${#0}", "-j60").stdout == "100000\n" * 100
    done = init.ctl("map", "echo", "{}{}{}", input=lines(["x" * 100000, "y"]))
    assert (done.returncode, done.stdout) == (1, "yyy\n") and "256 KiB" in done.stderr


def test_output_comes_whole_and_in_order(bonsai):
    init = start(bonsai, TREE)
    script = ("printf '%s(' $0; printf '%s' $0 >&2; touch $0; "
              f"{await_file('3')}; sleep 0.0$((4 - $0)); echo ')'; echo '!' >&2")
    assert outcome(each(init, [1, 2, 3], script, "-j3")) == (0, "1()\n2()\n3()\n", "1!\n2!\n3!\n")
    merged = each(init, [1, 2, 3], script, "-j3", stderr=subprocess.STDOUT)
    assert merged.stdout == "1(1)\n!\n2(2)\n!\n3(3)\n!\n"


@pytest.mark.parametrize("flags, early, whole", [([], "1\n", "1\n1.\n2\n2.\n"),
                                                 (["--unordered"], "2\n2.\n", "2\n2.\n1\n1.\n")])
def test_which_task_is_heard_first(bonsai, flags, early, whole):
    init = start(bonsai, TREE)
    script = f"echo $0; test $0 = 2 || {await_file('go')}; echo $0.; touch done"
    with bonsai.write("items", "1\n2\n").open() as items, following(
            init, "map", "-j2", *flags, "sh", "-c", script, stdin=items) as out:
        init.wait_file("done")
        wait_for(lambda: out.text == early)
        bonsai.write("go", "")
        wait_for(lambda: out.text == whole)


@pytest.mark.parametrize("flags", [[], ["--unordered"]])
def test_output_beyond_the_buffers_waits_and_is_not_lost(bonsai, flags):
    init = start(bonsai, TREE)
    size = 20 << 20
    done = each(init, "abc", f"head -c {size} /dev/zero | tr '\\0' $0", "-j3", *flags)
    letters = done.stdout[::size]
    assert done.returncode == 0 and (sorted(letters) if flags else list(letters)) == list("abc")
    assert done.stdout == "".join(letter * size for letter in letters)


def test_the_buffers_are_bounded_behind_a_slow_task_that_is_retried(bonsai):
    init = start(bonsai, TREE)
    script = (f"if test $0 = 0; then {await_file('go')}; mkdir tried 2>/dev/null && exit 1; fi; "
              "head -c 4000000 /dev/zero; echo >>finished")
    mapping = begin(init, range(30), script, "-j2", "--retries", "1", stdout=subprocess.DEVNULL)
    init.wait_file("finished", 4)
    init.wait_for(lambda: [head for head in init.processes("head") if head.state == "S"])
    client = init.wait_process("bonsaictl map")
    assert len(bonsai.lines("finished")) == 4
    assert SANITIZED or int(client.status["VmHWM"].split()[0]) < 20000
    bonsai.write("go", "")
    assert finish(mapping) == (0, None, "") and len(bonsai.lines("finished")) == 30


@pytest.mark.skipif(SANITIZED, reason="the sanitizer keeps freed memory")
def test_many_items_behind_a_slow_task_take_no_more_memory(bonsai):
    init = start(bonsai, TREE)
    mapping = init.popen("bonsaictl", "map", "-j3", "--", "{}", stdin=subprocess.PIPE)
    bonsai.write("slow", "#!/bin/sh\n" + await_file("go"), 0o755)
    bonsai.write("mark", "#!/bin/sh\necho >>marks", 0o755)
    client = init.wait_process("bonsaictl map")
    used = []
    for batch in ("./slow\n" + "true\n" * 500, "true\n" * 4000):
        mapping.stdin.write(batch + "./mark\n")
        mapping.stdin.flush()
        init.wait_file("marks", len(used) + 1)
        used.append(sum(int(process.status["RssAnon"].split()[0])
                        for process in (client, init.process)))
    bonsai.write("go", "")
    assert finish(mapping) == (0, "", "") and used[1] - used[0] < 150


@pytest.mark.parametrize("flags, most", [(["-j", "3"], 3), (["-j9", "--in", "pool"], 2)])
def test_no_more_run_at_once_than_allowed(bonsai, flags, most):
    init = start(bonsai, TREE)
    script = f"echo + >>log; {await_file('go')}; echo - >>log"
    mapping = begin(init, range(20), script, *flags)
    init.wait_file("log", most)
    init.wait_for(lambda: [task["state"] for task in tasks(init)] == ["running"] * most)
    assert init.ctl("health").returncode == 0
    bonsai.write("go", "")
    assert finish(mapping)[0] == 0 and not tasks(init)
    log = bonsai.lines("log")
    assert len(log) == 40
    assert max(2 * log[:end].count("+") - end for end in range(41)) == most


def test_the_default_is_one_task_for_each_cpu(bonsai):
    init = start(bonsai, TREE)
    done = init.run("taskset", "-c", min(os.sched_getaffinity(0)), "bonsaictl", "map", "sh", "-c",
                    "mkdir alone && sleep 0.02 && rmdir alone", input=lines(range(5)))
    assert outcome(done) == (0, "", "")


def test_tasks_get_the_clients_surroundings_and_the_defaults(bonsai):
    init = start(bonsai, TREE, env={"BONSAIS": "own"})
    (bonsai.dir / "here").mkdir()
    script = "echo $PWD $MINE $FROM ${BONSAIS-none} ${LISTEN_FDS-none} $(umask) $BONSAI_NAME; cat"
    done = init.run("env", "-C", "here", "MINE=${BONSAIS}", "LISTEN_FDS=1", "BONSAI_NAME=x",
                    "bonsaictl", "map", "--in", "pool", "sh", "-c", script, input="1\n")
    assert done.stdout == f"{bonsai.dir}/here ${{BONSAIS}} defaults none none 0027 task:1\n"
    assert init.stdout == ""


def test_a_task_leaves_nothing_to_the_next(bonsai):
    init = start(bonsai, TREE)
    script = "import os; print(os.get_blocking(1), os.listdir('/proc/self/fd')); " \
             "os.set_blocking(1, False)"
    done = init.ctl("map", "-j1", "/usr/bin/python3", "-ISc", script, input=lines(range(20)))
    assert done.stdout == "True ['0', '1', '2', '3']\n" * 20
    assert each(init, "a", "setsid sleep 2000 & echo $0").stdout == "a\n"
    assert not init.processes("sleep 2000")


def test_failures_are_the_clients_alone(bonsai):
    init = start(bonsai, TREE)
    assert outcome(each(init, [0, 3, 0, 4], "echo $0; exit $0")) == (
        1, "0\n3\n0\n4\n", "bonsaictl: the task for `3` exited with status 3\n"
        "bonsaictl: the task for `4` exited with status 4\nbonsaictl: 2 of 4 tasks failed\n")
    assert "cannot run `nope`" in init.ctl("map", "nope", input="1\n").stderr
    assert "not a supervisor" in init.ctl("map", "--in", "web", "true").stderr
    assert init.ctl("health").returncode == 0 and init.stderr == ""


def test_retries_and_timeouts(bonsai):
    init = start(bonsai, TREE)
    done = each(init, [3, 4], "echo >>$0; test $(wc -l <$0) = $0", "--retries", "2")
    assert done.stderr == "bonsaictl: the task for `4` exited with status 1 (tried 3 times)\n"
    assert [len(bonsai.lines(name)) for name in "34"] == [3, 3]
    assert outcome(each(init, [2000], "sleep $0", "--timeout", "50ms")) == (
        1, "", "bonsaictl: the task for `2000` timed out after 50ms\n")
    assert not init.processes("sleep 2000")


def test_when_the_client_dies_its_tasks_are_stopped(bonsai):
    init = start(bonsai, TREE)
    wait_served(init, 0)
    held = init.process.descriptors
    mapping = init.popen("sh", "-c", "yes 2000 | bonsaictl map -j2 sleep")
    init.wait_for(lambda: len(init.processes("sleep 2000")) == 2)
    init.wait_process("bonsaictl map").signal(signal.SIGKILL)
    finish(mapping)
    init.wait_for(lambda: init.process.descriptors == held and not init.processes("sleep 2000"))


def test_when_its_supervisor_stops_it_fails_and_keeps_the_output(bonsai):
    init = start(bonsai, TREE)
    mapping = begin(init, range(9), "echo $0; exec sleep 2000", "--in", "pool", "-j2",
                    "--retries", "5")
    init.wait_for(lambda: len(init.processes("sleep 2000")) == 2)
    init.ctl("stop", "pool", check=True)
    status, stdout, stderr = finish(mapping)
    assert (status, stdout) == (1, "0\n1\n")
    assert "`1` was stopped" in stderr and "pool is not running" in stderr


def test_many_at_once_and_few_descriptors(bonsai):
    for options in ({}, {"through": ["prlimit", "--nofile=128"]}):
        init = start(bonsai, TREE, **options)
        assert outcome(each(init, range(300), "echo $0", "-j200")) == (0, lines(range(300)), "")


def test_a_progress_bar_on_a_terminal(bonsai):
    init = start(bonsai, TREE)
    child, screen = on_terminal(init, "sh", "-c", "seq 4 | bonsaictl map -j1 sh -c "
                                f"'test $0 -lt 3 || {await_file('go')}; echo out$0'")
    wait_for(lambda: " 2/4" in screen.text)
    bonsai.write("go", "")
    assert child.wait() == 0
    wait_for(lambda: "█ 4/4" in screen.text)
    shown = [line.split("\r\033[K")[-1] for line in screen.text.split("\r\n")]
    assert shown[:4] == ["out1", "out2", "out3", "out4"] and len(shown[4]) < 80
    screen.close()


@pytest.mark.root
def test_allow_runs_tasks_as_the_caller(bonsai):
    init = start(bonsai, {"children": [
        {"name": "open", "dynamic": True, "allow": [4321],
         "defaults": {"user": "root", "seccomp": "default"}},
        {"name": "closed", "dynamic": True}]}, env={"SECRET": "bonsai's"})
    caller = ["setpriv", "--reuid=4321", "--regid=4322", "--groups=7,8"]
    script = ("id -u; id -G; echo ${SECRET-none} >/dev/stdout; "
              "grep -E '^(CapPrm|Seccomp):' /proc/self/status; bonsaictl stop closed")
    done = init.run(*caller, "bonsaictl", "map", "--in", "open", "sh", "-c", script, input="1\n")
    assert done.stdout.split() == ["4321", "4322", "7", "8", "none", "CapPrm:", "0" * 16,
                                   "Seccomp:", "2"]
    assert "permission denied" in done.stderr
    for arguments, uid in ((["--in", "closed"], 4321), ([], 4321), (["--in", "open"], 4322)):
        done = init.ctl("map", *arguments, "touch", input="ran\n", uid=uid)
        assert done.returncode == 1 and "permission denied" in done.stderr
    (bonsai.dir / "private" / "inside").mkdir(parents=True)
    (bonsai.dir / "private").chmod(0o700)
    done = init.run("env", "-C", "private/inside", *caller, "bonsaictl", "map", "--in", "open",
                    "ls", input=".\n")
    assert "cannot enter the directory" in done.stderr and not bonsai.exists("ran")


def test_a_task_that_times_out_is_killed_outright(bonsai):
    init = start(bonsai, {"defaults": {"stop_timeout": "unlimited", "stop_signal": "CONT"},
                          "dynamic": True})
    assert outcome(each(init, [2000], "sleep $0", "--timeout", "50ms")) == (
        1, "", "bonsaictl: the task for `2000` timed out after 50ms\n")


def test_an_abandoned_task_can_be_hurried(bonsai):
    init = start(bonsai, {"defaults": {"stop_timeout": "unlimited", "stop_signal": "CONT"},
                          "dynamic": True})
    mapping = begin(init, [2000], "exec sleep $0")
    init.wait_process("sleep 2000")
    init.wait_process("bonsaictl map").signal(signal.SIGKILL)
    finish(mapping)
    wait_state(init, "task:1", "stopping")
    init.ctl("signal", "KILL", "task:1", check=True)
    init.wait_for(lambda: "task:1" not in nodes(init))


def test_an_open_pool_keeps_the_tree_from_being_idle(bonsai):
    init = start(bonsai, {"children": [sleeper("last", restart="temporary")]})
    mapping = begin(init, [1, 2, 3], f"touch begun; {await_file('go')}; echo $0 >>ran", "-j1")
    init.wait_file("begun")
    init.wait_process("sleep 1000").signal(signal.SIGKILL)
    wait_state(init, "last", "failed")
    bonsai.write("go", "")
    finish(mapping)
    assert init.wait() == 128 + signal.SIGKILL and bonsai.lines("ran") == ["1", "2", "3"]


def test_a_pool_waits_while_its_supervisor_restarts(bonsai):
    init = start(bonsai, TREE)
    mapping = begin(init, [2000, 0], "sleep $0; echo $0", "-j1", "--in", "pool")
    init.wait_process("sleep 2000")
    init.ctl("restart", "pool", check=True)
    assert finish(mapping) == (1, "0\n", "bonsaictl: the task for `2000` was stopped\n")


@pytest.mark.parametrize("where, mask", [("root", "0077"), ("pool", "0027")])
def test_a_task_gets_the_umask_of_its_client_or_of_defaults(bonsai, where, mask):
    done = start(bonsai, TREE).run(
        "sh", "-c", f"umask 077; echo 1 | bonsaictl map --in {where} sh -c umask")
    assert outcome(done) == (0, mask + "\n", "")


def test_the_progress_bar_makes_way_for_output_through_a_pipe(bonsai):
    init = start(bonsai, TREE)
    script = f"echo out$0; {await_file('end')}"
    child, screen = on_terminal(
        init, "sh", "-c", f"seq 1 | bonsaictl map sh -c '{await_file('go')}; {script}' | cat")
    wait_for(lambda: " 0/1" in screen.text)
    bonsai.write("go", "")
    wait_for(lambda: "out1" in screen.text)
    # The bar may be back before a slow `cat` writes, but it has first been erased for the line.
    assert re.search(r"\r\033\[K(out1|\r)", screen.text)
    bonsai.write("end", "")
    assert child.wait() == 0
    screen.close()
