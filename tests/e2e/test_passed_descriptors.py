"""A descriptor that is sent to a held socket, and is slow to close, holds nothing up."""

import contextlib
import socket
import struct

from control import start
from probing import only, reload, serve

HOUR = 3600


@contextlib.contextmanager
def lingering_sent(init, address):
    """Sends a connection whose close waits for a peer that never reads."""
    with serve(init, 80), init.socket(socket.AF_UNIX) as sender:
        with init.socket() as slow:
            slow.connect(("127.0.0.1", 80))
            slow.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                while True:
                    slow.send(bytes(65536))
            sender.connect(address)
            socket.send_fds(sender, [b"."], [slow.fileno()])
            slow.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, HOUR))
        yield


def test_to_a_held_socket_that_a_reload_closes(bonsai):
    init = start(bonsai, only(listen=["./web.sock"]))
    with lingering_sent(init, str(bonsai.dir / "web.sock")):
        reload(init, only("sleep 999"))
        init.wait_for(lambda: not bonsai.exists("web.sock"), "the path to go")
        init.wait_process("sleep 999")
        assert init.stop() == 0


def test_to_a_held_socket_that_is_made_again(bonsai):
    init = start(bonsai, only(listen=["./web.sock"]))
    with lingering_sent(init, str(bonsai.dir / "web.sock")):
        (bonsai.dir / "web.sock").unlink()
        init.ctl("restart", "web", check=True)
        assert bonsai.exists("web.sock") and init.stop() == 0
