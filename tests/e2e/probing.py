"""What the tests of readiness, health, sockets and schedules share."""

import re
import signal
import socket

GREETING = "Hello from bonsai\n"
NOTIFY = """
import os, signal, socket, sys
sender = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
sender.connect("\\0" + os.environ["NOTIFY_SOCKET"][1:])
def send(text):
    sender.send(text.encode())
def barrier():
    reading, writing = os.pipe()
    socket.send_fds(sender, [b"BARRIER=1"], [writing])
    os.close(writing)
    assert os.read(reading, 1) == b""
"""


def python(script):
    return ["/usr/bin/python3", "-Suc", script]


def notifier(script):
    """A Python command with `send(text)`, and `barrier()` to wait until bonsai has heard it."""
    return python(NOTIFY + script)


def worker(command="sleep 1000", name="web", **keys):
    return {"name": name, "command": command, **keys}


def only(*arguments, **keys):
    return {"children": [worker(*arguments, **keys)]}


def reload(init, config):
    count = init.stderr.count("reloaded")
    init.bonsai.write("bonsai.yaml", config)
    init.signal(signal.SIGHUP)
    init.wait_stderr("reloaded", count + 1)


def wait_timeout(bonsai, words, options=None, **keys):
    """Until a start times out with these words. A life may be over before its first probe."""
    init = bonsai.start(only(start_timeout="200ms", restart_delay=0, retries="unlimited", **keys),
                        "-v", **(options or {}))
    init.wait_for(lambda: words in "".join(re.findall("start_timeout of 200ms.*", init.stderr)),
                  repr(words))
    assert "web is ready" not in init.stderr
    return init


def serve(init, port, host="127.0.0.1"):
    """A listening socket of the test's own, on bonsai's network."""
    server = init.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    server.bind((host, port))
    server.listen(4096)
    return server


def read_request(server):
    connection = server.accept()[0]
    connection.settimeout(server.gettimeout())
    request = b""
    while not request.endswith(b"\r\n\r\n") and (piece := connection.recv(65536)):
        request += piece
    return connection, request.decode()


def answer(server, reply):
    """Answers the next request, and returns it."""
    connection, request = read_request(server)
    with connection:
        connection.sendall(reply)
    return request


def get(client, address):
    """The whole reply to a GET, through a socket that is not connected yet."""
    with client:
        client.connect(address)
        client.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return client.makefile("rb").read()


def page(init):
    """What the web server of an example answers."""
    return init.run("curl", "-sf", "http://127.0.0.1:8080/").stdout
