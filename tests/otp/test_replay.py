"""Plays scenarios recorded from the real Erlang/OTP supervisor against bonsai.

Each start and stop that the workers see must match OTP's, in order. scenarios.jsonl is the output
of `record.escript 1 300` on OTP 25.2.3. To try others (Debian: erlang-base):

    tests/otp/record.escript 7 1000 >more.jsonl
    BONSAI_SCENARIOS=more.jsonl /usr/bin/python3 -m pytest tests/otp
"""

import json
import os
import signal
from pathlib import Path

import pytest

from actors import actor, journal
from harness import wait_for
from processes import read_proc

RECORDING = Path(os.environ.get("BONSAI_SCENARIOS", Path(__file__).with_name("scenarios.jsonl")))
SCENARIOS = [json.loads(line) for line in RECORDING.read_text().splitlines()]


def configure(node):
    if "children" not in node:
        return actor(**node, restart_delay=0)
    own = {"restart_delay": 0} if "name" in node else {"exit_when_idle": False}
    return {**node, **own, "period": "1h", "children": [configure(c) for c in node["children"]]}


class Replay:
    def __init__(self, init):
        self.init = init
        self.expected = []
        self.running = set()

    def workers(self):
        """The pid of each of bonsai's children, by name; None for those that are not settled."""
        pids = read_proc(self.init.pid, f"task/{self.init.pid}/children").split()
        commands = {pid: read_proc(pid, "cmdline").split("\0") for pid in pids
                    if read_proc(pid, "comm") == "acting\n"}
        return {(commands.get(pid, []) + [None, None])[1]: int(pid) for pid in pids}

    def has_caught_up(self):
        ended = not self.init.running
        seen = journal(self.init)
        assert seen == self.expected[:len(seen)]
        assert not ended or seen == self.expected
        return (seen == self.expected and set(self.workers()) == self.running
                and self.init.is_at_rest)

    def expect(self, events):
        """OTP was at rest between steps, so bonsai must come to rest too."""
        self.expected += events
        for event in events:
            verb, name = event.split()
            (self.running.add if verb == "start" else self.running.remove)(name)
        wait_for(self.has_caught_up, f"{events}")

    def step(self, step):
        pid = self.workers()[step["exit"]]
        os.kill(pid, signal.SIGUSR2 if step["status"] else signal.SIGUSR1)
        self.running.remove(step["exit"])
        self.expect(step["expect"])


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario["id"])
def test_bonsai_does_what_otp_did(bonsai, scenario):
    init = bonsai.start(configure(scenario["tree"]))
    replay = Replay(init)
    replay.expect(scenario["boot"])
    for step in scenario["steps"]:
        replay.step(step)

    fate = scenario["end"]["root"]
    if fate == "running":
        assert init.running
        init.signal(signal.SIGTERM)
    status = init.wait()
    replay.expect(scenario["end"].get("expect", []))
    # OTP has one exit reason for all three fates; bonsai's status also tells of failures.
    failures = any(step["status"] or step.get("escalated") for step in scenario["steps"])
    assert status in {"running": [0], "gave_up": [1], "auto_shutdown": [0, int(failures)]}[fate]
