"""One run of a scenario with one fault, and the rules that its outcome must keep."""

import errno
import time
from dataclasses import dataclass
from signal import SIGKILL, SIGSEGV, SIGTERM

from actors import journal
from board import Armed, Board
from harness import DEADLINE, wait_for
from processes import Process, read_proc

SHORTAGES = [errno.ENOMEM, errno.EMFILE, errno.EAGAIN, errno.EINTR, errno.ENOSPC]
ERRORS = [*SHORTAGES, errno.EPERM, errno.ENOSYS]
# A worker that cannot be sent its stop signal cannot stop in order.
SIGNALLING = {"family_signal", "deliver"}
# Without these there is no stop, so their failure ends once bonsai has lived with it for a while.
INDISPENSABLE = {"signal_source_read", "collect", "look_at", *SIGNALLING}
CRASHED = 128 + SIGSEGV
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
    earlier: "Fault | None" = None  # without which the site is not reached

    @property
    def is_passing(self):
        return not self.lasting and not (self.earlier and self.earlier.lasting)

    @property
    def is_shortage(self):
        return self.error in SHORTAGES and (not self.earlier or self.earlier.is_shortage)

    def strikes(self, *functions):
        return self.function in functions or bool(self.earlier and self.earlier.strikes(*functions))

    def armed(self):
        """The board's `fault` and `earlier`."""
        return [Armed(each.key, each.phase, each.error, each.times)
                for each in (self, self.earlier or Fault())]

    @property
    def times(self):
        if not self.lasting:
            return 1
        # With no backend, that is the only way left to wait.
        if self.function == "wait_without_backend":
            return 100
        # Poll would contradict a kernel that said "try again" for ever, as would blocked signals.
        retried = self.call in "read write recv recvmsg send accept4 syscall waitpid".split()
        return 100 if retried and self.error in (errno.EAGAIN, errno.EINTR) else 2**63


def check_order(entries):
    latest = {entry.split()[1]: (place, entry) for place, entry in enumerate(entries)}
    stops = [latest[name] for name in ("last", "first") if name in latest]
    assert all(entry.startswith("stop") for _, entry in stops), f"not stopped: {entries}"
    assert stops == sorted(stops), f"stopped out of order: {entries}"


class GaveUp(Exception):
    """The scenario cannot go on, for a reason that may be a good one."""


class Trial:
    def __init__(self, bonsai, fault, depth):
        self.bonsai = bonsai
        self.fault = fault
        self.board = Board.create(bonsai.dir, depth=depth)
        self.board.fault, self.board.earlier = fault.armed()
        self.init = None
        # What a scenario may set: a shortage can end it (there is a COMMAND, which is never tried
        # twice); it can stall; its stderr is not captured.
        self.may_end = self.may_stall = self.silent = False
        self.ends_with = None

    def start(self, what, *arguments, env=None, **options):
        self.init = self.bonsai.start(what, *arguments, env={**self.board.env, **(env or {})},
                                      settle=False, **options)

    def next_phase(self):
        self.board.phase += 1

    @property
    def messages(self):
        return self.init.stdout if self.init.terminal else self.init.stderr

    @property
    def fired(self):
        return self.board.fired or self.board.earlier.fired

    def _is_excused(self):
        return self.fired and (not self.fault.is_passing or self.may_stall
                               or "warning" in self.messages)

    def give_time(self):
        """For what bonsai does without a sign. Too little would leave a site out, and no worse."""
        end = time.monotonic() + PATIENCE
        wait_for(lambda: self.board.fired or time.monotonic() > end)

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
            if again and ("request" not in since or (has_lasted("request") and self.fired)):
                since["request"] = time.monotonic()
                again()
            return False
        wait_for(check, what)

    def expect_entry(self, entry, count=1, again=None):
        self.expect(lambda: journal(self.init).count(entry) >= count, f"{entry!r} x{count}", again)

    def expect_end(self, status):
        self.ends_with = status
        self.expect(lambda: not self.init.running, "the end")

    def signal_actor(self, name, number):
        def find():
            children = read_proc(self.init.pid, f"task/{self.init.pid}/children").split()
            return [pid for pid in children if read_proc(pid, "cmdline").split("\0")[1:2] == [name]]
        self.expect(find, f"the process of {name}")
        for pid in find():
            Process(int(pid)).signal(number)

    def _end_client(self, nsenter):
        """Were nsenter killed instead, its child would keep the namespace from ending."""
        for process in self.init.processes("bonsaictl"):
            process.signal(SIGKILL)
        return nsenter.poll() is not None

    def ctl(self, *words, input="", or_else=None, **options):
        """Repeats a request until it is granted, or `or_else` shows that an earlier try was."""
        def is_granted():
            with open(self.bonsai.write("input", input)) as items:
                client = self.init.popen("bonsaictl", *words, stdin=items, **options)
            with client:
                try:
                    self.expect(lambda: client.poll() is not None, f"an answer to {words}")
                except BaseException:
                    wait_for(lambda: self._end_client(client), "bonsaictl to end")
                    raise
                refusal = client.stderr.read()
            assert self.fired or not client.returncode, f"{words}: {refusal}"
            return not client.returncode or (or_else and or_else in refusal)
        self.expect(is_granted, f"{words} to be granted")

    def _is_quiet(self):
        before = self.board.calls
        time.sleep(QUIET_TIME)
        return self.board.calls - before < QUIET_CALLS

    def _stop(self):
        if self.fired and not self.fault.is_passing:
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
        if self.init.status == self.ends_with:
            return
        assert self.fired, "it ended by itself before any fault"
        assert self.init.status != 0, "it ended by itself, with 0"
        can_speak = not self.silent and not self.fault.strikes("sink_put")
        assert self.messages.strip() or not can_speak, "it ended without a word"
        if journal(self.init) and not self.may_end:
            assert not (self.fault.is_passing and self.fault.is_shortage), "a shortage ended it"

    def run(self, scenario):
        try:
            scenario(self)
        except GaveUp:
            assert self.fired, "the scenario failed before any fault"
        if self.init.running:
            self._stop()
        else:
            self._check_own_end()
        if self.ends_with == CRASHED:
            return
        assert self.init.status >= 0 and "bonsai: crashed" not in self.messages, "it crashed"
        if self.fault.function not in SIGNALLING:
            check_order(journal(self.init))
