"""`bonsaictl reload` and HUP apply only the difference."""

import signal

import pytest

from actors import await_file, tree
from control import finish, gated, nodes, outcome, pids, sleeper, start, wait_state


def reload(init, new, *flags):
    init.bonsai.write("bonsai.yaml", new)
    return init.ctl("reload", *flags)


def changed(before, after):
    return [name for name in after if after[name] != before.get(name)]


def test_only_the_difference_is_applied_and_listed(bonsai):
    init = start(bonsai, tree(*map(sleeper, ["same", "live", "edit", "drop"])))
    before = pids(init)
    new = tree(sleeper("same"), sleeper("live", retries=3), sleeper("edit", env={"A": "1"}),
               sleeper("new"))
    listed = "update live (retries)\nrestart edit (env)\nadd new\nremove drop\n"
    assert outcome(reload(init, new, "--dry-run")) == (0, listed, "") and pids(init) == before
    assert outcome(reload(init, new)) == (0, listed, "")
    after = pids(init)
    assert list(after) == ["same", "live", "edit", "new"] and all(after.values())
    assert changed(before, after) == ["edit", "new"] and len(init.processes("sleep")) == 4
    assert outcome(reload(init, new)) == (0, "no changes\n", "")


@pytest.mark.parametrize("strategy, restarted", [
    ("one_for_one", ["b"]), ("rest_for_one", ["b", "c"]), ("one_for_all", ["a", "b", "c"])])
def test_the_strategy_couples_siblings(bonsai, strategy, restarted):
    init = start(bonsai, tree(*map(sleeper, "abc"), strategy=strategy, intensity=0))
    before = pids(init)
    new = tree(sleeper("a"), sleeper("b", env={"A": "1"}), sleeper("c"), strategy=strategy,
               intensity=0)
    assert [line.split()[1] for line in reload(init, new).stdout.splitlines()] == restarted
    assert changed(before, pids(init)) == restarted and all(pids(init).values())


@pytest.mark.parametrize("bad, message", [
    ("children: [", "bonsai.yaml:"), ("chidren: []", "children"),
    (tree(sleeper("new"), {"name": "web", "command": "no-such-program"}), "not found"),
    (tree(sleeper("new"), sleeper("web", user="no-such-user")), "no-such-user")])
def test_a_bad_file_changes_nothing(bonsai, bad, message):
    init = start(bonsai, tree(sleeper("web")))
    before = pids(init)
    done = reload(init, bad)
    assert (done.returncode, done.stdout) == (1, "") and message in done.stderr
    init.signal(signal.SIGHUP)
    init.wait_stderr("changed nothing")
    assert pids(init) == before


def test_hup_reloads(bonsai):
    init = start(bonsai, tree(sleeper("web")))
    before = pids(init)
    bonsai.write("bonsai.yaml", tree(sleeper("web"), sleeper("new")))
    init.signal(signal.SIGHUP)
    wait_state(init, "new", "running")
    assert changed(before, pids(init)) == ["new"]


def test_it_returns_once_what_it_started_is_ready(bonsai):
    init = start(bonsai, tree(sleeper("web")))
    bonsai.write("bonsai.yaml", tree(sleeper("web"), {"name": "group", "children": [
        {"name": "late", **gated("go")}]}))
    reloading = init.popen("bonsaictl", "reload")
    wait_state(init, "late", "starting")
    assert reloading.poll() is None
    bonsai.write("go", "")
    assert finish(reloading) == (0, "add group\n", "")


def test_it_fails_if_what_it_started_fails(bonsai):
    init = start(bonsai, tree(sleeper("web")))
    done = reload(init, tree({"name": "web", "command": "exit 4", "ready": {"file": "never"},
                              "restart_delay": "1h"}))
    assert (done.returncode, done.stderr) == (1, "bonsaictl: web exited with status 4\n")


def test_what_an_operator_did_is_kept(bonsai):
    def version(number):
        return tree({"name": "pool", "dynamic": True}, sleeper("job", replicas=1),
                    sleeper("off", env={"V": number}), sleeper("web", env={"V": number}))
    init = start(bonsai, version(1))
    for command in ("add pool extra -- sleep 1000", "scale job 3", "stop off"):
        init.ctl(*command.split(), check=True)
    before = pids(init)
    assert reload(init, version(2)).returncode == 0
    assert changed(before, pids(init)) == ["web"] and list(pids(init)) == list(before)
    assert nodes(init)["off"]["state"] == "stopped"


def test_a_held_socket_is_kept(bonsai):
    init = start(bonsai, tree(sleeper("web", listen=[8000])))
    old = init.wait_process("sleep")
    held = old.descriptors[3]
    assert reload(init, tree(sleeper("web", listen=[8000], env={"A": "1"}))).returncode == 0
    assert init.wait_process("sleep", other_than=old).descriptors[3] == held


def test_running_tasks_outlive_a_reload(bonsai):
    init = start(bonsai, tree(sleeper("web"), defaults={"env": {"V": "old"}}))
    mapping = init.popen("sh", "-c", "seq 3 | bonsaictl map -j1 -- sh -c "
                         f"'touch began; {await_file('go')}; echo ${{V}}{{}}'")
    init.wait_file("began")
    assert reload(init, tree(sleeper("web"), defaults={"env": {"V": "new"}})).returncode == 0
    bonsai.write("go", "")
    assert finish(mapping) == (0, "old1\nold2\nold3\n", "")


@pytest.mark.parametrize("nested", [False, True])
def test_dynamic_children_come_back_with_a_coupled_supervisor(bonsai, nested):
    pool = {"name": "pool", "dynamic": True}
    later = {"name": "app", "children": [pool]} if nested else pool
    init = start(bonsai, tree(sleeper("db"), later, strategy="rest_for_one"))
    init.ctl("add", "pool", "x", "--", "sleep", "1000", check=True)
    before = pids(init)
    new = tree(sleeper("db", env={"A": "1"}), later, strategy="rest_for_one")
    assert reload(init, new).returncode == 0
    assert changed(before, pids(init)) == ["db", "x"] and all(pids(init).values())


def test_a_new_one_shot_that_fails_leaves_the_tree_up(bonsai):
    init = start(bonsai, tree(sleeper("a")))
    before = pids(init)
    done = reload(init, tree(sleeper("a"), {"name": "m", "command": "false", "ready": "exit"}))
    assert (done.returncode, done.stderr) == (1, "bonsaictl: m exited with status 1\n")
    assert nodes(init)["m"]["state"] == "failed" and pids(init)["a"] == before["a"]


@pytest.mark.parametrize("order, keys, listed", [
    ("ba", {}, "order of children"), ("ab", {"shutdown_delay": "1ms"}, "shutdown_delay"),
    ("ab", {"grace_period": "1h"}, "grace_period"),
    ("ba", {"intensity": "unlimited", "exit_when_idle": False},
     "intensity, exit_when_idle, order of children")])
def test_changes_to_the_root_are_listed(bonsai, order, keys, listed):
    init = start(bonsai, tree(*map(sleeper, "ab")))
    new = tree(*map(sleeper, order), **keys)
    for flags in ["--dry-run"], []:
        assert reload(init, new, *flags).stdout.splitlines()[0] == f"update (root) ({listed})"
    assert reload(init, new).stdout == "no changes\n"


def test_only_the_pid_file_that_was_written_is_removed(bonsai):
    children = [{"name": "a", "command": "sleep 1000"}]
    bonsai.write("theirs", "precious")
    init = bonsai.start({"pid_file": "ours", "children": children})
    init.wait_process("sleep 1000")
    bonsai.write("bonsai.yaml", {"pid_file": "theirs", "children": children})
    init.ctl("reload", check=True)
    assert init.stop() == 0
    assert bonsai.read("theirs") == "precious" and not (bonsai.dir / "ours").exists()


def test_a_change_to_cgroups_is_said_to_wait_for_the_next_start(bonsai):
    init = start(bonsai, tree(sleeper("a")))
    before = pids(init)
    for cgroups in False, True:
        assert reload(init, tree(sleeper("a"), cgroups=cgroups)).returncode == 0
    assert pids(init) == before and init.stop() == 0
    assert init.stderr.count("`cgroups` takes effect only when bonsai starts") == 1
