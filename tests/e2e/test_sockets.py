"""`listen`: sockets that bonsai binds once and hands to every life."""

import json
import signal
import socket
import stat

import pytest

from harness import CONF
from probing import get, only, python, reload, worker

DESCRIBE = python("""
import json, os, signal, socket
held = [socket.socket(fileno=3 + i) for i in range(int(os.environ["LISTEN_FDS"]))]
print(json.dumps({
    "own": os.environ["LISTEN_PID"] == str(os.getpid()),
    "names": os.environ["LISTEN_FDNAMES"],
    "addresses": [each.getsockname() for each in held],
    "blocking": all(os.get_blocking(each.fileno()) for each in held),
    "listening": all(each.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN) for each in held)}))
held[0].setblocking(False)
held[0].shutdown(socket.SHUT_RDWR)
signal.pause()
""")


def connects(init, host, port):
    with init.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as client:
        return client.connect_ex((host, port)) == 0


def refusal(bonsai, *listen, **options):
    init = bonsai.run(only(listen=list(listen)), **options)
    assert init.status == 2 and "bonsai.yaml:" in init.stderr
    return init.stderr


def test_a_killed_gunicorn_refuses_no_connection(bonsai):
    # A gunicorn worker that is still booting misses TERM, and its master waits this long for it.
    init = bonsai.start(["-v", "-f", CONF / "sockets.yaml"],
                        env={"GUNICORN_CMD_ARGS": "--graceful-timeout 2"})
    init.wait_stderr("web is ready")
    load = bonsai.write("load.py", """
        import os, socket
        while not os.path.exists("enough"):
            clients = [socket.create_connection(("127.0.0.1", 8000)) for _ in range(20)]
            for client in clients:
                try:
                    client.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
                    served = b"Hello world" in client.makefile("rb").read()
                except (ConnectionResetError, BrokenPipeError):
                    served = False
                with open("results", "a") as results:
                    print(served, file=results)
    """)
    clients = init.popen("/usr/bin/python3", load)
    for life in (2, 3, 4):
        init.wait_for(lambda: clients.poll() or len(bonsai.lines("results")) >= life * 100, "load")
        for process in init.processes("/usr/bin/python3 /usr/bin/gunicorn"):
            process.signal(signal.SIGKILL)
        init.wait_stderr("web is ready", life)
        assert b"Hello world" in get(init.socket(), ("127.0.0.1", 8000))
    bonsai.write("enough", "")
    assert clients.communicate() == ("", "") and clients.returncode == 0
    # Only a request that a killed process had already accepted is lost.
    assert bonsai.lines("results").count("False") <= 3 * 2
    assert init.stop() == 0


def test_every_life_gets_the_sockets_as_new(bonsai):
    init = bonsai.start(only(DESCRIBE, log="raw", listen=[80, "localhost:81", "run/a:b.sock"]))
    init.wait_stdout("\n")
    first = init.wait_process("/usr/bin/python3")
    init.wait_for(lambda: not connects(init, "127.0.0.1", 80), "it to spoil its socket")
    (bonsai.dir / "run/a:b.sock").unlink()
    first.signal(signal.SIGKILL)
    init.wait_stdout("\n", 2)
    assert [json.loads(line) for line in init.stdout.splitlines()] == 2 * [{
        "own": True, "names": "80:81:a_b.sock", "blocking": True, "listening": True,
        "addresses": [["::", 80, 0, 0], ["127.0.0.1", 81], "run/a:b.sock"]}]
    assert bonsai.exists("run/a:b.sock")
    assert init.stop() == 0 and not bonsai.exists("run/a:b.sock")


def test_a_port_means_every_address_and_a_host_only_itself(bonsai):
    init = bonsai.start(only(listen=[80, "[::1]:81", "0.0.0.0:82", "[::]:82"]))
    init.wait_process("sleep 1000")
    assert [[connects(init, host, port) for host in ("127.0.0.1", "::1")]
            for port in (80, 81, 82)] == [[True, True], [False, True], [True, True]]


def test_replicas_share_a_socket_that_others_do_not_get(bonsai):
    init = bonsai.start({"children": [worker(listen=[80], replicas=2),
                                      worker("sleep 999", name="other")]})
    other = init.wait_process("sleep 999")
    assert len({each.descriptors[3] for each in init.processes("sleep 1000")}) == 1
    assert "socket:" not in str(other.descriptors) and "LISTEN_FDS" not in other.environment


def test_a_reload_keeps_what_stays_and_closes_what_goes(bonsai):
    init = bonsai.start(only(listen=[80, 81, "./old.sock"]))
    held = init.wait_process("sleep 1000").descriptors[3]
    reload(init, only("sleep 999", listen=[82, 80]))
    assert init.wait_process("sleep 999").descriptors[4] == held
    init.wait_for(lambda: not connects(init, "127.0.0.1", 81), "the old port to close")
    init.wait_for(lambda: not bonsai.exists("old.sock"), "the old path to go")


@pytest.mark.parametrize("address, words", [
    ("db.test:83", "give an IP address"), ("127.0.0.1:80", "bonsai already holds that port")])
def test_a_reload_that_cannot_bind_changes_nothing(bonsai, address, words):
    init = bonsai.start(only(listen=[80]))
    web = init.wait_process("sleep 1000")
    bonsai.write("bonsai.yaml", only(listen=[82, address]))
    init.signal(signal.SIGHUP)
    init.wait_stderr(words)
    init.wait_for(lambda: not connects(init, "127.0.0.1", 82), "the new port to close")
    assert web.exists and connects(init, "127.0.0.1", 80)


@pytest.mark.one_backend
def test_a_name_is_looked_up_at_the_start(bonsai):
    setup = "echo '127.0.0.9 web.test' >/run/hosts; mount --bind /run/hosts /etc/hosts"
    init = bonsai.start(only(listen=["web.test:80"]), setup=setup)
    init.wait_process("sleep 1000")
    reload(init, only("sleep 999", listen=["web.test:80"]))
    assert connects(init, "127.0.0.9", 80) and not connects(init, "127.0.0.1", 80)


@pytest.mark.one_backend
def test_a_stale_socket_is_replaced_and_a_live_one_is_not(bonsai):
    with socket.socket(socket.AF_UNIX) as earlier:
        earlier.bind(str(bonsai.dir / "web.sock"))
        earlier.listen()
        assert "in use" in refusal(bonsai, "./web.sock")
    assert bonsai.exists("web.sock")
    assert bonsai.run(only(listen=["./web.sock"]), "--", "true").status == 0


@pytest.mark.one_backend
def test_no_other_file_is_ever_replaced_or_removed(bonsai):
    bonsai.write("data", "precious")
    assert "not a socket is in the way" in refusal(bonsai, "./mine.sock", "./data")
    assert bonsai.read("data") == "precious" and not bonsai.exists("mine.sock")
    bonsai.run(only(listen=["./web.sock"]), "--", "mv", "data", "web.sock")
    assert bonsai.read("web.sock") == "precious"


@pytest.mark.one_backend
def test_what_cannot_be_bound_is_refused_before_anything_starts(bonsai):
    assert "cannot bind 127.0.0.1:80: Address" in refusal(bonsai, 80, "127.0.0.1:80")
    assert "at most 64 sockets" in refusal(bonsai, *range(100, 165))


def test_the_most_sockets_all_arrive(bonsai):
    init = bonsai.start(only(listen=list(range(10000, 10064)), ready={"fd": 67}))
    held = init.wait_process("sleep 1000").descriptors
    assert len({held[fd] for fd in range(3, 67) if held[fd].startswith("socket:")}) == 64


@pytest.mark.root
@pytest.mark.one_backend
def test_a_path_belongs_to_the_workers_user_and_is_open_to_all(bonsai):
    init = bonsai.start(only(listen=["new/web.sock"], user="1234"),
                        through=["sh", "-c", 'umask 077; exec "$@"', "sh"])
    assert init.wait_process("sleep 1000").status["Umask"] == "0077"
    file, folder = ((bonsai.dir / name).stat() for name in ("new/web.sock", "new"))
    assert (file.st_uid, stat.S_IMODE(file.st_mode), stat.S_IMODE(folder.st_mode)) == (
        1234, 0o666, 0o755)
