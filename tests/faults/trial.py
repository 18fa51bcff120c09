"""One run of a scenario with one fault, and the rules that its outcome must keep."""

import errno
import time
from dataclasses import dataclass
from signal import SIGTERM

from actors import journal
from board import Board
from harness import DEADLINE, wait_for
from processes import Process, read_proc

SHORTAGES = [errno.ENOMEM, errno.EMFILE, errno.EAGAIN, errno.EINTR, errno.ENOSPC]
ERRORS = [*SHORTAGES, errno.EPERM, errno.ENOSYS]
# A worker that cannot be sent its stop signal cannot stop in order.
SIGNALLING = {"family_signal", "deliver"}
# Without these there is no stop, so their failure ends once bonsai has lived with it for a while.
INDISPENSABLE = {"signal_source_read", "collect", *SIGNALLING}
# How long a scenario is given to get on, once it need not.
PATIENCE = 0.15
# A bonsai that spins makes far more calls than this in that time.
QUIET_CALLS, QUIET_TIME = 1000, 0.03


@dataclass(frozen=True)
class Fault:
    key: int = 0
    phase: int = 0
    error: int = 0
    lasting: bool = False
    call: str = ""
    function: str = ""

    @property
    def times(self):
        if not self.lasting:
            return 1
        # Poll would contradict a kernel that said "try again" for ever.
        transfers = self.call in ("read", "write", "recv", "recvmsg", "send", "accept4", "syscall")
        return 100 if transfers and self.error in (errno.EAGAIN, errno.EINTR) else 2**63


class GaveUp(Exception):
    """The scenario cannot go on, for a reason that may be a good one."""


class Trial:
    def __init__(self, bonsai, fault, depth):
        self.bonsai = bonsai
        self.fault = fault
        self.board = Board.create(bonsai.dir, depth=depth, target=fault.key, error=fault.error,
                                  target_phase=fault.phase, times=fault.times)
        self.init = None
        # What a scenario may set: a shortage can end it (there is a COMMAND, which is never tried
        # twice); it can stall; its stderr is not captured.
        self.may_end = self.may_stall = self.silent = False

    def start(self, what, *arguments, env=None, **options):
        self.init = self.bonsai.start(what, *arguments, env={**self.board.env, **(env or {})},
                                      settle=False, **options)

    def next_phase(self):
        self.board.phase += 1

    @property
    def messages(self):
        return self.init.stdout if self.init.terminal else self.init.stderr

    def _is_excused(self):
        return self.board.fired and (self.fault.lasting or self.may_stall
                                     or "warning" in self.messages)

    def expect(self, condition, what, again=None):
        """Waits for the condition. `again` repeats a request that the fault may have refused."""
        since = {}

        def has_lasted(name):
            return time.monotonic() - since.setdefault(name, time.monotonic()) > PATIENCE

        def check():
            running = self.init.running
            if condition():
                return True
            if not running or (self._is_excused() and has_lasted("excuse")):
                raise GaveUp
            if again and ("request" not in since or (has_lasted("request") and self.board.fired)):
                since["request"] = time.monotonic()
                again()
            return False
        wait_for(check, what)

    def expect_entry(self, entry, count=1, again=None):
        self.expect(lambda: journal(self.init).count(entry) >= count, f"{entry!r} x{count}", again)

    def signal_actor(self, name, number):
        def find():
            children = read_proc(self.init.pid, f"task/{self.init.pid}/children").split()
            return [pid for pid in children if read_proc(pid, "cmdline").split("\0")[1:2] == [name]]
        self.expect(find, f"the process of {name}")
        for pid in find():
            Process(int(pid)).signal(number)

    def ctl(self, *words, input="", or_else=None, **options):
        """Repeats a request until it is granted, or `or_else` shows that an earlier try was."""
        def is_granted():
            with open(self.bonsai.write("input", input)) as items:
                client = self.init.popen("bonsaictl", *words, stdin=items, **options)
            with client:
                try:
                    self.expect(lambda: client.poll() is not None, f"an answer to {words}")
                except BaseException:
                    for process in self.init.processes("bonsaictl"):
                        process.signal(SIGTERM)
                    client.kill()
                    client.stdout.close()
                    raise
                refusal = client.stderr.read()
            assert self.board.fired or not client.returncode, f"{words}: {refusal}"
            return not client.returncode or (or_else and or_else in refusal)
        self.expect(is_granted, f"{words} to be granted")

    def _is_quiet(self):
        before = self.board.calls
        time.sleep(QUIET_TIME)
        return self.board.calls - before < QUIET_CALLS

    def _stop(self):
        if self.fault.lasting and self.board.fired:
            wait_for(self._is_quiet, "bonsai to stop spinning")
        self.next_phase()
        self.init.signal(SIGTERM)
        if self.fault.function in INDISPENSABLE:
            wait_for(lambda: self.board.fired or not self.init.running, "the fault")
            wait_for(self._is_quiet, "bonsai to stop spinning")
            self.board.times = 0
            self.init.signal(SIGTERM)
        if self.fault.function in SIGNALLING:
            # COMMAND has no timeout, so bonsai waits until something else ends it.
            for process in self.init.processes("actor command"):
                process.signal(SIGTERM)
        calls, began = self.board.calls, time.monotonic()
        self.init.wait(DEADLINE)
        allowed = QUIET_CALLS * (10 + (time.monotonic() - began) / QUIET_TIME)
        assert self.board.calls - calls < allowed, "it spun while it stopped"

    def _check_own_end(self):
        assert self.init.status != 0, "it ended by itself, with 0"
        can_speak = not self.silent and self.fault.function != "sink_put"
        assert self.messages.strip() or not can_speak, "it ended without a word"
        if journal(self.init) and not self.may_end:
            assert self.fault.lasting or self.fault.error not in SHORTAGES, "a shortage ended it"

    def _check_order(self):
        entries = journal(self.init)
        latest = {entry.split()[1]: (place, entry) for place, entry in enumerate(entries)}
        stops = [latest[name] for name in ("last", "first") if name in latest]
        assert all(entry.startswith("stop") for _, entry in stops), f"not stopped: {entries}"
        assert stops == sorted(stops), f"stopped out of order: {entries}"

    def run(self, scenario):
        try:
            scenario(self)
        except GaveUp:
            assert self.board.fired, "the scenario failed before any fault"
        if self.init.running:
            self._stop()
        else:
            self._check_own_end()
        assert self.init.status >= 0 and "bonsai: crashed" not in self.messages, "it crashed"
        if self.fault.function not in SIGNALLING:
            self._check_order()
