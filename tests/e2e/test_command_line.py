"""Finding the file, refusing a bad one, and the modes that start nothing."""

import pytest

from actors import actor, group, job, journal, tree

pytestmark = pytest.mark.one_backend

HELLO = tree(job("a", "echo hello", ready="exit"))
CHAIN = tree(actor("db"), group("app", actor("cache"), actor("web"), strategy="one_for_all"),
             actor("cron"), strategy="rest_for_one", intensity=1)


@pytest.mark.parametrize("flag, text", [("--help", "--what-if"), ("--version", "bonsai 0.")])
def test_help_and_version(bonsai, flag, text):
    init = bonsai.run([flag])
    assert init.status == 0 and text in init.stdout


@pytest.mark.parametrize("arguments, cause", [
    (["--nonsense"], "--nonsense"),
    (["-f"], "-f"),
    (["-f", "missing.yaml"], "missing.yaml"),
    (["-f", "."], "directory"),
    (["--format", "toml", "-f", "x"], "toml"),
])
def test_bad_usage_is_2(bonsai, arguments, cause):
    init = bonsai.run(arguments)
    assert (init.status, init.stdout) == (2, "")
    assert cause in init.stderr


def test_the_file_comes_from_bonsai_config(bonsai):
    init = bonsai.run([], env={"BONSAI_CONFIG": bonsai.write("mine.yaml", HELLO)})
    assert (init.status, init.stdout) == (0, "a | hello\n")


def test_or_else_from_etc(bonsai):
    bonsai.write("mine.yaml", HELLO)
    empty_etc = "mount -t tmpfs none /etc"
    found = bonsai.run([], setup=f"{empty_etc}; cp mine.yaml /etc/bonsai.yaml")
    assert (found.status, found.stdout) == (0, "a | hello\n")
    missing = bonsai.run([], setup=empty_etc)
    assert missing.status == 2 and "/etc/bonsai.yaml" in missing.stderr


@pytest.mark.parametrize("mode", [[], ["--check"], ["--what-if", "a"]])
@pytest.mark.parametrize("line, place, hint", [
    ("    comand: x", "5:5", "command"),
    ("    name: again", "5:5", "name"),
    ("\tcommand: x", "5:", "tab"),
    ("    command: [echo, ${X}]", "5:", "quot"),
    ("    command: [echo, '${UNSET}']", "5:21", "UNSET"),
    ("    command: [echo, '${UNSET:?set it first}']", "5:21", "set it first"),
    ("    command: x\n    stop_timeout: soon", "6:19", "soon"),
    ("    command: x\n    restart: transeint", "6:14", "transient"),
    ("    command: x\n  - {name: a, command: x}", "6:", "a"),
])
def test_a_bad_file_starts_nothing_and_says_where_and_why(bonsai, mode, line, place, hint):
    text = f"children:\n  - name: a\n    command: actor a\n  - name: b\n{line}\n"
    bonsai.write("bad.yaml", text.encode())
    init = bonsai.run(["-f", "bad.yaml", *mode])
    assert (init.status, init.stdout, journal(init)) == (2, "", [])
    assert hint in init.stderr.partition(f"bad.yaml:{place}")[2]


@pytest.mark.parametrize("content", [b"", b"\0\xff\xfe" * 100, b"- a\n", b"[" * 100000],
                         ids=["empty", "binary", "list", "deep"])
def test_a_file_that_is_no_tree_is_refused(bonsai, content):
    bonsai.write("bad.yaml", content)
    init = bonsai.run(["-f", "bad.yaml"])
    assert init.status == 2 and "bad.yaml" in init.stderr


def test_a_file_as_windows_saves_it_with_anchors_and_extensions(bonsai):
    bonsai.write("mine.yaml", b"\xef\xbb\xbfx-job: &job {ready: Exit}\r\n\r\nchildren:\r\n"
                              b"  - <<: *job\r\n    name: a\r\n    command: echo hello\r\n")
    assert bonsai.run(["-f", "mine.yaml"]).stdout == "a | hello\n"


def test_check_draws_the_tree_and_starts_nothing(bonsai):
    init = bonsai.run(CHAIN, "--check")
    assert (init.status, init.stderr, journal(init)) == (0, "", [])
    lines = init.stdout.splitlines()
    assert "rest_for_one" in lines[0] and "one_for_all" in lines[2] and "actor web" in lines[4]
    columns = [line.index(name) for line, name in zip(lines[1:], "db app cache web cron".split())]
    assert columns[0] == columns[1] == columns[4] < columns[2] == columns[3]


@pytest.mark.parametrize("keys, cause", [
    ({"command": "no-such-program"}, "no-such-program"),
    ({"command": "true", "user": "no-such-user"}, "no-such-user"),
])
def test_check_looks_at_this_machine_and_print_does_not(bonsai, keys, cause):
    checked = bonsai.run(tree({"name": "a", **keys}), "--check")
    assert checked.status == 2 and cause in checked.stderr
    printed = bonsai.run(tree({"name": "a", **keys}), "--print")
    assert printed.status == 0 and cause in printed.stdout


def test_print_leaves_variables_and_gives_a_file_that_means_the_same(bonsai):
    worker = {"name": "a", "command": ["echo", "${WORD}", "x: y"], "ready": "exit"}
    printed = bonsai.run(tree(worker), "--print", env={"WORD": "secret"}).stdout
    assert "${WORD}" in printed and "secret" not in printed
    assert bonsai.run(printed, "--print").stdout == printed
    assert bonsai.run(printed, env={"WORD": "hi"}).stdout == "a | hi x: y\n"


def test_what_if_shows_what_stops_and_starts_in_order(bonsai):
    init = bonsai.run(CHAIN, "--what-if", "db")
    assert (init.status, journal(init)) == (0, [])
    steps = [" ".join(line.split()[1:]) for line in init.stdout.splitlines()
             if line.split()[1] in ("start", "stop")]
    stopping = ["stop cron", "stop web", "stop cache"]
    assert steps == stopping + ["start db", "start cache", "start web", "start cron"] + stopping
    assert "bonsai exits" in init.stdout.splitlines()[-1]


def test_what_if_suggests_the_nearest_name(bonsai):
    init = bonsai.run(CHAIN, "--what-if", "cahce")
    assert init.status == 2 and "did you mean cache" in init.stderr
