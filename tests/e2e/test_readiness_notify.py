"""sd_notify: who is believed, and what cannot do harm."""

import signal
import socket

import pytest

from actors import await_file
from probing import notifier, only, worker

READY = "web is ready"
SEND_READY = notifier("send('READY=1')")


def address_of(process):
    return "\0" + process.environment["NOTIFY_SOCKET"][1:]


def test_redis_reports_that_it_is_ready(bonsai):
    init = bonsai.run(only("redis-server --supervised systemd --save ''", ready="notify"),
                      "--", "redis-cli", "ping")
    assert init.status == 0 and "PONG" in init.stdout
    assert "Supervised by systemd" in init.stdout


@pytest.mark.parametrize("script", [
    "send('STATUS=warm\\nREADY=1\\n')",
    "os.fork() or (os.setsid(), send('READY=1'))",
])
def test_its_own_processes_are_believed(bonsai, script):
    init = bonsai.run(only(notifier(f"{script}; signal.pause()"), ready="notify"), "--", "true")
    assert init.status == 0


def test_a_helper_that_is_gone_before_we_look_is_believed(bonsai):
    script = f'{await_file("go")}; "$@"; : >sent; exec sleep 1000'
    init = bonsai.start(only(["sh", "-c", script, "sh", *SEND_READY], ready="notify"), "-v")
    init.wait_stderr("started web")
    init.signal(signal.SIGSTOP)
    init.wait_for(lambda: init.process.state == "T", "bonsai to freeze")
    bonsai.write("go", "")
    init.wait_file("sent")
    init.signal(signal.SIGCONT)
    init.wait_stderr(READY)


def test_ready_counts_even_if_it_ends_at_once(bonsai):
    init = bonsai.run(only(SEND_READY, ready="notify", restart="temporary"), "--", "true")
    assert init.status == 0


def test_strangers_are_not_believed(bonsai):
    borrow = f'{await_file("address")}; NOTIFY_SOCKET=$(cat address) exec "$@"'
    stranger = notifier("send('READY=1'); barrier(); print('sent'); signal.pause()")
    init = bonsai.start({"order": "parallel", "children": [
        worker(ready="notify"),
        worker(["sh", "-c", borrow, "sh", *stranger], name="sibling")]}, "-v")
    web = init.wait_process("sleep 1000")
    with init.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as outsider:
        outsider.sendto(b"READY=1", address_of(web))
    bonsai.write("draft", web.environment["NOTIFY_SOCKET"]).rename(bonsai.dir / "address")
    init.wait_stdout("sent")
    assert init.stop() == 0 and READY not in init.stderr


def test_rubbish_and_descriptors_are_harmless(bonsai):
    script = """
for message in [b"", b"\\0", b"READY=1\\0x", b"READY=10", b" READY=1", bytes(range(256)),
                b"READY=1\\n" + b"x" * 60000, b"WATCHDOG_USEC=" + b"9" * 99, b"=\\n=\\n"] * 300:
    socket.send_fds(sender, [message], [0, 1, 2])
barrier()
print("sent")
signal.pause()
"""
    init = bonsai.start(only(notifier(script), ready="notify"), "-v")
    init.wait_stdout("sent")
    assert len(init.process.descriptors) < 100
    assert init.stop() == 0 and READY not in init.stderr


def test_a_flood_holds_up_no_other_worker(bonsai):
    init = bonsai.start({"order": "parallel", "children": [
        worker(notifier("print('flooding')\nwhile True: send('STATUS=busy')"), name="loud",
               ready="notify"),
        worker(["sh", "-c", f'{await_file("go")}; "$@"; exec sleep 1000', "sh", *SEND_READY],
               ready="notify")]}, "-v")
    init.wait_stdout("flooding")
    bonsai.write("go", "")
    init.wait_stderr(READY)
    assert init.stop() == 0


def test_only_a_worker_that_asks_gets_the_socket(bonsai):
    init = bonsai.start({"children": [
        worker("sleep 998", name="plain"), worker("sleep 999", health={"watchdog": "1h"})]},
        env={"NOTIFY_SOCKET": "/outer", "WATCHDOG_USEC": "1"})
    assert not {"NOTIFY_SOCKET", "WATCHDOG_USEC"} & set(init.wait_process("sleep 998").environment)
    watched = init.wait_process("sleep 999").environment
    assert watched["NOTIFY_SOCKET"].startswith("@") and watched["WATCHDOG_USEC"] == "3600000000"


def test_a_timeout_says_what_was_missing(bonsai):
    init = bonsai.run(only(ready="notify", start_timeout="100ms", retries=0))
    assert init.status == 1 and "sent no READY=1" in init.stderr.partition("because web")[2]


def test_its_status_shows_as_one_clean_line(bonsai):
    script = "send('STATUS=loading\\x1b[2J' + 'é' * 99); barrier(); print('sent'); signal.pause()"
    init = bonsai.start(only(notifier(script), ready="notify"))
    init.wait_stdout("sent")
    assert f'"loading [2J{"é" * 58}"' in init.ctl("status", "--json").stdout


LINGERING = """
import struct
server = socket.create_server(("127.0.0.1", 0))
peers = []
def pass_lingering(text):
    slow = socket.create_connection(server.getsockname())
    peers.append(server.accept()[0])
    slow.setblocking(False)
    try:
        while True:
            slow.send(bytes(65536))
    except BlockingIOError:
        pass
    slow.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out:
        out.connect("\\0" + os.environ["NOTIFY_SOCKET"][1:])
        socket.send_fds(out, [text], [slow.fileno()])
    slow.close()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
open("waiting", "w").close()
signal.sigwait([signal.SIGUSR1])
pass_lingering(b"READY=1")
open("sent", "w").close()
signal.pause()
"""


def test_a_descriptor_that_is_slow_to_close_holds_nothing_up(bonsai):
    init = bonsai.start(only(notifier(LINGERING), ready="notify"), "-v")
    init.wait_file("waiting")
    # Frozen, so that the last reference is bonsai's to drop.
    init.signal(signal.SIGSTOP)
    init.wait_for(lambda: init.process.state == "T", "bonsai to freeze")
    init.processes()[0].signal(signal.SIGUSR1)
    init.wait_file("sent")
    init.signal(signal.SIGCONT)
    init.wait_stderr(READY)
    assert init.stop() == 0
