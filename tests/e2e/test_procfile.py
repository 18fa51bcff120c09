"""Procfiles, run as foreman runs them."""

import signal

import pytest

from actors import await_file
from harness import CONF


def test_entries_get_their_folder_variables_and_ports(bonsai):
    bonsai.write("app/.env", "WORD='from the file'\n")
    bonsai.write("app/Procfile", """
        web: echo $PS $PORT $WORD ${PWD##*/}; sleep 1000
        jobs: WORD=prefixed sh -c 'echo $PS $PORT $WORD; exec sleep 1000'
    """)
    printed = bonsai.run(["-f", bonsai.dir / "app/Procfile", "--print"]).stdout
    for what, second_port, status in [(["-f", "app/Procfile"], 8100, 0), (printed, 5100, 143)]:
        init = bonsai.start(what, env={"PORT": 8000, "WORD": "inherited"})
        init.wait_stdout("web  | web.1 8000 from the file app\n")
        init.wait_stdout(f"jobs | jobs.1 {second_port} prefixed\n")
        init.wait_for(lambda: len(init.processes("sleep 1000")) == 2)
        assert init.stop() == status


@pytest.mark.parametrize("release", ["", "release: true\n"])
@pytest.mark.parametrize("ending, status", [("exit 0", 0), ("exit 5", 5), ("kill -9 $$", 137)])
def test_the_first_entry_to_end_stops_the_rest(bonsai, release, ending, status):
    bonsai.write("Procfile", f"""{release}
steady: sleep 1000 & trap 'echo > stopped; exit 9' TERM; echo > up; wait
brief: {await_file('up')}; {ending}
""")
    assert bonsai.run(["-f", "Procfile"]).status == status
    assert bonsai.exists("stopped")


def test_release_runs_once_and_first(bonsai):
    bonsai.write("Procfile", "web: echo web >> order\nrelease: sleep 0.2; echo release >> order\n")
    assert bonsai.run(["-f", "Procfile"]).status == 0
    assert bonsai.lines("order") == ["release", "web"]


def test_a_failed_release_starts_nothing(bonsai):
    bonsai.write("Procfile", "web: touch started\nrelease: exit 4\n")
    assert bonsai.run(["-f", "Procfile"]).status == 4
    assert not bonsai.exists("started")


def test_the_example_runs(bonsai):
    init = bonsai.start(["-f", CONF / "procfile/Procfile"])
    init.wait_stdout("Hello from clock.1")
    init.wait_stdout("port 8000")
    init.wait_process("sleep 10")
    assert init.stdout.startswith("release | migrating")
    assert init.stop(signal.SIGINT) == 0


def test_release_takes_no_port_from_the_others(bonsai):
    bonsai.write("Procfile", "release: true\nweb: echo port $PORT\n")
    assert "port 8080" in bonsai.run(["-f", "Procfile"], env={"PORT": "8080"}).stdout
