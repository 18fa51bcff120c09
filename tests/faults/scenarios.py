"""What bonsai is put through while one of its calls fails. trial.py judges the outcome.

Each tree lies between the actors "first" and "last", which show whether it stops in order.
"""

import os
import signal
import socket

from actors import actor, job
from harness import IS_ROOT

SCENARIOS = {}
AGAIN = {"restart_delay": "10ms", "start_timeout": "2s", "stop_timeout": "2s"}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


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
        server("tcp", ready={"tcp": "web.test:8080"}, health={"tcp": 8080, **often}),
        server("file", ready={"file": "flag"}),
        server("log", ready={"log": "serving"}),
        server("command", ready={"command": "echo fine"}),
        job("cron", "true", schedule="@yearly"),
    ]}), env={"TZ": "Europe/Paris"},
        setup="echo 127.0.0.1 web.test >hosts; mount --bind hosts /etc/hosts")


@scenario
def logs(trial):
    chatter = "printf half; seq 15000; seq 9 >&2; exec actor $BONSAI_NAME"
    boot(trial, between(
        job("console", chatter, log={"format": "json"}),
        job("file", chatter, log={"file": "file.log", "max_size": "32K", "keep": 2})))
    trial.expect_entry("start console")
    trial.expect_entry("start file")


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


@scenario
def confinement(trial):
    trial.bonsai.write("profile.json", {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [
        {"names": ["reboot"], "action": "SCMP_ACT_ERRNO"}]})
    user = {"user": "nobody:nogroup", "listen": ["./own.sock"]} if IS_ROOT else {}
    boot(trial, between(server(
        "confined", **user, capabilities=["net_bind_service"], limits={"nofile": 100}, nice=1,
        seccomp={"profile": "profile.json"}, oom_score_adj=100, directory=".", umask="027")))


@scenario
def supervisord(trial):
    path = trial.bonsai.write("supervisord.conf", """
        [supervisord]
        pidfile=supervisord.pid
        [eventlistener:listener]
        command=sh -c 'while echo READY && read -r _; do printf "RESULT 2\\nOK"; done'
        events=PROCESS_STATE
        priority=1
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


@scenario
def giving_up(trial):
    trial.may_end = True
    trial.start(between(job("doomed", "echo why; exit 3", ready="exit")))
    trial.expect(lambda: not trial.init.running, "the end")
