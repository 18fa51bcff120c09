"""Every test here runs once on each kernel. `make test-vm` fetches them first."""

import tempfile
from pathlib import Path

import pytest

from harness import BUILD
from machine import SCRIPTS, Machine, tool


@pytest.fixture(scope="session", params=["6.1", "6.12"])
def kernel(request):
    folder = BUILD / "vm" / f"linux-{request.param}"
    assert (folder / "vmlinuz").exists(), f"{folder} is missing: run make test-vm"
    assert list(folder.glob(f"lib/modules/{request.param}.*"))
    return folder


@pytest.fixture(scope="session")
def minimal_root(kernel, tmp_path_factory):
    root = tmp_path_factory.mktemp("minimal") / "root"
    tool(SCRIPTS / "root.sh", root, kernel, BUILD)
    return root


@pytest.fixture
def machine(kernel, minimal_root):
    # Short enough for the path of a socket.
    with tempfile.TemporaryDirectory(prefix="bonsai-vm-", dir="/tmp") as folder:
        made = Machine(Path(folder), kernel / "vmlinuz", minimal_root)
        yield made
        made.close()
        print(made.console)
