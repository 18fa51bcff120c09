"""Stops that meet a suspended process, a hanging stop command or a tree that is failing."""

import signal

from actors import actor, end_actor, job, journal, open_gate, starts, tree, wait_actor, wait_entry


def suspend(init, name):
    process = wait_actor(init, name)
    process.signal(signal.SIGSTOP)
    init.wait_for(lambda: process.state == "T", f"{name} to be suspended")


def test_a_suspended_command_is_still_stopped(bonsai):
    init = bonsai.start(tree(actor("db")), "--", "actor", "main")
    suspend(init, "main")
    assert init.stop() == 0
    assert journal(init)[-2:] == ["stop main", "stop db"]


def test_a_suspended_worker_can_answer_its_stop_command(bonsai):
    init = bonsai.start(tree(actor("a", stop_command="kill $BONSAI_PID")))
    suspend(init, "a")
    assert init.stop() == 0
    assert journal(init)[-1] == "stop a"


def test_a_hanging_stop_command_gives_way_to_the_signal_in_the_end(bonsai):
    hanging = ["sh", "-c", "until grep -q 'stop a' journal; do sleep 0.05; done"]
    init = bonsai.start(tree(actor("a", "-v", stop_command=hanging), grace_period="3.5s"))
    wait_actor(init, "a")
    assert init.stop() == 0
    assert journal(init) == ["start a", "signal a 15", "stop a"]


def test_a_failing_tree_outlives_the_command(bonsai):
    init = bonsai.start(tree(actor("db"), actor("weak", retries=0), grace_period="1m"),
                        "--", "actor", "main", "-v", "-w", "go")
    wait_actor(init, "main")
    end_actor(init, "weak", 1)
    wait_entry(init, "signal main 15")
    open_gate(init, "go")
    assert init.wait() == 1
    assert journal(init)[-2:] == ["stop main", "stop db"]


def test_the_shutdown_delay_holds_while_the_tree_is_still_starting(bonsai):
    init = bonsai.start(tree(actor("web"), job("warm", "sleep 1000", ready="exit"),
                             shutdown_delay="1h"))
    wait_actor(init, "web")
    init.signal(signal.SIGTERM)
    init.wait_stderr("after a shutdown_delay")
    assert "web" in init.ctl("status", check=True).stdout
    assert journal(init) == starts("web")


def test_a_forwarded_signal_spares_the_rest_of_the_group(bonsai):
    init = bonsai.start(tree(job("a", "actor child -v & exec actor parent -v", stop_group=True,
                                 forward_signals=["WINCH"])))
    wait_actor(init, "child")
    wait_actor(init, "parent")
    init.signal(signal.SIGWINCH)
    wait_entry(init, "signal parent 28")
    assert init.stop() == 0
    assert "signal child 28" not in journal(init)


def test_success_may_list_the_status_of_a_signal(bonsai):
    assert bonsai.run(tree(job("a", "kill -TERM $$", ready="exit", success=[0, 143]))).status == 0


def test_supervisorctl_reload_keeps_the_order_of_priorities(bonsai):
    bonsai.link("supervisorctl", "bonsaictl")
    bonsai.write("s.conf", "[program:db]\ncommand=actor db\npriority=1\nstartsecs=0\n"
                           "[program:app]\ncommand=actor app -d 100\nstartsecs=0\n")
    init = bonsai.start(["-f", "s.conf"])
    wait_actor(init, "db")
    wait_actor(init, "app")
    init.run("supervisorctl", "reload", check=True)
    wait_entry(init, "start app", 2)
    assert journal(init)[2:4] == ["stop app", "stop db"]
