"""conf/postgres.yaml, with the real server."""

import subprocess

import pytest
from harness import CONF


@pytest.mark.root
def test_postgres_stops_cleanly_despite_an_idle_client(bonsai):
    for number in (1, 2):
        init = bonsai.start(["-f", CONF / "postgres.yaml"],
                            env={"PGDATA": bonsai.dir / "data"})
        init.wait_stdout(f"start number {number}")
        with init.popen("runuser", "-u", "postgres", "psql", stdin=subprocess.PIPE):
            init.wait_for(lambda: [process for process in init.processes("postgres:")
                                   if process.command.strip().endswith("idle")], "an idle session")
            assert init.stop() == 0
        assert "database system is shut down" in init.stderr
        assert "recovery" not in init.stderr
