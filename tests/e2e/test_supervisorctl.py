"""bonsaictl as supervisorctl says what the real one says, and ends with the same status."""

import re
import shutil

import pytest

from control import reachable

HEAD = """
[supervisord]
nodaemon=true
logfile=/dev/null
logfile_maxbytes=0
childlogdir=/run
[unix_http_server]
file=/run/supervisor.sock
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
[supervisorctl]
serverurl=unix:///run/supervisor.sock
"""
PROGRAMS = """
[program:web]
command=sh -c "echo hello; echo oops >&2; exec sleep 1000"
startsecs=0
[program:a-name-that-is-longer-than-thirty-characters]
command=sleep 1000
autostart=false
[program:job]
command=sleep 1000
process_name=job_%(process_num)d
numprocs=2
startsecs=0
[program:once]
command=true
startsecs=0
[program:broken]
command=false
startsecs=100
startretries=0
[program:missing]
command=no-such-program
autostart=false
startretries=0
"""
SETTLED = ["FATAL", "RUNNING", "RUNNING", "EXITED", "RUNNING"]
needs_the_real_one = pytest.mark.skipif(not shutil.which("supervisord"), reason="needs supervisor")


class Pair:
    """The same file under bonsai and under supervisord."""

    def __init__(self, bonsai, programs):
        self.bonsai = bonsai
        bonsai.write("s.conf", HEAD + programs)
        bonsai.link("supervisorctl", "bonsaictl")
        self.ours = reachable(bonsai.start(["-c", "s.conf"], name="supervisord"))
        # As PID 1, its exit would kill a supervisorctl that has yet to print "Shut down".
        self.real = bonsai.start(["-c", "s.conf"], program="/usr/bin/supervisord", pid1=False)

    def ask(self, init, line):
        program = "supervisorctl" if init is self.ours else "/usr/bin/supervisorctl"
        done = init.run(program, "-c", "s.conf", *line.split())
        text = re.sub(r"pid \d+, uptime \d+:\d\d:\d\d", "pid N", done.stdout)
        text = re.sub(r"\w{3} \d\d \d\d:\d\d [AP]M", "DATE", text)
        return done.returncode, re.sub(r"^[1-9]\d*$", "N", text, flags=re.M), done.stderr

    def settle(self, names, states):
        for init in (self.ours, self.real):
            init.wait_for(lambda: [line.split()[1] for line in self.ask(
                init, f"status {names}")[1].splitlines()] == states)

    def compare(self, *lines):
        for line in lines:
            ours, real = (self.ask(init, line) for init in (self.ours, self.real))
            # The real one tells of a group's programs in the order that they happen to finish.
            arrange = sorted if re.match(r"(stop|restart|update)\b", line) else list
            assert arrange(ours[1].splitlines()) == arrange(real[1].splitlines()), line
            assert ours[::2] == real[::2], line


@pytest.fixture
def pair(bonsai):
    made = Pair(bonsai, PROGRAMS)
    made.settle("broken job:* once web", SETTLED)
    return made


@needs_the_real_one
def test_looking(pair):
    pair.ours.wait_stdout("hello")
    pair.ours.wait_stderr("oops")
    pair.real.wait_for(lambda: "oops" in pair.ask(pair.real, "tail web stderr")[1])
    pair.compare("status", "status web job:job_1", "status job:", "status once", "status job",
                 "status no:* web", "pid", "pid web once", "pid all", "pid nope", "tail web",
                 "tail -3 web stderr", "tail nope", "frobnicate")


@needs_the_real_one
def test_starting_and_stopping(pair):
    pair.compare("start web", "stop web", "stop web", "status web", "signal HUP web", "restart web",
                 "restart job:*", "signal CONT all", "signal NOPE web", "start broken", "stop once",
                 "status once", "start missing", "start nope", "start no:*", "stop no:*",
                 "start a-name-that-is-longer-than-thirty-characters", "stop job:* web", "shutdown")
    assert pair.ours.wait() == pair.real.wait() == 0


@needs_the_real_one
def test_backoff(bonsai):
    pair = Pair(bonsai, "[program:loop]\ncommand=false\nstartsecs=100\nstartretries=1000\n")
    for init in (pair.ours, pair.real):
        init.wait_for(lambda: pair.ask(init, "status") == (0, "loop".ljust(33) + "BACKOFF   Exited "
                      "too quickly (process log may have details)\n", ""))
    pair.compare("start loop", "stop loop", "status")


@needs_the_real_one
def test_reread_update_and_reload(pair):
    pair.compare("reread", "update")
    edited = PROGRAMS.replace("numprocs=2", "numprocs=1").replace("program:once", "program:new")
    pair.bonsai.write("s.conf", HEAD + edited.replace("echo hello", "echo hi"))
    pair.compare("reread", "update nope")
    assert pair.ask(pair.ours, "update web")[0] == 1
    pair.compare("update")
    pair.settle("broken job:* new web", ["FATAL", "RUNNING", "EXITED", "RUNNING"])
    pair.compare("status", "stop web", "reload")
    pair.settle("web", ["RUNNING"])
    pair.bonsai.write("s.conf", "nonsense")
    status, text, _ = pair.ask(pair.ours, "reread")
    assert status == 1 and text.startswith("ERROR: CANT_REREAD: ")


def test_it_works_on_a_native_tree_and_reads_actions_from_stdin(bonsai):
    bonsai.link("supervisorctl", "bonsaictl")
    init = reachable(bonsai.start("children: [{name: web, command: sleep 1000}]"))
    init.ctl("wait", check=True)
    done = init.run("supervisorctl", "--serverurl=unix:///x", "-uadmin", input="restart web\n")
    assert re.fullmatch(r"web +RUNNING .*\nsupervisor> web: stopped\nweb: started\nsupervisor> \n",
                        done.stdout)


@pytest.mark.one_backend
def test_without_a_daemon(bonsai):
    bonsai.link("supervisorctl", "bonsaictl")
    init = bonsai.start(["sleep", "1000"])
    assert init.run("supervisorctl", "status").returncode == 4
    assert init.run("supervisorctl", "start", "web").returncode == 7
    assert [init.run("supervisorctl", action).returncode
            for action in ("shutdown", "reread", "version")] == [1, 1, 7]


def test_version(bonsai):
    bonsai.link("supervisorctl", "bonsaictl")
    init = bonsai.start({"dynamic": True})
    init.ctl("wait", "--timeout", "1m", check=True)
    assert init.run("supervisorctl", "version", check=True).stdout.startswith("4.2.5+bonsai.")
