"""Every kind of `ready` but notify: what counts, what does not, and what a timeout says."""

import os
import signal
import socket

import pytest

from actors import await_file
from probing import answer, only, python, serve, wait_timeout, worker
from processes import read_proc

READY = "web is ready"
HOSTS = "echo '127.0.0.1 db.test' >/run/hosts; mount --bind /run/hosts /etc/hosts"
RESOLVER = """
    printf 'nameserver 127.0.0.1\\noptions timeout:30 attempts:5\\n' >/run/dns
    mount --bind /run/dns /etc/resolv.conf
"""


def start(bonsai, *arguments, options=None, **keys):
    return bonsai.start(only(*arguments, **keys), "-v", **(options or {}))


@pytest.mark.parametrize("ready, act", [
    ({"fd": 3}, "echo >&3"),
    ({"fd": 7}, "printf 'some words\\n' >/dev/fd/7"),
    ({"file": "flag"}, ": >flag"),
    ({"command": "test -e flag"}, ": >flag"),
    ({"log": "now serving"}, "echo it is now serving you"),
    ({"log": "now serving"}, "echo now serving >&2"),
    ({"tcp": 80}, "exec /usr/bin/python3 -m http.server -b 127.0.0.1 80"),
    ({"tcp": "localhost:80"}, "exec /usr/bin/python3 -m http.server -b ::1 80"),
    ({"http": "http://localhost/"}, "exec /usr/bin/python3 -m http.server 80"),
])
def test_the_next_child_waits_until_this_one_is_ready(bonsai, ready, act):
    script = f"echo booting; sleep 0.1; echo first >>order; {act}; exec sleep 1000"
    init = bonsai.start({"children": [
        worker(["sh", "-c", script], ready=ready),
        worker("echo second >>order; exec sleep 1000", name="next")]})
    assert init.wait_file("order", 2) == ["first", "second"]
    assert init.stop() == 0


@pytest.mark.parametrize("ready, act", [
    ({"fd": 3}, "echo >&3"), ({"file": "flag"}, ": >flag"), ({"log": "done"}, "printf done")])
def test_what_it_said_just_before_it_ended_counts(bonsai, ready, act):
    init = bonsai.run(only(["sh", "-c", act], ready=ready, restart="temporary"), "--", "true")
    assert init.status == 0


def test_after_waits_that_long(bonsai):
    stamp = "cut -d' ' -f1 /proc/uptime >>times"
    init = bonsai.run({"children": [
        worker(stamp, name="before", ready="exit"), worker(ready={"after": "300ms"})]},
        "--", "sh", "-c", stamp)
    before, after = map(float, bonsai.lines("times"))
    assert init.status == 0 and after - before >= 0.28


def test_a_second_write_to_the_descriptor_is_harmless(bonsai):
    init = start(bonsai, f"echo >&3; {await_file('go')}; echo >&3; echo alive; exec sleep 1000",
                 ready={"fd": 3})
    init.wait_stderr(READY)
    bonsai.write("go", "")
    init.wait_stdout("alive")
    assert init.stderr.count("started web") == 1


@pytest.mark.parametrize("ready, script, words", [
    ({"fd": 3}, "printf x >&3", "(it wrote no newline to"),
    ({"fd": 3}, "exec 3>&-", "(it closed its `ready` descriptor"),
    ({"tcp": 81}, ":", "(tcp 81: Connection refused)"),
    ({"file": "flag"}, ":", "(file flag: No such file or directory)"),
    ({"log": "serving"}, "echo serv; echo ing", '(log "serving": no line'),
    ({"command": "sleep 999"}, ":", "(`sleep 999`: did not end within "),
])
def test_a_timeout_says_what_was_tried(bonsai, ready, script, words):
    wait_timeout(bonsai, words, command=f"{script}; exec sleep 1000", ready=ready)


def test_a_file_from_an_earlier_run_does_not_count_and_is_kept(bonsai):
    bonsai.write("flag", "precious")
    wait_timeout(bonsai, "was there before this start", ready={"file": "flag"})
    assert bonsai.read("flag") == "precious"


# Nobody serves this mount, so whoever looks at it waits for ever.
HUNG_MOUNT = """mkdir hung; exec 3<>/dev/fuse
    mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 none hung
    sleep 998 &"""


@pytest.mark.root
@pytest.mark.skipif(not os.path.exists("/dev/fuse"), reason="needs FUSE")
@pytest.mark.parametrize("when", ["before its start", "while it starts", "as it ends"])
def test_a_file_system_that_hangs_holds_up_only_that_worker(bonsai, when):
    link = "ln -s hung/flag flag"
    script = {"before its start": ":", "while it starts": f"{link}; exec sleep 1000",
              "as it ends": f"{link}; exit 1"}[when]
    init = bonsai.start({"order": "parallel", "children": [
        worker(["sh", "-c", script], ready={"file": "flag"}, stop_timeout="100ms"),
        worker("sleep 999", name="other")]},
        setup=f"{link if when == 'before its start' else ':'}; {HUNG_MOUNT}")
    init.wait_for(lambda: any("fuse" in read_proc(process.pid, "wchan") or process.state == "D"
                              for process in init.processes()), "something to hang")
    other = init.wait_process("sleep 999")
    other.signal(signal.SIGKILL)
    init.wait_process("sleep 999", other_than=other)
    assert init.stop() in (0, 1, 137)


def test_each_life_must_touch_the_file_in_its_own_directory(bonsai):
    bonsai.write("home/go", "")
    init = start(bonsai, f"echo waiting; {await_file('go')}; rm go; touch flag; exec sleep 1000",
                 directory="home", ready={"file": "flag"})
    init.wait_stderr(READY)
    init.wait_process("sleep 1000").signal(signal.SIGKILL)
    init.wait_stdout("waiting", 2)
    init.wait_process("sleep 0.01", other_than=init.wait_process("sleep 0.01"))
    assert init.stderr.count(READY) == 1
    bonsai.write("home/go", "")
    init.wait_stderr(READY, 2)


def test_http_waits_for_a_good_status_and_sends_host_and_password(bonsai):
    init = start(bonsai, ready={"http": "http://me:p%40ss@127.0.0.1:81/up?x=1"})
    with serve(init, 81) as server:
        answer(server, b"HTTP/1.1 503 Not yet\r\n\r\n")
        answer(server, b"")
        assert READY not in init.stderr
        request = answer(server, b"HTTP/1.1 302 Found\r\n\r\n")
        init.wait_stderr(READY)
    assert request.startswith("GET /up?x=1 HTTP/1.1\r\nHost: 127.0.0.1:81\r\n")
    assert "\r\nAuthorization: Basic bWU6cEBzcw==\r\n" in request


def test_a_socket_that_connects_to_itself_is_no_server(bonsai):
    setup = "echo 40000 40000 >/proc/sys/net/ipv4/ip_local_port_range"
    wait_timeout(bonsai, "tcp 40000: Connection refused", {"setup": setup}, ready={"tcp": 40000})


def test_a_name_is_looked_up(bonsai):
    init = start(bonsai, ready={"tcp": "db.test:81"}, options={"setup": HOSTS})
    with serve(init, 81):
        init.wait_stderr(READY)


def test_a_silent_name_server_holds_nothing_up(bonsai):
    init = bonsai.start({"order": "parallel", "children": [
        worker(ready={"tcp": "nowhere.test:81"}), worker("sleep 999", name="other")]},
        setup=RESOLVER)
    with init.socket(kind=socket.SOCK_DGRAM) as name_server:
        name_server.bind(("127.0.0.1", 53))
        assert b"nowhere" in name_server.recv(512)
        other = init.wait_process("sleep 999")
        other.signal(signal.SIGKILL)
        init.wait_process("sleep 999", other_than=other)
        assert init.stop() == 0


@pytest.mark.root
def test_a_command_runs_as_the_worker_does(bonsai):
    bonsai.write("home/.keep", "").parent.chmod(0o777)
    init = start(bonsai, user="1234", directory="home", env={"A": "b"},
                 ready={"command": "echo $(id -u) $A $BONSAI_NAME $BONSAI_PID >seen"})
    init.wait_stderr(READY)
    pid = init.wait_process("sleep 1000").inner_pid
    assert bonsai.read("home/seen") == f"1234 b web {pid}\n"


def test_a_reload_during_the_start_keeps_the_probe_going(bonsai):
    init = start(bonsai, ready={"command": "echo >>tries; test -e flag"})
    for count in range(1, 4):
        init.wait_file("tries", len(bonsai.lines("tries")) + 1)
        init.signal(signal.SIGHUP)
        init.wait_stderr("reloaded", count)
    bonsai.write("flag", "")
    init.wait_stderr(READY)


def test_a_ready_tree_never_wakes(bonsai):
    listen = "import socket, time; s = socket.create_server(('', 81)); time.sleep(1000)"
    init = bonsai.start({"children": [
        worker(python(listen), ready={"tcp": 81}),
        worker(": >flag; exec sleep 1000", name="file", ready={"file": "flag"}),
        worker(name="yearly", schedule="0 0 29 2 *")]}, "-v")
    init.wait_stderr("the tree is ready")

    def slept_through():
        before = init.process.status["voluntary_ctxt_switches"]
        init.run("sleep", "0.6")
        return init.process.status["voluntary_ctxt_switches"] == before
    init.wait_for(slept_through, "bonsai to stay asleep")
