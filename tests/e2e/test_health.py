"""`health`: what fails, what the message says, and what is not the worker's fault."""

import resource
import signal
import time
from pathlib import Path

import pytest

from actors import await_file
from harness import CONF
from probing import answer, get, notifier, only, read_request, reload, serve, worker

QUICK = {"interval": "10ms", "timeout": "1h", "failures": 1}
OK = b"HTTP/1.1 200 OK\r\n\r\n"


def start_probing(bonsai, health, **options):
    """The checks begin once the test's own server listens on port 81."""
    init = bonsai.start(only(ready={"command": "test -e go"}, health={**QUICK, **health},
                             retries=0), **options)
    server = serve(init, 81)
    bonsai.write("go", "")
    return init, server


def test_a_frozen_nginx_is_replaced(bonsai):
    bonsai.write("nginx.conf", """
        user root; # a user namespace has nobody else
        daemon off; master_process off; pid nginx.pid; error_log stderr;
        events {}
        http {
            access_log off;
            client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
            uwsgi_temp_path t; scgi_temp_path t;
            server { listen 8080; return 200 "hello"; }
        }
    """)
    url = "http://localhost:8080/"
    web = {"command": f"nginx -e stderr -p {bonsai.dir} -c nginx.conf", "ready": {"http": url}}
    init = bonsai.start(only(**web), "-v")
    init.wait_stderr("web is ready")
    frozen = init.wait_process("nginx")
    frozen.signal(signal.SIGSTOP)
    # The check is there only meanwhile, since on a busy machine any nginx could fail it.
    reload(init, only(**web, health={"http": url, "interval": "50ms", "timeout": "300ms"}))
    init.wait_stderr("web is ready", 2)
    reload(init, only(**web))
    init.ctl("wait", check=True)
    assert not frozen.exists
    assert f"(GET {url}: no reply within 300ms)" in init.stderr
    assert get(init.socket(), ("127.0.0.1", 8080)).endswith(b"hello")


def test_the_example_replaces_its_frozen_server(bonsai):
    init = bonsai.start(["-v", "-f", CONF / "health.yaml"])
    init.wait_stderr("the tree is ready")
    init.wait_process("python3 -m http.server").signal(signal.SIGSTOP)
    init.wait_stderr("web is ready", 2)
    assert init.stop() == 0


@pytest.mark.parametrize("health, words", [
    ({"tcp": "localhost:81"}, "(tcp localhost:81: Connection refused)"),
    ({"http": "http://u:${SECRET}@[::1]:81/"},
     "(GET http://u:${SECRET}@[::1]:81/: Connection refused)"),
    ({"command": "seq 9999; printf 'no\\033 db\\n' >&2; exit 3"}, "9998 9999 no  db)"),
    ({"command": "sh -c 'exit 3'"}, "(`sh -c 'exit 3'`: exited with status 3)"),
    ({"command": ["sh", "-c", "kill -USR1 $$"]}, "was killed by SIGUSR1)"),
    ({"command": "./missing"}, "(`./missing`: cannot run: No such file or directory)"),
    ({"command": "yes", "timeout": "100ms"}, "(`yes`: did not end within 100ms"),
])
def test_a_failure_says_what_was_tried_and_what_came_back(bonsai, health, words):
    init = bonsai.run(only(health={**QUICK, **health}, retries=0), env={"SECRET": "hunter2"})
    assert init.status == 1 and words in init.stderr and "hunter2" not in init.stderr


@pytest.mark.parametrize("reply, words", [
    (b"HTTP/1.1 503 Service Unavailable\r\n\r\n", ": HTTP/1.1 503 Service Unavailable)"),
    (b"-ERR unknown command\r\n", ": the reply is not HTTP: -ERR unknown command)"),
    (b"", ": the connection ended without a status line)"),
])
def test_a_bad_reply_is_quoted(bonsai, reply, words):
    init, server = start_probing(bonsai, {"http": "http://localhost:81"})
    with server:
        answer(server, reply)
        assert init.wait() == 1 and words in init.stderr


def test_only_failures_in_a_row_count(bonsai):
    init, server = start_probing(bonsai, {"http": "http://localhost:81", "failures": 3})
    bad = b"HTTP/1.1 500 Oops\r\n\r\n"
    with server:
        for reply in [bad, bad, OK, bad, bad, OK, bad, bad, bad]:
            answer(server, reply)
        assert init.wait() == 1
    assert init.stderr.count("web is healthy again") == 2


def test_a_reply_that_never_ends_passes(bonsai):
    init, server = start_probing(bonsai, {"http": "http://localhost:81"})
    with server, read_request(server)[0] as first:
        first.sendall(OK)
        with read_request(server)[0] as second, pytest.raises(OSError):
            second.sendall(OK)
            while True:
                second.sendall(bytes(65536))
        answer(server, OK)
        assert "failed" not in init.stderr


@pytest.mark.parametrize("health", [{"tcp": 81}, {"http": "http://localhost:81"}])
def test_probes_end_cleanly_and_leave_nothing_behind(bonsai, health):
    init, server = start_probing(bonsai, {**health, "interval": "1ms"})
    with server:
        for _ in range(200):
            connection, request = read_request(server)
            with connection:
                assert bool(request) == ("http" in health)
                if request:
                    connection.sendall(OK)
        rows = Path(f"/proc/{init.pid}/net/tcp").read_text().splitlines()
        assert [row.split()[3] for row in rows].count("06") < 20  # TIME_WAIT
        assert len(init.process.descriptors) < 100


@pytest.mark.parametrize("rest", ["wait", "exit 0"])
def test_nothing_of_a_command_outlives_it(bonsai, rest):
    init = bonsai.start(only(health={"command": f"sleep 999 & echo $! >>pids; {rest}",
                                     "interval": "10ms", "timeout": "200ms", "failures": 9999}))
    first = int(init.wait_file("pids", 2)[0])
    init.wait_for(lambda: first not in [each.inner_pid for each in init.processes()], "its end")
    assert init.stop() == 0


def test_checks_stop_when_the_worker_is_stopping(bonsai):
    script = "trap 'echo draining' TERM; echo >&3; while :; do sleep 0.01; done"
    init = bonsai.start(only(script, ready={"fd": 3}, health={**QUICK, "command": "sleep 999"}))
    probe = init.wait_process("sleep 999")
    init.signal(signal.SIGTERM)
    init.wait_stdout("draining")
    init.wait_for(lambda: not probe.exists, "the probe to end")
    assert not init.processes("sleep 999")


@pytest.mark.parametrize("health", [
    {"tcp": 81}, {"command": f"echo >>checks; {await_file('lowered')}"}])
def test_a_lack_of_descriptors_is_not_the_workers_failure(bonsai, health):
    init, server = start_probing(bonsai, health)
    with server:
        server.accept()[0].close() if "tcp" in health else init.wait_file("checks", 1)
        web = init.wait_process("sleep 1000")
        limit = resource.prlimit(init.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(init.pid, resource.RLIMIT_NOFILE, (3, limit[1]))
        # No command may be half started meanwhile, or it would inherit that limit.
        bonsai.write("lowered", "")
        init.wait_stderr("does not count")
        resource.prlimit(init.pid, resource.RLIMIT_NOFILE, limit)
        reload(init, only(ready={"command": "test -e go"}, retries=0,
                          health={**QUICK, "command": "echo >>later"}))
        init.wait_file("later", 2)
        assert web.exists and "failed" not in init.stderr


def test_a_reload_adds_changes_and_removes_a_check_without_a_restart(bonsai):
    init = bonsai.start(only())
    web = init.wait_process("sleep 1000")
    reload(init, only(health={**QUICK, "command": "sleep 998"}))
    first = init.wait_process("sleep 998")
    reload(init, only(health={**QUICK, "command": "sleep 999"}))
    second = init.wait_process("sleep 999")
    reload(init, only())
    init.wait_for(lambda: not first.exists and not second.exists, "both probes to end")
    assert init.processes() == [web]


def test_failures_survive_a_reload_that_leaves_the_check_alone(bonsai):
    init, server = start_probing(bonsai, {"http": "http://localhost:81", "failures": 2})
    with server:
        answer(server, b"")
        with read_request(server)[0]:
            init.signal(signal.SIGHUP)
            init.wait_stderr("reloaded")
            answer(server, b"")
        assert init.wait() == 1


def test_many_workers_are_all_checked(bonsai):
    init = bonsai.start({"children": [worker(replicas=100, health={
        **QUICK, "command": ["sh", "-c", "echo $BONSAI_REPLICA >>seen"], "interval": "500ms"})]})
    init.wait_for(lambda: len(set(bonsai.lines("seen"))) == 100, "a check of each")
    assert init.stop() == 0 and "failed" not in init.stderr


def test_the_watchdog_bites_only_once_it_is_not_fed(bonsai):
    script = """import time
send("READY=1")
for _ in range(15):
    now = time.monotonic()
    send("WATCHDOG=1")
    barrier()
    os.write(1, b"%f\\n" % now)
    time.sleep(0.1)
signal.pause()
"""
    began = time.monotonic()
    init = bonsai.run(only(notifier(script), ready="notify", health={"watchdog": "1s"}, retries=0,
                           log="raw"))
    assert time.monotonic() - max([began, *map(float, init.stdout.split())]) >= 1
    assert init.status == 1 and "(no WATCHDOG=1 within 1s)" in init.stderr


@pytest.mark.parametrize("message, words", [
    ("WATCHDOG=trigger", "(it sent WATCHDOG=trigger)"),
    ("WATCHDOG_USEC=50000", "(no WATCHDOG=1 within 50ms)"),
])
def test_a_worker_can_set_off_its_watchdog(bonsai, message, words):
    init = bonsai.run(only(notifier(f"send('READY=1'); send('{message}'); signal.pause()"),
                           ready="notify", health={"watchdog": "1h"}, retries=0))
    assert init.status == 1 and words in init.stderr


def test_bonsaictl_shows_a_failing_check_before_it_is_fatal(bonsai):
    init = bonsai.start(only(health={**QUICK, "command": "test -e well", "failures": 999999}))
    init.wait_stderr("failed a health check")
    ailing = init.ctl("health")
    assert ailing.returncode == 1 and "exited with status 1" in ailing.stdout + ailing.stderr
    bonsai.write("well", "")
    init.wait_stderr("healthy again")
    assert init.ctl("health").returncode == 0
