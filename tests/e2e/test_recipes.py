"""The trees in the recipes for Compose, Kubernetes and integration tests do what they say."""

import shutil
import signal

import pytest
import yaml
from harness import CONF
from probing import GREETING, page

IMAGE_USER = 65534


def start_container(bonsai, command, tree_folder="/mnt"):
    """As a runtime would start the image of conf/compose/Containerfile, with a read-only root."""
    shutil.copytree(CONF / "compose", bonsai.dir / "image")
    (bonsai.dir / "image").chmod(0o755)
    (bonsai.dir / "volume").mkdir(exist_ok=True)
    assert command[0] == "bonsai"
    return bonsai.start(command[1:], uid=IMAGE_USER, cwd="/", setup=f"""
        mount --bind {bonsai.dir}/image /srv
        mount --bind {bonsai.dir}/volume {tree_folder}
        chmod 1777 /run
        mount -o remount,bind,ro /
    """)


def passes(init, probe):
    return init.run(*probe, uid=IMAGE_USER).returncode == 0


@pytest.mark.root
def test_compose(bonsai):
    service = yaml.safe_load((CONF / "compose/compose.yml").read_text())["services"]["web"]
    entry_point = (CONF / "compose/Containerfile").read_text().partition("\nENTRYPOINT")[2]
    kind, *check = service["healthcheck"]["test"]
    init = start_container(bonsai, yaml.safe_load(entry_point))
    init.wait_for(lambda: passes(init, check), "health")
    assert kind == "CMD" and page(init) == GREETING
    assert init.stop() == 0


@pytest.mark.root
def test_kubernetes(bonsai):
    files, deployment, _ = yaml.safe_load_all((CONF / "kubernetes.yml").read_text())
    container = deployment["spec"]["template"]["spec"]["containers"][0]
    startup, readiness, liveness = (container[f"{kind}Probe"]["exec"]["command"]
                                    for kind in ("startup", "readiness", "liveness"))
    # The drain lasts until the test has seen it, however slow the machine is.
    tree = files["data"]["bonsai.yaml"].replace("delay: 5s", "delay: 1h").replace("30s", "2h")
    bonsai.write("volume/bonsai.yaml", tree)
    init = start_container(bonsai, container["command"], container["volumeMounts"][0]["mountPath"])
    init.wait_for(lambda: passes(init, startup), "the startup probe")
    assert passes(init, readiness) and passes(init, liveness) and page(init) == GREETING

    init.signal(signal.SIGTERM)
    init.wait_for(lambda: not passes(init, readiness), "the readiness probe to fail")
    assert passes(init, liveness) and page(init) == GREETING


@pytest.mark.parametrize("suite, status", [("redis-cli ping", 0), ("redis-cli ping; exit 7", 7)])
def test_integration_test(bonsai, suite, status):
    run = bonsai.run(["sh", "-c", suite], program=CONF / "integration-test/run.sh")
    assert run.status == status and "PONG" in run.stdout


def test_integration_test_fails_when_a_service_ends(bonsai):
    suite = "redis-cli shutdown nosave; exec sleep 1000"
    run = bonsai.run(["sh", "-c", suite], program=CONF / "integration-test/run.sh")
    assert run.status == 1 and "redis" in run.stderr
