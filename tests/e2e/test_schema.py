"""The JSON Schema takes what the examples and the manual write, and refuses common mistakes."""

import json
import re

import jsonschema
import pytest
import yaml
from harness import CONF, REPOSITORY

SCHEMA = json.loads((CONF / "bonsai.schema.json").read_text())
MANUAL = (REPOSITORY / "docs/configuration.md").read_text()
EXAMPLES = {path.name: path.read_text() for path in sorted(CONF.glob("*.yaml"))}
EXAMPLES.update((f"manual-{number}", text)
                for number, text in enumerate(re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)))


def worker(keys):
    return yaml.safe_load(f"children: [{{name: w, command: x, {keys}}}]")


def test_the_schema_is_one():
    jsonschema.Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_valid(name):
    jsonschema.validate(yaml.safe_load(EXAMPLES[name]), SCHEMA)


@pytest.mark.parametrize("keys", [
    "restart: Transient, retries: unlimited, stop_timeout: 1m30s, nice: '${NICE}', x-note: [1]",
    "log: {file: f, max_size: 10MB}, stderr_log: merge, limits: {nofile: 4096+}, success: [0, 1]",
    "replicas: cpus, intensity: 3, ready: notify, health: {http: 'http://h/', interval: 0.5}",
])
def test_a_worker_is_valid(keys):
    jsonschema.validate(worker(keys), SCHEMA)


@pytest.mark.parametrize("keys", [
    "stop_timout: 1", "restart: sometimes", "nice: 20", "strategy: one_for_all",
    "health: {htp: x}", "stop_timeout: soon", "log: loud",
])
def test_a_mistake_is_invalid(keys):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(worker(keys), SCHEMA)
