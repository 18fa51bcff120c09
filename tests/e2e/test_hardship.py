"""bonsai where the kernel, the sandbox or the image gives it less than it would like."""

import errno
import fcntl
import os
import signal
import time

import pytest

from actors import actor, crash, job, journal, starts, stops, tree, wait_actor, wait_entry
from harness import NO_PROC, SANITIZED

IO_URING = ["io_uring_setup", "io_uring_enter", "io_uring_register"]
PIDFDS = ["pidfd_open", "pidfd_send_signal", "pidfd_getfd"]
SANDBOXES = {
    "docker": {**dict.fromkeys(IO_URING, errno.EPERM), "clone3": errno.ENOSYS},
    "no pidfds": dict.fromkeys(PIDFDS, errno.ENOSYS),
    "no close_range": {"close_range": errno.EPERM},
    "old kernel": dict.fromkeys([*IO_URING, *PIDFDS, "clone3", "close_range", "epoll_pwait2",
                                 "getrandom"], errno.ENOSYS),
}


def exercise(bonsai, **options):
    """A start, a restart that must deal with a leftover, and a stop."""
    leaver = job("b", "actor left -d 30 & exec actor b -r", ready={"fd": 3})
    init = bonsai.start(tree(job("once", "echo hello", ready="exit"), actor("a"), leaver),
                        **options)
    wait_actor(init, "left")
    crash(init, "b")
    wait_entry(init, "start left", 2)
    wait_actor(init, "b")
    assert init.stop() == 0
    assert [entry for entry in journal(init) if "left" not in entry] == (
        starts("a b b") + stops("b a"))
    assert [entry for entry in journal(init) if "left" in entry] == ["start left", "stop left"] * 2
    assert init.stdout == "once | hello\n"
    assert bonsai.run(["sh", "-c", "exit 7"], **options).status == 7
    return init


@pytest.mark.parametrize("pid1", [True, False])
@pytest.mark.parametrize("deny", SANDBOXES.values(), ids=SANDBOXES)
def test_denied_system_calls(bonsai, deny, pid1):
    env = {"BONSAI_BACKEND": None} if "io_uring_setup" in deny else {}
    assert "io_uring" not in exercise(bonsai, deny=deny, env=env, pid1=pid1).stderr


@pytest.mark.one_backend
@pytest.mark.parametrize("call", ["io_uring_enter", "set_robust_list", "futex"])
def test_a_filter_that_allows_only_half_of_a_mechanism(bonsai, call):
    init = bonsai.start(tree({"name": "plain", "command": "sleep 1000"}, actor("a")), deny=[call],
                        env={"BONSAI_BACKEND": None})
    crash(init, "a")
    wait_actor(init, "a")
    assert init.stop() == 0


@pytest.mark.parametrize("deny", [[], ["close_range", *PIDFDS]])
def test_no_proc(bonsai, deny):
    exercise(bonsai, setup=NO_PROC, deny=deny)


def test_a_read_only_root(bonsai):
    exercise(bonsai, through=["env", "--chdir", bonsai.dir], setup="""
        mount --bind "$PWD" "$PWD"
        for folder in /tmp /run /dev/shm; do mount --rbind $folder $folder; done
        for folder in /tmp /run /dev/shm /; do mount -o remount,bind,ro $folder; done
    """)


def test_a_control_socket_that_cannot_be_made_is_only_a_warning(bonsai):
    init = exercise(bonsai, setup="mount -t tmpfs -o ro none /run",
                    env={"BONSAI_SOCKET": "/run/control"})
    assert "/run/control" in init.stderr


@pytest.mark.root
def test_an_unknown_user_with_no_privileges(bonsai):
    exercise(bonsai, uid=54321, setup="mount -t tmpfs none /etc",
             through=["setpriv", "--no-new-privs"])


def test_verbose_names_the_backend(bonsai):
    forced = bonsai.run(["-v", "true"])
    assert bonsai.backend in forced.stderr
    chosen = bonsai.run(["-v", "true"], env={"BONSAI_BACKEND": None},
                        deny=IO_URING if bonsai.backend == "epoll" else [])
    assert bonsai.backend in chosen.stderr


@pytest.mark.one_backend
@pytest.mark.parametrize("name", ["io_uring", "kqueue"])
@pytest.mark.parametrize("what", [["actor", "a"], tree(actor("a"))])
def test_forcing_a_backend_that_is_not_there_fails(bonsai, name, what):
    init = bonsai.run(what, env={"BONSAI_BACKEND": name}, deny=IO_URING)
    assert (init.status, journal(init)) == (2, [])
    assert "io_uring" in init.stderr


@pytest.mark.parametrize("what", [
    ["actor", "last"],
    tree(job("once", "echo hello", ready="exit"), job("mute", "exec sleep 1000 >&- 2>&-"),
         actor("last")),
])
def test_an_idle_bonsai_never_wakes(bonsai, what):
    init = bonsai.start(what)
    wait_actor(init, "last")

    def sleeps_through_a_whole_second():
        def switches():
            status = init.process.status
            return status["voluntary_ctxt_switches"], status["nonvoluntary_ctxt_switches"]
        before = switches()
        time.sleep(1.2)
        return switches() == before and init.is_at_rest

    assert init.wait_for(sleeps_through_a_whole_second)


def test_a_child_that_hangs_before_exec_stalls_nothing_else(bonsai):
    """Opening a file that someone holds a lease on waits, as it would on a dead file server."""
    program = bonsai.write("leased", "#!/bin/sh\n", 0o755)
    with open(program) as lease:
        fcntl.fcntl(lease, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        init = bonsai.start(tree({"name": "hung", "command": "./leased", "stop_timeout": "100ms"},
                                 actor("a"), order="parallel"))
        init.wait_for(lambda: fcntl.fcntl(lease, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
        crash(init, "a")
        wait_actor(init, "a")
        assert init.stop() in (0, 137)
        assert "hung (pid" not in init.stderr.partition("stopping")[0]
    assert journal(init) == starts("a a") + stops("a")


def test_a_large_tree_reaps_a_brood_of_orphans(bonsai):
    brood = "import os; [os.fork() or os._exit(0) for _ in range(300)]"
    script = f"/usr/bin/python3 -Sc '{brood}'; touch up; exec sleep 1000"
    init = bonsai.start(tree({"name": "idle", "command": "sleep 1000", "replicas": 450},
                             job("a", script)))
    init.wait_file("up")
    init.wait_for(lambda: len(init.processes()) == 451, "the orphans to be reaped")
    assert init.stop() == 0


def test_a_flood_of_orphans_and_signals_does_not_keep_a_stop_out(bonsai):
    init = bonsai.start(tree(job("forks", "touch up; while :; do (true &); kill -USR1 1; done"),
                             actor("a")))
    init.wait_file("up")
    crash(init, "a")
    wait_actor(init, "a")
    assert init.stop() == 0


@pytest.mark.root
@pytest.mark.skipif(SANITIZED, reason="the leak checker needs a thread of its own")
def test_running_out_of_processes_fails_only_that_start(bonsai):
    unused_uid = 100000 + os.getpid()
    init = bonsai.start(tree(actor("a", restart="temporary"),
                             actor("b", restart_delay="10ms", retries="unlimited")),
                        uid=unused_uid, through=["prlimit", "--nproc=2"])
    init.wait_stderr("b could not start")
    crash(init, "a")
    wait_actor(init, "b")
    assert init.stop() == 0


def test_a_worker_that_cannot_be_signalled_does_not_end_bonsai(bonsai):
    init = bonsai.start(tree(actor("a", "-v", forward_signals=["WINCH"], stop_timeout="1h"),
                             grace_period="1h"),
                        deny=["kill", "pidfd_send_signal"])
    worker = wait_actor(init, "a")
    init.signal(signal.SIGWINCH)
    init.signal(signal.SIGTERM)
    init.wait_stderr("stopping")
    worker.signal(signal.SIGTERM)
    assert init.wait() == 0


def test_a_restart_never_sleeps_where_timers_are_stretched(bonsai):
    stretch = 'echo 3600000000000 >/proc/self/timerslack_ns && exec "$@"'
    init = bonsai.start(tree(actor("a", restart_delay=0)), through=["sh", "-c", stretch, "sh"])
    for life in 2, 3:
        crash(init, "a")
        wait_entry(init, "start a", life)
    assert journal(init) == starts("a a a")
