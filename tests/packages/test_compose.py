"""Compose reads conf/compose/compose.yml, which takes no Docker engine."""

from checkout import output
from harness import CONF


def test_compose_accepts_its_file():
    assert "bonsaictl" in output("docker-compose", "-f", CONF / "compose/compose.yml", "config")
