"""Past each limit that the manual states, the refusal names it and costs little memory or CPU."""

import json
import signal

import pytest

from control import sleeper, start
from harness import SANITIZED

MIB = 1 << 20
CAPPED = [] if SANITIZED else ["prlimit", f"--as={256_000_000}", "--cpu=1"]
# A busy machine can add to the CPU time of a run, but never take from it: the best one counts.
TRIES = 5


def numbered(text, count):
    return "".join(text.replace("#", str(number)) for number in range(count))


def worker(keys):
    return f"children: [{{name: w, command: x, {keys}}}]\n"


def workers(count, keys=""):
    return "children:\n" + numbered(f"- {{name: w#, command: x, {keys}}}\n", count)


def doubling_aliases(first, times):
    return f"x-0: &0 {first}\n" + "".join(
        f"x-{level + 1}: &{level + 1} [*{level}, *{level}]\n" for level in range(times))


def profile(rules):
    return {"t.yaml": worker("seccomp: {profile: p.json}"),
            "p.json": json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules})}


def program(keys):
    return {"t.conf": f"[program:a]\ncommand=x\nprocess_name=%(process_num)d\n{keys}\n"}


def refusal(names, **keys):
    return {"names": names, "action": "SCMP_ACT_ERRNO", **keys}


# What the refusal says, and the files: YAML, or a map of names to texts with the top file first.
FILES = {
    "file size": ("16 MiB in all", lambda: "#" * (16 * MIB + 1)),
    "endless file": ("16 MiB in all", lambda: worker("env_file: /dev/zero")),
    "size of all files": ("16 MiB in all", lambda: {
        "t.yaml": "include: [a, b]", "a": "#" * 9 * MIB, "b": "#" * 9 * MIB}),
    "globs": ("10000 globs and files", lambda: "include:\n" + numbered("- none#*\n", 10001)),
    "include depth": ("more than 8 deep", lambda: {
        f"{level}.yaml": f"include: {level + 1}.yaml" for level in range(10)}),
    "nesting": ("more than 80 deep", lambda: "[" * 15 * MIB),
    "nesting by aliases": ("more than 80 deep", lambda: "x-0: &0 a\n" + "".join(
        f"x-{level + 1}: &{level + 1} [*{level}]\n" for level in range(80))),
    "values": ("500000 values", lambda: "- a\n" * 4_000_000),
    "nested values": ("500000 values", lambda: "[" * 78 + "a," * 4_000_000),
    "keys": ("500000 values", lambda: numbered("k#: a\n", 500_001)),
    "anchors": ("500000 values", lambda: numbered("- &#\n", 500_001)),
    "merges": ("500000 values", lambda: "- &a {" + numbered("k#: a,", 1000) + "}\n"
               + "- <<: *a\n" * 1000),
    "alias values": ("2000000 values or 64 MiB", lambda: doubling_aliases("a", 40)),
    "alias bytes": ("2000000 values or 64 MiB", lambda: doubling_aliases("a" * MIB, 7)),
    "tag directives": ("1000 %TAG", lambda: numbered("%TAG !t#! a\n", 500_000)),
    "children": ("100000 children", lambda: workers(100_001)),
    "different children": ("passes 128 MiB", lambda: workers(
        100_000, "directory: /#")),
    "replicas": ("0 to 100000", lambda: worker("replicas: 1000000000")),
    "replicas in all": ("100000 children", lambda: workers(1000, "replicas: 99999")),
    "tree depth": ("more than 32 deep", lambda: worker("replicas: 1").replace(
        "children: [", numbered("children: [{name: s#, ", 31) + "children: [") + "}]" * 31),
    "name": ("at most 64 characters", lambda: f"children: [{{name: {'n' * 65}, command: x}}]"),
    "intensity": ("0 to 1000000", lambda: "intensity: 1000001\n" + workers(1)),
    "listen": ("at most 64 sockets", lambda: worker(f"listen: [{numbered('1#,', 65)}]")),
    "url": ("at most 4096 bytes", lambda: worker(f"ready: {{http: 'http://a/{'b' * 4088}'}}")),
    "words": ("at most 100000 words", lambda: worker("stop_command: " + "a " * 7 * MIB)),
    "variables": ("at most 10000 variables", lambda: worker(
        f"env: {{{numbered('V#: a,', 10001)}}}")),
    "env lines": ("at most 100000 lines", lambda: {
        "t.yaml": worker("env_file: e"), "e": numbered("V#=a\n", 1_000_000)}),
    "variable depth": ("more than 16 deep", lambda: worker(f"directory: '{'${A:-' * MIB}'")),
    "expansion": ("more than 16 MiB", lambda: worker(
        f"env: {{A: {'a' * MIB}}}, stop_command: ['{'${A}' * MIB}']")),
    "defaults written out": ("passes 128 MiB", lambda: (
        f"defaults: {{env: {{{numbered('V#: a,', 9000)}}}}}\n" + workers(50_000, "env: {A: a#}"))),
    "replicas written out": ("passes 128 MiB", lambda: worker(
        f"replicas: 99999, directory: '{'a' * MIB}${{BONSAI_REPLICA}}'")),
    "profile rules": ("at most 1024 entries", lambda: profile([refusal(["dup"])] * 1025)),
    "profile names": ("at most 4096 names", lambda: profile([refusal(["dup"] * 4097)])),
    "supervisord processes": ("at most 10000 processes", lambda: program("numprocs=10001")),
    "supervisord value": ("longer than 128 KiB", lambda: program(
        "directory=" + "%(here)1000s" * 132)),
    "supervisord written out": ("more than 64 MiB", lambda: program(
        "numprocs=10000\nenvironment=" + numbered("V#=a,", 10000))),
    "supervisord sections": ("more than 64 MiB", lambda: {"t.conf": numbered("[#]\n", 1_500_000)}),
    "Procfile entries": ("at most 500 entries", lambda: {"Procfile": numbered("w#: x\n", 501)}),
    "Procfile warnings": ("more than 64 MiB", lambda: {"Procfile": "?\n" * 8 * MIB}),
}


@pytest.mark.one_backend
@pytest.mark.parametrize("limit", FILES)
def test_a_file_past_a_limit_is_refused(bonsai, limit):
    named, make = FILES[limit]
    files = make()
    files = files if isinstance(files, dict) else {"t.yaml": files}
    for name, text in files.items():
        bonsai.write(name, text.encode())
    for _ in range(TRIES):
        init = bonsai.run(["-f", next(iter(files)), "--check"], through=CAPPED)
        if init.status != -signal.SIGKILL:
            break
    assert init.status == 2
    assert named in init.stderr


@pytest.mark.one_backend
def test_a_tree_at_the_limits_is_accepted(bonsai):
    tree = {"intensity": 1_000_000, "children": [
        sleeper("n" * 64, env={f"V{number}": "a" for number in range(10_000)},
                listen=list(range(8000, 8064))),
        sleeper("many", replicas=99_998, autostart=False)]}
    init = start(bonsai, tree, through=CAPPED[:2])
    assert "V9999=a" in init.run("grep", "-az", "V9999", f"/proc/{pid_of(init)}/environ").stdout
    assert init.stop() == 0


def pid_of(init):
    return init.wait_process("sleep 1000").inner_pid


COMMANDS = {
    "added file": ("1 MiB", ["add", "pool", "-f", "/dev/zero"], None),
    "names": ("at most 1024 names", ["health", *["w.0"] * 1025], None),
    "replicas": ("0 to 99999", ["scale", "w", "100000"], None),
    "added aliases": ("2000000 values", ["add", "pool", "-f", "-"], doubling_aliases("a", 40)),
    "jobs": ("1 to 1024", ["map", "-j", "1025", "--", "true"], ""),
    "item": ("128 KiB", ["map", "--", "true"], "a" * (128 << 10)),
    "task": ("256 KiB", ["map", "--", "true", "{}", "{}", "{}"], "a" * 100_000),
}


@pytest.fixture
def capped(bonsai):
    tree = {"children": [sleeper("w", replicas=1), {"name": "pool", "dynamic": True}]}
    init = start(bonsai, tree, through=CAPPED)
    yield init
    assert init.ctl("health").returncode == 0
    assert init.stop() == 0


@pytest.mark.one_backend
@pytest.mark.parametrize("limit", COMMANDS)
def test_a_command_past_a_limit_is_refused(capped, limit):
    named, arguments, text = COMMANDS[limit]
    result = capped.run(*CAPPED, "bonsaictl", *arguments, input=text)
    assert result.returncode in (1, 2)
    assert named in result.stderr


@pytest.mark.one_backend
def test_a_reload_past_a_limit_changes_nothing(bonsai, capped):
    bonsai.write("bonsai.yaml", doubling_aliases("a", 40))
    assert "2000000 values" in capped.ctl("reload").stderr


@pytest.mark.one_backend
def test_commands_in_progress_have_a_limit(bonsai):
    init = start(bonsai, {"children": [sleeper("w")]}, through=["prlimit", "--nofile=64"])
    followers = [init.popen("bonsaictl", "logs", "-f") for _ in range(64 // 16 + 1)]
    refused = init.wait_for(lambda: [one for one in followers if one.poll() is not None])[0]
    assert "limit of 4 commands" in refused.stderr.read()
    assert init.ctl("health").returncode == 0
    assert init.stop() == 0
    for follower in followers:
        follower.communicate()


@pytest.mark.one_backend
def test_the_environment_of_tasks_has_a_limit(capped):
    variables = {f"V{number}": "" for number in range(20_001)}
    result = capped.ctl("map", "--", "true", input="a\n", env=variables)
    assert result.returncode == 1
    assert "20000 variables" in result.stderr
