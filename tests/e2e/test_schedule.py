"""`schedule`, on the real clock. Daylight saving and jumps are in the unit tests."""

import struct
import time

import pytest

from actors import await_file
from harness import CONF
from probing import only, reload, worker


def test_the_example_runs(bonsai):
    init = bonsai.start(["-f", CONF / "schedules.yaml"], env={"HEARTBEAT": "20ms"})
    init.wait_stdout("still here", 3)
    assert init.stop() == 0


def test_a_cron_line_runs_at_its_time_in_the_containers_zone(bonsai):
    # A zone with an odd number of seconds brings half past four close.
    due = int(time.time()) + 3
    offset = (4 * 3600 + 30 * 60 - due) % 86400
    zone = f"ODD-{offset // 3600}:{offset // 60 % 60:02}:{offset % 60:02}"
    init = bonsai.start({"children": [
        worker("date +%s >>runs", schedule="30 4 * * *"),
        worker("date +%s >>runs", name="early", schedule="29 4 * * *"),
        worker(name="up")]}, env={"TZ": zone})
    init.wait_process("sleep 1000")
    if time.time() >= due:
        pytest.skip("bonsai started too late on this busy machine")
    (run,) = init.wait_file("runs", 1)
    assert int(run) >= due and "warning" not in init.stderr


@pytest.mark.one_backend
def test_writing_over_the_zone_file_changes_nothing(bonsai):
    """musl maps that file, so to ask it for the time after that would be SIGBUS."""
    offset = struct.pack(">iBB", 3600, 0, 0)
    bonsai.write("zone", b"TZif" + bytes(32) + struct.pack(">II", 1, 4) + offset + b"ABC\0")
    init = bonsai.start(only(schedule="@yearly"), "-v", env={"TZ": bonsai.dir / "zone"})
    init.wait_stderr("the tree is ready")
    bonsai.write("zone", b"")
    reload(init, only(schedule="@daily"))
    assert init.stop() == 0


def test_runs_never_overlap(bonsai):
    init = bonsai.start(only(f"echo begin >>runs; {await_file('go')}; echo end >>runs",
                             schedule="every 10ms"))
    init.wait_stderr("web: skipping a run")
    bonsai.write("go", "")
    assert init.wait_file("runs", 6)[:6] == 3 * ["begin", "end"]


def test_a_failed_run_is_only_logged(bonsai):
    init = bonsai.start({"strategy": "one_for_all", "intensity": 0, "children": [
        worker(name="up"), worker("sh -c 'exit 3'", schedule="every 10ms")]})
    up = init.wait_process("sleep 1000")
    init.wait_stderr("status 3", 15)
    assert up.exists and init.stop() == 0


def test_it_waits_for_the_children_before_it(bonsai):
    init = bonsai.start({"children": [
        worker("sleep 0.2; echo db >>order; echo >&3; exec sleep 1000", name="db", ready={"fd": 3}),
        worker("echo job >>order", schedule="every 10ms")]})
    assert init.wait_file("order", 2)[:2] == ["db", "job"]


def test_a_reload_changes_adds_and_removes_schedules(bonsai):
    init = bonsai.start(only("echo >>runs", schedule="0 0 29 2 *"), "-v")
    init.wait_stderr("the tree is ready")
    reload(init, only("echo >>runs", schedule="every 10ms"))
    init.wait_file("runs", 3)
    reload(init, only(name="other", schedule="0 0 29 2 *"))
    reload(init, only(name="other"))
    init.wait_process("sleep 1000")
    assert init.stop() == 0


@pytest.mark.one_backend
@pytest.mark.parametrize("zone, warned", [("Mars/Olympus", True), ("UTC", False), ("EST5", False)])
def test_a_zone_that_is_not_installed_gets_a_warning(bonsai, zone, warned):
    init = bonsai.run(only(schedule="@yearly"), "--", "true", env={"TZ": zone})
    assert init.status == 0 and ("tzdata" in init.stderr) == warned


def test_an_operator_can_run_suspend_and_resume_it(bonsai):
    init = bonsai.start({"children": [worker("echo >>rare", name="rare", schedule="0 0 29 2 *"),
                                      worker("echo >>often", schedule="every 10ms")]})
    init.wait_file("often", 1)
    init.ctl("stop", "web", check=True)
    runs = len(bonsai.lines("often"))
    init.ctl("start", "rare", check=True)
    init.wait_file("rare", 1)
    assert len(bonsai.lines("often")) == runs
    init.ctl("start", "web", check=True)
    init.wait_file("often", runs + 2)
