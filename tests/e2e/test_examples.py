"""The examples in conf/ do what their comments say."""

import re
import signal

import pytest

from harness import CONF, REPOSITORY
from probing import GREETING, page

EXAMPLES = sorted(path for pattern in ("*.yaml", "*.conf", "*Procfile*")
                  for path in CONF.glob(pattern))


def start(bonsai, name, *arguments, **options):
    """Runs a copy, since not every user can reach the repository."""
    return bonsai.start(["-f", bonsai.write(name, (CONF / name).read_bytes()), *arguments],
                        **options)


def worker(init, name):
    return init.wait_for(lambda: [process for process in init.processes("sleep")
                                  if process.environment.get("BONSAI_NAME") == name])[0]


@pytest.mark.one_backend
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_every_example_loads(bonsai, path):
    init = bonsai.run(["-f", path, "--print"])
    assert init.status == 0 and "children:" in init.stdout


@pytest.mark.parametrize("uid", [None, pytest.param(65534, marks=pytest.mark.root)])
def test_web_stack(bonsai, uid):
    init = start(bonsai, "web-stack.yaml", "-v", uid=uid, cwd="/",
                 env={"TMPDIR": bonsai.dir, "PATH": "/usr/bin:/bin"})
    init.wait_stderr("web is ready")
    assert page(init) == GREETING

    redis = init.wait_process("redis-server")
    init.wait_process("nginx: master").signal(signal.SIGKILL)
    init.wait_stderr("web is ready", 2)
    assert page(init) == GREETING and redis.exists

    redis.signal(signal.SIGKILL)
    init.wait_stderr("web is ready", 3)
    assert page(init) == GREETING and init.stdout.count("| migrated") == 2

    assert init.stop() == 0
    assert "DB saved on disk" in init.stdout and "killing" not in init.stderr


def test_jobs(bonsai):
    init = start(bonsai, "jobs.yaml")
    assert init.wait() == 0
    assert "imported" in init.stdout and "reported" in init.stdout


@pytest.mark.parametrize("name, victim, stopped, started", [
    ("one-for-one.yaml", "mailer", "", "mailer"),
    ("one-for-all.yaml", "browser", "recorder display", "display browser recorder"),
    ("rest-for-one.yaml", "cache", "web", "cache web"),
])
def test_strategies(bonsai, name, victim, stopped, started):
    init = start(bonsai, name, "-v")
    init.wait_stderr("the tree is ready")
    worker(init, victim).signal(signal.SIGKILL)
    init.wait_stderr(f"{started.split()[-1]} is ready", 2)
    sequel = init.stderr.partition("was killed by SIGKILL")[2]
    assert re.findall(r"stopping (\w+)", sequel) == stopped.split()
    assert re.findall(r"started (\w+)", sequel) == started.split()
    assert init.stop() == 0


def test_restart_delay(bonsai):
    init = start(bonsai, "restart-delay.yaml")
    init.wait_stderr("restarting in 30s")
    assert init.stop() == 0
    assert init.stderr.count("service is down") == 1


def test_demo(bonsai):
    demo = bonsai.run([bonsai.programs / "bonsai", CONF / "demo.yaml"],
                      program=REPOSITORY / "scripts/demo.sh", env={"TMPDIR": bonsai.dir})
    assert demo.status == 0 and "as PID 1" in demo.stdout
    assert re.search(r"flaky .* killed by SIGKILL.*restarting.*batch shuts itself down",
                     demo.stderr, re.DOTALL)
    assert "working again" in demo.stdout


@pytest.mark.one_backend
def test_demo_where_namespaces_are_forbidden(bonsai):
    refusing = bonsai.write(".bin/unshare", "#!/bin/sh\nexit 1\n", 0o755)
    demo = bonsai.run([bonsai.programs / "bonsai", CONF / "demo.yaml"], pid1=False,
                      program=REPOSITORY / "scripts/demo.sh", env={"TMPDIR": refusing.parent})
    assert demo.status == 0 and "as an ordinary process" in demo.stdout
