"""What the tests of bonsaictl share."""

import json


def reachable(init):
    init.wait_for(lambda: init.ctl("health", "--live").returncode == 0, "the control socket")
    return init


def start(bonsai, tree, *arguments, **options):
    """Starts a tree and waits until it is ready."""
    init = reachable(bonsai.start(tree, *arguments, **options))
    init.ctl("wait", check=True)
    return init


def nodes(init, *name):
    return {node["name"]: node
            for node in json.loads(init.ctl("status", "--json", *name, check=True).stdout)}


def pids(init):
    return {name: node["pid"] for name, node in nodes(init).items() if node["kind"] == "worker"}


def wait_state(init, name, state):
    init.wait_for(lambda: nodes(init).get(name, {}).get("state") == state, f"{name}: {state}")


def gated(gate):
    """A worker that is ready once the file exists."""
    return {"command": "sleep 1000", "ready": {"file": gate}}


def sleeper(name, **keys):
    return {"name": name, "command": "sleep 1000", **keys}
