"""The fixtures of the black-box tests. e2e/harness.py explains their use."""

import ctypes
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import BUILD, IS_ROOT, REPOSITORY, Bonsai  # noqa: E402

IO_URING_SETUP = 425  # on every architecture


def has_io_uring():
    parameters = ctypes.create_string_buffer(120)
    ring = ctypes.CDLL(None).syscall(IO_URING_SETUP, 1, parameters)
    if ring >= 0:
        os.close(ring)
    return ring >= 0


def build_helper(source):
    program = REPOSITORY / "build" / "helpers" / source.stem
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        program.parent.mkdir(parents=True, exist_ok=True)
        # Another pytest process may be building it too.
        draft = program.with_suffix(f".{os.getpid()}")
        subprocess.run(["cc", "-std=gnu11", "-D_GNU_SOURCE", "-O1", "-Wall", "-Wextra", source,
                        "-o", draft, "-Wl,--as-needed", "-lseccomp"], check=True)
        draft.rename(program)
    return program


def make_folder(mode):
    """Unlike pytest's own, it can be reached by every user, and socket paths in it stay short."""
    folder = Path(tempfile.mkdtemp(prefix="bonsai-", dir="/tmp"))
    folder.chmod(mode)
    return folder


def copy_programs():
    """A folder with copies of the programs under test and of the helpers."""
    folder = make_folder(0o755)
    helpers = [build_helper(source) for source in (REPOSITORY / "tests").glob("*/helpers/*.c")]
    for program in [*BUILD.glob("bonsai"), *BUILD.glob("bonsaictl"), *helpers]:
        shutil.copy(program, folder)
        (folder / program.name).chmod(0o755)
    assert (folder / "bonsai").exists(), f"{BUILD}/bonsai is missing: run make"
    return folder


@pytest.fixture(scope="session")
def programs():
    folder = copy_programs()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def bonsai(programs, backend):
    if backend == "io_uring" and not has_io_uring():
        pytest.skip("this machine denies io_uring")
    runner = Bonsai(make_folder(0o777), programs, backend)
    yield runner
    runner.close()


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        one = metafunc.definition.get_closest_marker("one_backend")
        metafunc.parametrize("backend", ["epoll"] if one else ["io_uring", "epoll"])


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and not IS_ROOT:
        pytest.skip("needs real root")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    runner = getattr(item, "funcargs", {}).get("bonsai")
    if runner and report.failed and report.when == "call":
        for init in runner.inits[-3:]:
            alive = init.processes()[:20] if init.launcher else []
            report.sections.append((
                f"bonsai, status {init.status}",
                f"stdout:\n{init.stdout[-3000:]}\nstderr:\n{init.stderr[-3000:]}\nalive: {alive}"))
