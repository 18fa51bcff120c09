"""How a worker is run: its command, surroundings and the simplest kinds of readiness."""

import os

import pytest

from actors import actor, await_file, job, journal, open_gate, starts, tree, wait_actor


def output_of(bonsai, env=None, **worker):
    init = bonsai.run(tree({"name": "a", "ready": "exit", "log": "raw", **worker}), env=env)
    assert init.status == 0
    return init.stdout


@pytest.mark.parametrize("command, output", [
    (["printf", "[%s]", "two words", "$HOME", "*"], "[two words][$HOME][*]"),
    ("""printf [%s] 'two words' "a b" """, "[two words][a b]"),
    ("echo one | tr a-z A-Z && echo two", "ONE\ntwo"),
    (["printf", "[%s]", "${NASTY}", "${UNSET:-fallback}", "$${NASTY}"],
     "[a b; echo: {c}][fallback][${NASTY}]"),
    ('printf "[%s]" "$NASTY"', "[a b; echo: {c}]"),
])
def test_command(bonsai, command, output):
    assert output_of(bonsai, {"NASTY": "a b; echo: {c}"}, command=command).strip() == output


@pytest.mark.parametrize("command", ["sleep 1000", "sleep $LONG", "sleep 1000 2>&1"])
def test_a_simple_command_leaves_no_shell_in_between(bonsai, command):
    init = bonsai.start(tree({"name": "a", "command": command}), env={"LONG": 1000})
    assert init.wait_process("sleep 1000").parent == init.pid


def test_the_environment_is_layered(bonsai):
    bonsai.write("vars.env", b'\xef\xbb\xbf# note\r\nB=file\r\n\r\nexport C="file"\r\nD=a b\r\n')
    shown = output_of(bonsai, dict.fromkeys("ABC", "outer"), command="env", env_file="vars.env")
    assert {"A=outer", "B=file", "C=file", "D=a b", "BONSAI_NAME=a"} <= set(shown.splitlines())


def test_env_wins_and_a_list_command_sees_it(bonsai):
    bonsai.write("vars.env", "A=file\nB=file\n")
    init = bonsai.run(tree({"name": "a", "ready": "exit", "env_file": "vars.env",
                            "env": {"A": "own"}, "command": ["echo", "${A}", "${B}"]}))
    assert init.stdout == "a | own file\n"


def test_a_program_is_found_on_the_workers_own_path(bonsai):
    bonsai.write("tools/greet", "#!/bin/sh\necho hello\n", 0o755)
    init = bonsai.run(tree({"name": "a", "ready": "exit", "command": "greet",
                            "env": {"PATH": bonsai.dir / "tools"}}))
    assert init.stdout == "a | hello\n"


def test_directory_and_umask_are_the_workers_alone(bonsai):
    bonsai.write("home/show", "#!/bin/sh\necho $(pwd -P) $(umask)\n", 0o755)
    init = bonsai.run(
        tree({"name": "a", "command": "./show", "directory": bonsai.dir / "home", "umask": "077"},
             {"name": "b", "command": "home/show"}, defaults={"ready": "exit"}),
        through=["sh", "-c", 'umask 002; exec "$@"', "-"])
    assert init.stdout == f"a | {bonsai.dir}/home 0077\nb | {bonsai.dir} 0002\n"


def test_each_worker_leads_a_process_group(bonsai):
    init = bonsai.start(tree(actor("a"), actor("b")))
    workers = [wait_actor(init, name).pid for name in "ab"]
    assert [os.getpgid(pid) for pid in workers] == workers


@pytest.mark.parametrize("status, expected", [(3, 0), (4, 4), (0, 1)])
def test_success_lists_the_statuses_that_are_no_failure(bonsai, status, expected):
    worker = job("a", f"exit {status}", success=[2, 3], restart="transient", retries=1)
    assert bonsai.run(tree(worker)).status == expected


@pytest.mark.parametrize("ready, becoming_ready", [
    ("exit", "exit 0"),
    ({"fd": 7}, "echo >&7; exec sleep 1000"),
    ({"tcp": 6379}, "exec redis-server"),
])
def test_the_next_child_waits_until_this_one_is_ready(bonsai, ready, becoming_ready):
    script = f"touch up; {await_file('go')}; echo ready >>journal; {becoming_ready}"
    init = bonsai.start(tree(job("a", script, ready=ready), actor("b")))
    init.wait_file("up")
    open_gate(init, "go")
    wait_actor(init, "b")
    assert journal(init) == ["ready", "start b"]


def test_readiness_counts_even_if_the_exit_follows_at_once(bonsai):
    jobs = [job(f"j{n}", "echo >&3", ready={"fd": 3}, restart="temporary") for n in range(20)]
    assert bonsai.run(tree(*jobs)).status == 0


@pytest.mark.parametrize("script", ["true", "printf x >&3", "exec 3>&-"])
def test_no_newline_within_start_timeout_is_a_failure(bonsai, script):
    init = bonsai.run(tree(job("a", f"{script}; exec sleep 1000", ready={"fd": 3},
                               start_timeout="100ms", retries=1), actor("b")))
    assert (init.status, journal(init)) == (1, [])
    assert "not ready within its start_timeout of 100ms" in init.stderr


def test_a_failed_start_is_retried(bonsai):
    script = "test -e tried && exec actor a -r; touch tried; exit 1"
    init = bonsai.start(tree(job("a", script, ready={"fd": 3}), actor("b")))
    wait_actor(init, "b")
    assert journal(init) == starts("a b")
