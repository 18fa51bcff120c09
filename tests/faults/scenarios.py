"""What bonsai is put through while one of its calls fails. trial.py judges the outcome.

Each tree lies between the actors "first" and "last", which show whether it stops in order.
"""

import os
import signal
import socket
import subprocess

from actors import actor, job
from board import CRASHES, Armed
from harness import IS_ROOT, wait_for
from sites import find_key
from trial import CRASHED

SCENARIOS = {}
NOBODY = 65534
AGAIN = {"restart_delay": "10ms", "start_timeout": "2s", "stop_timeout": "2s"}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def scenario_for_root(function):
    return scenario(function) if IS_ROOT else function


def between(*children, **keys):
    return {"defaults": AGAIN, **keys, "children": [actor("first"), *children, actor("last")]}


def server(name, **keys):
    return {"name": name, "command": "server", **keys}


def boot(trial, tree, *arguments, **options):
    trial.start(tree, *arguments, **options)
    trial.expect_entry("start last")


@scenario
def wrap(trial):
    trial.may_end = True
    trial.start(["-v", "--", "actor", "last"])
    trial.expect_entry("start last")


@scenario
def wrap_on_a_terminal(trial):
    trial.may_end = True
    trial.start(["-p", "TERM", "actor", "last"], terminal=True)
    trial.expect_entry("start last")


@scenario
def wrap_in_a_session(trial):
    trial.may_end = True
    trial.start(["actor", "last"], terminal=True, name="dumb-init")
    trial.expect_entry("start last")


@scenario
def wrap_a_group(trial):
    trial.may_end = trial.may_stall = True
    trial.start(["sh", "-c", "actor deaf -i & exec actor last"], name="dumb-init", pid1=False)
    trial.expect_entry("start last")
    trial.expect_entry("start deaf")


@scenario
def wrap_odd_signals(trial):
    trial.may_end = trial.may_stall = True
    trial.start(["-r", f"{signal.SIGTSTP:d}:{signal.SIGWINCH:d}", "actor", "last", "-v"],
                name="dumb-init")
    trial.expect_entry("start last")
    for sent, received in ((signal.SIGSEGV, signal.SIGSEGV), (signal.SIGTSTP, signal.SIGWINCH)):
        trial.init.signal(sent)
        trial.expect_entry(f"signal last {received:d}")


@scenario
def wrap_a_suspended_command(trial):
    def resume():
        for process in trial.init.processes("sh") if trial.fired else ():
            process.signal(signal.SIGCONT)
        return "start last" in trial.bonsai.lines("journal") or not trial.init.running
    trial.may_end = True
    trial.start(["sh", "-c", "kill -TSTP $$; exec actor last"], terminal=True, pid1=False)
    wait_for(resume, "the command to go on")


@scenario
def wrap_with_an_alarm_pending(trial):
    trial.may_end = True
    alarmed = ["env", "--block-signal=ALRM", "bash", "-c", 'kill -ALRM $$; exec "$@"', "bash"]
    trial.start(["-v", "-r", f"{signal.SIGALRM:d}:0", "actor", "last"], name="dumb-init",
                through=alarmed, setup="mount -t tmpfs none /proc", deny=["pwritev2"])
    trial.expect_entry("start last")


@scenario
def wrap_a_traced_command(trial):
    trial.may_end = trial.may_stall = True
    trial.start(["traced", "actor", "last"])
    trial.expect(lambda: trial.fired or trial.bonsai.lines("journal"), "the command or the fault")
    if trial.fault.call == "ptrace" and trial.fired:
        # Without that call nothing can make it go on.
        trial.init.wait_process("actor").signal(signal.SIGKILL)
        trial.expect_end(128 + signal.SIGKILL)
    else:
        trial.expect_entry("start last")


@scenario
def bare_image(trial):
    trial.bonsai.write("bonsai.yaml", between({"name": "script", "command": "./script"}))
    trial.bonsai.write("script", "exec actor script\n", 0o755)
    boot(trial, [], terminal=True, through=["sh", "-c", 'exec "$@" <&-', "sh"], setup="""
        mount -t tmpfs none /dev
        mount -t tmpfs none /etc
        cp bonsai.yaml /etc""")
    trial.expect_entry("start script")


@scenario
def restart(trial):
    boot(trial, between(actor("middle", stop_command="kill $BONSAI_PID"),
                        job("parent", "setsid actor orphan & exec actor parent")))
    trial.expect_entry("start orphan")
    trial.next_phase()
    trial.signal_actor("middle", signal.SIGUSR2)
    trial.expect_entry("start middle", 2)
    trial.signal_actor("parent", signal.SIGUSR2)
    trial.expect_entry("start parent", 2)


@scenario
def leftovers(trial):
    user = {"user": NOBODY} if IS_ROOT else {}
    trial.bonsai.write("journal", "", 0o666)
    unmarked = "prlimit --locks=unlimited env -i setsid $(command -v actor) orphan"
    boot(trial, between(job("parent", f"{unmarked} & exec actor parent", stop_group=True, **user)))
    trial.expect_entry("start orphan")


@scenario
def sockets(trial):
    boot(trial, between(actor("web", listen=["./web.sock"], ready={"fd": 60},
                              command=["bash", "-c", "echo >&60; exec actor web"])))
    trial.expect_entry("start web")
    trial.next_phase()
    (trial.bonsai.dir / "web.sock").unlink(missing_ok=True)
    trial.signal_actor("web", signal.SIGUSR2)
    trial.expect_entry("start web", 2)


@scenario
def command(trial):
    trial.may_end = True
    with open(os.devnull) as inherited:
        boot(trial, between(), "--", "actor", "command", terminal=True,
             pass_fds=[inherited.fileno()])
    trial.expect_entry("start command")


@scenario
def subreaper(trial):
    boot(trial, between(job("parent", "(actor orphan & exec actor child) & exec actor parent")),
         pid1=False)
    trial.expect_entry("start orphan")


@scenario
def probes(trial):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(trial.bonsai.dir / "web.sock"))
    often = {"interval": "20ms", "failures": 100}
    boot(trial, between({"name": "probed", "order": "parallel", "children": [
        server("notify", ready="notify", health={"watchdog": "1m"}),
        server("http", listen=[8080, "./web.sock"], ready={"http": "http://127.0.0.1:8080/"}),
        server("tcp", ready={"tcp": "web.test:8080"}, health={"tcp": "web.test:8080", **often}),
        server("file", ready={"file": "flag"}, directory="."),
        server("log", ready={"log": "serving"}),
        server("command", ready={"command": "sleep 1000 & echo fine"}),
        job("cron", "true", schedule="@yearly"),
    ]}), env={"TZ": "Europe/Paris"},
        setup="echo 127.0.0.1 web.test >hosts; mount --bind hosts /etc/hosts")
    trial.give_time()


@scenario
def probe_that_is_slow_to_start(trial):
    path = "/n:" * 3000 + trial.bonsai.environment()["PATH"]
    health = {"command": "true", "interval": "50ms", "timeout": "1ms", "failures": 1000}
    boot(trial, between(server("slow", env={"PATH": path}, health=health)))
    trial.give_time()


@scenario_for_root
def notified_by_a_stranger(trial):
    boot(trial, between(job("web", "echo $NOTIFY_SOCKET >address; exec actor web",
                            health={"watchdog": "1m"})))
    trial.expect_entry("start web")
    # So that the sender is gone by the time that bonsai looks.
    trial.init.signal(signal.SIGSTOP)
    trial.init.run("timeout", "0.02", "server", uid=NOBODY,
                   env={"NOTIFY_SOCKET": trial.bonsai.read("address").strip()})
    trial.init.signal(signal.SIGCONT)


@scenario
def logs(trial):
    chatter = "printf half; seq 15000; seq 9 >&2; exec actor $BONSAI_NAME"
    boot(trial, between(
        job("console", chatter, log={"format": "json"}),
        job("file", chatter, log={"file": "file.log", "max_size": "32K", "keep": 2}),
        job("emptied", chatter, log={"file": "emptied.log", "max_size": "32K", "keep": 0}),
        job("linked", "exec actor linked", log={"file": "/proc/thread-self/fd/1"})))
    for name in ("console", "file", "emptied"):
        trial.expect_entry(f"start {name}")


@scenario
def logs_that_outlive_their_worker(trial):
    name = "prefix" * 10  # so that a pipe's worth of lines overfills the queue
    reading, writing = os.pipe()
    with open(reading), open(writing, "w"):
        boot(trial, between({"name": "pool", "dynamic": True}), stdout=writing)
        trial.ctl("add", "pool", name, "--", "yes", or_else="in use")
        trial.give_time()
        trial.ctl("remove", name, or_else="named")


@scenario
def logs_without_proc(trial):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        trial.silent = True
        boot(trial, between(job("talker", "seq 100; sleep 1000 & exec actor talker")),
             stderr=theirs, setup="mount -t tmpfs none /proc", deny=["pwritev2"])
        trial.expect_entry("start talker")


@scenario
def reload(trial):
    trial.bonsai.write("parts/one.yaml", {"children": [server("included", env_file="../.env")]})
    trial.bonsai.write(".env", "A=b\n")
    boot(trial, between(actor("old"), actor("changed"), include=["parts/*.yaml"], intensity=100),
         through=["prlimit", "--nofile=500:"])
    trial.next_phase()
    trial.bonsai.write("bonsai.yaml", between(
        actor("changed", env={"A": "b"}), server("copies", replicas=2, listen=[8080]),
        actor("new", log={"file": "new.log"}, health={"command": "true"})))
    trial.expect_entry("start new", again=lambda: trial.init.signal(signal.SIGHUP))


@scenario
def reload_that_removes_many(trial):
    boot(trial, between(job("many", "exit", ready="exit", restart="transient", replicas=40)))
    trial.next_phase()
    trial.bonsai.write("bonsai.yaml", between(actor("new")))
    trial.expect_entry("start new", again=lambda: trial.init.signal(signal.SIGHUP))


@scenario
def control(trial):
    boot(trial, between(server("copies", replicas=1), {"name": "pool", "dynamic": True}))
    trial.next_phase()
    for words in (["status"], ["health"], ["logs"], ["restart", "copies"], ["scale", "copies", 2],
                  ["reload"]):
        trial.ctl(*words)


@scenario
def tasks(trial):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(trial.bonsai.dir / "ctl.sock"))
    boot(trial, between({"name": "pool", "dynamic": True}), env={"BONSAI_SOCKET": "ctl.sock"})
    trial.next_phase()
    where = {"BONSAI_SOCKET": "ctl.sock"}
    trial.ctl("add", "pool", "added", "--", "server", env=where, or_else="already")
    trial.ctl("remove", "added", env=where, or_else="named")
    trial.ctl("map", "--", "echo", input="a\nb\n", env=where)


@scenario_for_root
def tasks_of_another_user(trial):
    where = {"BONSAI_SOCKET": trial.bonsai.dir / "ctl.sock"}
    boot(trial, between({"name": "pool", "dynamic": True, "allow": [NOBODY]}), env=where)
    trial.next_phase()
    trial.ctl("map", "--in", "pool", "--", "echo", input="a\n", env=where, uid=NOBODY)


@scenario
def socket_in_use(trial):
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(trial.bonsai.dir / "ctl.sock"))
        other.listen()
        boot(trial, between(), env={"BONSAI_SOCKET": "ctl.sock"})


@scenario
def confinement(trial):
    trial.bonsai.write("profile.json", {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [
        {"names": ["reboot"], "action": "SCMP_ACT_ERRNO"}]})
    user = {"user": "nobody:nogroup", "listen": ["./own.sock"]} if IS_ROOT else {}
    boot(trial, between(server(
        "confined", **user, capabilities=["net_bind_service"], limits={"nofile": "100+"}, nice=1,
        seccomp={"profile": "profile.json"}, oom_score_adj=100, directory=".", umask="027",
        ready={"command": "true"})))


@scenario_for_root
def confinement_without_root(trial):
    boot(trial, between(server("confined", no_new_privileges=True, oom_score_adj=1000)), uid=NOBODY)


@scenario
def supervisord(trial):
    path = trial.bonsai.write("supervisord.conf", """
        [supervisord]
        pidfile=supervisord.pid
        [eventlistener:listener]
        command=sh -c 'while echo READY && read -r _; do printf "RESULT 2\\nOK"; done'
        events=PROCESS_STATE
        priority=1
        startsecs=0
        stopwaitsecs=2
        """ + "".join(f"""
        [program:{name}]
        command=actor {name}
        priority={priority}
        startsecs=0
        stopwaitsecs=2
        """ for priority, name in enumerate(["first", "last"], 2)))
    # A program that cannot start is left for dead, as supervisord leaves it.
    trial.may_stall = True
    boot(trial, ["-f", path])
    trial.give_time()


@scenario
def giving_up(trial):
    trial.may_end = True
    trial.start(between(job("doomed", "echo why; exit 3", ready="exit")))
    trial.expect_end(3)


@scenario
def check(trial):
    path = trial.bonsai.write("bonsai.yaml", between(
        server("web", directory=".", log={"file": "web.log"})))
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as piped:
        trial.start(["-f", "/dev/stdin", "--check"], stdin=piped.stdout)
    trial.expect_end(0)


@scenario
def what_if(trial):
    trial.start(between(), "--what-if", "last")
    trial.expect_end(0)


def crash_on_next_signal(init, board, how):
    init.signal(signal.SIGWINCH)
    key = init.wait_for(lambda: find_key(board, "read", "signal_source_read"))
    board.earlier = Armed(key, 0, CRASHES[how], 1)
    init.wait_for(lambda: init.signal(signal.SIGWINCH) or board.earlier.fired, "the crash")


@scenario
def wrap_and_crash(trial):
    trial.may_end = True
    trial.start(["-v", "actor", "last"])
    trial.expect_entry("start last")
    crash_on_next_signal(trial.init, trial.board, "a bad pointer")
    trial.expect_end(CRASHED)
