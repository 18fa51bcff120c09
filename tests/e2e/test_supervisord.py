"""supervisord files: beside Debian's supervisord, and where bonsai differs on purpose."""

import json
import os
import re
import shutil
import signal
import textwrap

import pytest

from actors import await_file
from harness import CONF, SYSTEM_PATH

REAL = shutil.which("supervisord", path=SYSTEM_PATH)
needs_real = pytest.mark.skipif(not REAL, reason="needs supervisor")

HEADER = "[supervisord]\nnodaemon=true\nlogfile=/dev/null\nlogfile_maxbytes=0\nchildlogdir=/run\n"

# Appends each event to a file, before it answers.
RECORDER = """
import sys
while True:
    print("READY", flush=True)
    header = sys.stdin.readline()
    payload = sys.stdin.read(int(header.split("len:")[1]))
    with open("events", "a") as events:
        print(header.strip(), payload, file=events)
    print("RESULT 2\\nOK", end="", flush=True)
"""
RECORDING = """
[eventlistener:recorder]
command=python3 -S recorder.py
events={}
buffer_size=100
startsecs=0
"""


def start(bonsai, text, *flags, **options):
    bonsai.write("recorder.py", RECORDER)
    bonsai.write("s.conf", HEADER + textwrap.dedent(text))
    return bonsai.start(["-c", "s.conf", *flags], name="supervisord", **options)


def agree(bonsai, text, observe, **options):
    """Runs the file under bonsai, as --print converts it, and under supervisord."""
    def seen(init):
        observed = observe(init)
        init.close()
        for path in (bonsai.dir / "events", *bonsai.dir.glob("*.out")):
            path.unlink(missing_ok=True)
        return observed

    ours = seen(start(bonsai, text, **options))
    printed = bonsai.run(["-f", "s.conf", "--print"])
    assert seen(bonsai.start(printed.stdout, **options)) == ours
    assert seen(bonsai.start(["-c", "s.conf"], program=REAL, **options)) == ours
    return ours


def history(bonsai, name):
    """A program's events, without what changes from run to run."""
    return [re.sub(r" (serial|poolserial|len|pid):\d+", r" \1", line)
            for line in bonsai.lines("events") if f"processname:{name} " in line]


def states(events):
    return " ".join(re.search(r"PROCESS_STATE_(\w+)", event)[1] for event in events)


@needs_real
@pytest.mark.root
@pytest.mark.one_backend
def test_programs_get_the_same_arguments_environment_and_user(bonsai):
    bonsai.write("report.py", """
        import json, os, select, sys, time
        names = "A B C G HOME USER LOGNAME".split()
        print(json.dumps([
            sys.argv[1:], os.getuid(), sorted(os.getgroups()), os.getcwd(), os.umask(0),
            {k: v for k, v in os.environ.items() if k in names or k.startswith("SUPERVISOR")},
            os.getpgrp() == os.getpid(), select.select([0], [], [], 0)[0],
        ]), flush=True)
        time.sleep(1000)
    """)
    bonsai.write("conf.d/more.conf", """
        [program:included]
        command=python3 -S report.py %(here)s %(group_name)s
        stdout_logfile=included.out
    """)

    def observe(init):
        names = ["included", "odd", "n08", "n09"]
        return [json.loads(init.wait_file(f"{name}.out", 1)[0]) for name in names]

    reports = agree(bonsai, r"""
        environment=G="global %(ENV_WORD)s",A=lost
        [unix_http_server]
        file=/run/supervisor.sock
        [include]
        files=conf.d/*.conf
        [group:both]
        programs=odd,included
        [program:odd]
        COMMAND: python3 -S %(here)s/report.py "a;b" 'c d' $HOME ${X} 5%% "\$\"" ; comment
            %(ENV_B)s "%(ENV_G)s" *
        environment=A="1,2",B=/b:c,
            C='${C}'
        user=nobody
        directory=/tmp
        umask=027
        stdout_logfile=odd.out
        [program:many]
        command=python3 -S report.py %(process_num)03d %(numprocs)s
        process_name=n%(process_num)02d
        numprocs=2
        numprocs_start=8
        stdout_logfile=n%(process_num)02d.out
    """, observe, env={"WORD": "word"})
    assert reports[1][:2] == [
        ["a;b", "c d", "$HOME", "${X}", "5%", '\\$"', "/b:c", "global word", "*"], 65534]


@needs_real
@pytest.mark.one_backend
def test_programs_go_through_the_same_states(bonsai):
    # A program that ends only when told to, so that a slow machine changes nothing.
    programs = """
        [program:quick]
        command=true
        autorestart=false
        startsecs=1000
        startretries=1
        [program:missing]
        command=no-such-program
        startretries=0
        [program:expected]
        command=sh -c "trap 'exit 2' USR1; echo > expected.out; sleep 1000 & wait"
        exitcodes=0,2
        [program:killed]
        command=sleep 1001
        [program:once]
        command=sleep 1002
        autorestart=false
        [program:idle]
        command=true
        autostart=false
    """
    ends = {"quick": 5, "missing": 3, "expected": 3, "killed": 5, "once": 3, "idle": 0}

    def observe(init):
        init.wait_file("expected.out")
        for name, command, number in [("expected", "sh -c trap", signal.SIGUSR1),
                                      ("killed", "sleep 1001", signal.SIGTERM),
                                      ("once", "sleep 1002", signal.SIGKILL)]:
            init.wait_for(lambda: len(history(bonsai, name)) == 2, f"{name} to run")
            init.wait_process(command).signal(number)
        init.wait_for(lambda: all(len(history(bonsai, name)) >= ends[name] for name in ends),
                      "every event")
        return {name: history(bonsai, name) for name in ends}, init.stop()

    seen, status = agree(bonsai, textwrap.dedent(programs) + RECORDING.format("PROCESS_STATE"),
                         observe)
    assert states(seen["quick"]) == "STARTING BACKOFF STARTING BACKOFF FATAL"
    assert states(seen["killed"]) == "STARTING RUNNING EXITED STARTING RUNNING"
    assert status == 0


@needs_real
@pytest.mark.one_backend
def test_priority_orders_starts_and_stops_and_leftovers_stay(bonsai):
    bonsai.write("run", """
        trap 'echo $SUPERVISOR_PROCESS_NAME $1 >> stops.out; exit' $1
        echo $$ $SUPERVISOR_PROCESS_NAME >> starts.out
        sleep 1000 & wait
    """)

    def observe(init):
        starts = sorted(init.wait_file("starts.out", 3), key=lambda line: int(line.split()[0]))
        leftover = init.wait_process("sleep 1001")
        init.wait_process("sleep 1002").signal(signal.SIGKILL)
        init.wait_for(lambda: len(bonsai.lines("lives.out")) == 2, "a restart")
        assert leftover.state not in ("", "Z")
        assert bonsai.read("supervisord.pid") == "1\n"
        return [line.split()[1] for line in starts], init.stop(signal.SIGQUIT), \
            bonsai.lines("stops.out"), bonsai.exists("supervisord.pid")

    assert agree(bonsai, """
        [program:a]
        command=sh run TERM
        [program:b]
        command=sh run USR1
        stopsignal=usr1
        priority=20
        startsecs=1000
        [program:c]
        command=sh run TERM
        priority=3
        [program:forks]
        command=sh -c "echo >> lives.out; sleep 1001 & exec sleep 1002"
    """, observe) == (["c", "b", "a"], 0, ["a TERM", "b USR1", "c TERM"], False)


@needs_real
@pytest.mark.one_backend
def test_ticks_and_the_start_are_announced(bonsai):
    def observe(init):
        first, tick = init.wait_file("events", 2)[:2]
        assert int(tick.split("when:")[1]) % 5 == 0
        return first, tick.split("when:")[0]

    agree(bonsai, RECORDING.format("TICK_5,SUPERVISOR_STATE_CHANGE"), observe)


@needs_real
@pytest.mark.one_backend
def test_a_shutdown_is_announced(bonsai):
    bonsai.write("linger", """
        trap 'until grep -q PROCESS_STATE_STOPPING events; do sleep 0.01; done; exit' TERM
        echo > up.out
        sleep 1000 & wait
    """)

    def observe(init):
        init.wait_file("up.out")
        init.wait_for(lambda: len(history(bonsai, "slow")) == 2, "it to run")
        init.signal(signal.SIGTERM)
        init.wait_for(lambda: len(history(bonsai, "slow")) >= 3, "it to stop")
        return history(bonsai, "slow")[:3], init.wait()

    seen, _ = agree(bonsai, "[program:slow]\ncommand=sh linger\nstartsecs=0\n"
                    + RECORDING.format("PROCESS_STATE"), observe)
    assert states(seen) == "STARTING RUNNING STOPPING"


@needs_real
@pytest.mark.parametrize("stop", ["kill $PPID", "kill -QUIT $(cat supervisord.pid)"])
def test_a_listener_stops_the_container(bonsai, stop):
    bonsai.write("stop", f"echo READY; read -r header; {stop}; exec sleep 1000")
    assert agree(bonsai, """
        [program:broken]
        command=false
        startsecs=1000
        startretries=0
        [eventlistener:stop]
        command=sh stop
        startsecs=0
        events=PROCESS_STATE_FATAL
    """, lambda init: init.wait()) == 0


def test_a_pool_shares_events_and_outlives_a_listener(bonsai):
    bonsai.write("flaky", f"""
        if mkdir first 2>/dev/null; then echo READY; read -r header; exit 1; fi
        {await_file('go')}
        exec python3 -S recorder.py
    """)
    init = start(bonsai, """
        [program:broken]
        command=false
        startsecs=1000
        startretries=0
        [eventlistener:pool]
        command=sh flaky
        numprocs=2
        process_name=l%(process_num)s
        startsecs=0
        events=PROCESS_STATE_BACKOFF,PROCESS_STATE_FATAL
        [eventlistener:chatty]
        command=sh -c "echo hello; exec sleep 1000"
        events=TICK
    """)
    init.wait_stderr("chatty wrote more than READY")
    init.wait_for(lambda: bonsai.exists("first") and len(init.processes("sh flaky")) >= 2)
    bonsai.write("go", "")
    init.wait_file("events", 2)
    assert init.stop() == 0
    assert sorted(re.findall(r"pool:pool poolserial:(\d)", bonsai.read("events"))) == ["0", "1"]


def test_exit_on_fatal_gives_the_program_s_status(bonsai):
    init = start(bonsai, """
        [program:steady]
        command=sleep 1000
        priority=1
        startsecs=1000
        [program:broken]
        command=sh -c "exit 7"
        startsecs=1000
        startretries=1
    """, "--exit-on-fatal")
    assert init.wait() == 7


def test_a_stop_is_a_success_only_under_supervisord_s_name(bonsai):
    init = start(bonsai, """
        [program:deaf]
        command=sh -c "trap '' TERM; exec sleep 1000"
        stopwaitsecs=1
    """)
    init.wait_process("sleep 1000")
    assert init.stop() == 0
    init = bonsai.start(["-f", "s.conf"])
    init.wait_process("sleep 1000")
    assert init.stop() == 137


@pytest.mark.root
def test_logs_reach_the_console(bonsai):
    init = start(bonsai, """
        [DEFAULT]
        startsecs=0
        [program:auto]
        command=echo one
        [program:user]
        command=sh -c "echo two > /dev/stdout; echo three >&2"
        user=nobody
        stdout_logfile=/dev/stdout
        stderr_logfile=/proc/1/fd/1
        [program:tags]
        command=echo four
        stdout_logfile=NONE
        stdout_events_enabled=true
        [eventlistener:stdout]
        command=supervisor_stdout
        events=PROCESS_LOG
        result_handler=supervisor_stdout:event_handler
    """)
    init.wait_stdout("\n", 4)
    assert sorted(init.stdout.splitlines()) == ["auto | one", "tags | four", "three", "two"]


def test_hup_adds_a_drop_in_and_survives_a_bad_one(bonsai):
    init = start(bonsai, "[include]\nfiles=conf.d/*\n[program:old]\ncommand=sleep 1000")
    old = init.wait_process("sleep 1000")
    bonsai.write("conf.d/new", "[program:new]\ncommand sleep 1001")
    init.signal(signal.SIGHUP)
    init.wait_stderr("conf.d/new:2:1")
    bonsai.write("conf.d/new", "[program:new]\ncommand=sleep 1001\npriority=1")
    init.signal(signal.SIGHUP)
    init.wait_process("sleep 1001")
    assert init.processes("sleep 1000") == [old]


def test_the_file_is_found_and_flags_override_it(bonsai):
    bonsai.write("etc/supervisord.conf", """
        [program:limit]
        command=sh -c "ulimit -n; exec sleep 1000"
    """)
    init = bonsai.start(["-j", "my.pid", "--minfds=2000"], name="supervisord",
                        through=["prlimit", "--nofile=1024:4096"])
    init.wait_stdout("limit | 2000")
    assert bonsai.read("my.pid") == "1\n"
    assert "stays in the foreground" in init.stderr


@pytest.mark.root
def test_nginx_and_php_fpm_serve_a_page_and_restart(bonsai):
    php = [name for name in os.listdir("/usr/sbin") if name.startswith("php-fpm")]
    if not php or not shutil.which("nginx", path=SYSTEM_PATH):
        pytest.skip("needs nginx and php-fpm")
    shutil.copytree(CONF / "supervisord", bonsai.dir / "site")
    bonsai.link("supervisorctl", "bonsaictl")
    init = bonsai.start(["-c", "site/supervisord.conf"], name="supervisord",
                        env={"PHP_FPM": php[0]}, setup="mount -t tmpfs none /var/lib/nginx")

    def serves():
        with init.socket() as client:
            if client.connect_ex(("127.0.0.1", 8080)):
                return False
            client.sendall(b"GET /page HTTP/1.0\r\n\r\n")
            return b"Hello from fpm-fcgi" in client.makefile("rb").read()

    init.wait_for(serves, "the page")
    init.wait_stdout('"GET /page HTTP/1.0" 200')
    for name, command in [("nginx", "nginx: master"), ("php-fpm", "php-fpm: master")]:
        before = init.wait_process(command)
        restart = init.run("supervisorctl", "restart", name, check=True)
        assert restart.stdout == f"{name}: stopped\n{name}: started\n"
        assert not before.exists
        init.wait_for(serves, "the page again")
    assert init.stop() == 0
