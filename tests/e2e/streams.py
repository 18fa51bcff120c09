"""Collects what a process writes, so that it never waits for the test."""

import os
import select
import threading


class Capture:
    """Owns a descriptor and keeps all that arrives on it."""

    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.data = bytearray()
        self.lock = threading.Lock()
        self.open = descriptor is not None
        if self.open:
            os.set_blocking(descriptor, False)
            self.thread = threading.Thread(target=self._follow, daemon=True)
            self.thread.start()

    @classmethod
    def pipe(cls):
        """Returns a Capture, and the descriptor that writes to it."""
        reading, writing = os.pipe()
        return cls(reading), writing

    def _follow(self):
        poller = select.poll()
        poller.register(self.descriptor, select.POLLIN)
        while self.open:
            poller.poll(200)
            self._drain()

    def _drain(self):
        with self.lock:
            # Bounded, or a writer that floods would keep us here.
            for _ in range(64):
                if not self.open:
                    return
                try:
                    chunk = os.read(self.descriptor, 1 << 20)
                except BlockingIOError:
                    return
                except OSError:  # how a pty says that its other side is closed
                    chunk = b""
                self.data += chunk
                self.open = bool(chunk)

    @property
    def bytes(self):
        self._drain()
        return bytes(self.data)

    @property
    def text(self):
        return self.bytes.decode(errors="replace")

    def close(self):
        if self.descriptor is None:
            return
        self._drain()
        with self.lock:
            self.open = False
        self.thread.join()
        os.close(self.descriptor)
        self.descriptor = None
