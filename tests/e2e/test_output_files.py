"""Log files: appending, rotation, failures, and names that someone else has tampered with."""

import os
import signal

import pytest

from actors import await_file
from control import start
from outputs import counting, dropped, job, lines_of, tree

WORKER = 1234


def raw(file="log", **keys):
    return {"format": "raw", "file": file, **keys}


def generations(bonsai, name="log"):
    """The file and its rotated copies, oldest first."""
    older = sorted(bonsai.dir.glob(f"{name}.*"), key=lambda path: -int(path.suffix[1:]))
    return [path.read_text() for path in (*older, bonsai.dir / name)]


def test_a_file_is_appended_to_and_gets_both_streams(bonsai):
    bonsai.write("log", "old\n")
    init = bonsai.run(tree(job("w", "echo out; echo err >&2", log={"file": "log"})))
    assert sorted(bonsai.lines("log")) == ["old", "w | err", "w | out"]
    assert init.stdout == ""


def test_two_names_for_one_file_rotate_it_together_on_line_ends(bonsai):
    bonsai.run(tree(*(job(name, "seq 20000", log={"file": file, "max_size": "10K", "keep": 100})
                      for name, file in [("a", "log"), ("b", bonsai.dir / "log")])))
    files = generations(bonsai)
    assert all(10_230 <= len(text) <= 10_240 and text.endswith("\n") for text in files[:-1])
    assert lines_of("a", "".join(files)) == lines_of("b", "".join(files)) == counting(20_000)


@pytest.mark.parametrize("keep", [0, 1, 3])
def test_only_the_newest_files_are_kept(bonsai, keep):
    bonsai.run(tree(job("w", "seq 20000", log=raw(max_size="1K", keep=keep))))
    files = generations(bonsai)
    lines = "".join(files).splitlines()
    assert len(files) == keep + 1 and max(map(len, files)) <= 1024
    assert lines == counting(20_000)[-len(lines):]


def test_a_line_longer_than_the_size_gets_a_file_to_itself(bonsai):
    bonsai.run(tree(job("w", "printf 'a\\n%02000d\\nb\\n' 0", log=raw(max_size="1K"))))
    assert generations(bonsai) == ["a\n", "0" * 2000 + "\n", "b\n"]


def test_a_reload_keeps_the_file_or_moves_on_to_another(bonsai):
    def version(number, file):
        return tree(job("w", f"echo {number}; exec sleep 1000", restart="permanent",
                        log=raw(file, max_size=4)))

    init = start(bonsai, version(1, "log"))
    for number, file, lines in [(1, "log", 1), (2, "log", 2), (3, "other", 1)]:
        bonsai.write("bonsai.yaml", version(number, file))
        init.ctl("reload", check=True)
        init.wait_file(file, lines)
    assert (generations(bonsai), bonsai.read("other")) == (["1\n2\n"], "3\n")
    init.wait_for(lambda: str(bonsai.dir / "log") not in init.process.descriptors.values())


def test_a_file_that_was_moved_away_is_replaced_at_the_next_rotation(bonsai):
    bonsai.run(tree(job("w", "mv log moved; seq 400", log=raw(max_size="1K"))))
    assert bonsai.lines("moved") + bonsai.lines("log") == counting(400)
    assert not bonsai.exists("log.1")


def test_hup_reopens_a_file_that_was_moved_away(bonsai):
    init = bonsai.start(tree(job("w", f"echo old; {await_file('go')}; echo new", log=raw())))
    init.wait_file("log", 1)
    (bonsai.dir / "log").rename(bonsai.dir / "moved")
    init.signal(signal.SIGHUP)
    init.wait_file("log")
    bonsai.write("go", "")
    assert init.wait() == 0
    assert (bonsai.read("moved"), bonsai.read("log")) == ("old\n", "new\n")


def test_a_rotation_that_fails_loses_nothing(bonsai):
    (bonsai.dir / "log.1").mkdir()
    init = bonsai.run(tree(job("w", "seq 5000", log=raw(max_size="1K", keep=1))))
    assert bonsai.lines("log") == counting(5000)
    assert init.stderr.count("cannot rotate log") == 1


def test_a_fifo_is_never_rotated_and_its_reader_may_come_late(bonsai):
    os.mkfifo(bonsai.dir / "log")
    bonsai.run(tree(job("w", "seq 100000", log=raw(max_size="1K")),
                    job("reader", "head -n 100000 log >copy")))
    assert bonsai.lines("copy") == counting(100_000)
    assert not bonsai.exists("log.1")


def test_a_full_disk_harms_no_worker_and_writing_resumes_on_a_new_line(bonsai):
    script = (f"seq 100000; touch done; {await_file('go')}; rm disk/ballast; echo again; "
              "exec sleep 1000")
    init = start(bonsai, tree(job("w", script, log={"file": "disk/log"})), setup="""
        mkdir disk && mount -t tmpfs -o size=64k none disk && head -c 32k /dev/zero >disk/ballast
    """)
    init.wait_file("done")
    init.wait_for(lambda: dropped(init, "w") > 500_000)
    init.wait_rest()
    bonsai.write("go", "")
    init.wait_for(lambda: init.run("cat", "disk/log").stdout.endswith("\nw | again\n"))
    assert all(line.count("w") == 1 for line in init.run("cat", "disk/log").stdout.splitlines())
    assert init.stderr.count("cannot write to disk/log: No space left") == 1


@pytest.mark.one_backend
@pytest.mark.parametrize("file, cause", [
    ("${SECRET}/log", "No such file"), (".", "Is a directory"), ("bonsai.yaml/log", "Not a dir"),
    ("loop", "ymbolic link"), ("x" * 300, "too long"),
], ids=["no folder", "a folder", "under a file", "a loop", "too long"])
def test_a_file_that_cannot_be_opened_is_an_error_before_anything_starts(bonsai, file, cause):
    (bonsai.dir / "loop").symlink_to("loop")
    init = bonsai.run(tree(job("w", "touch ran", log=raw(file))), env={"SECRET": "hunter2"})
    assert init.status == 2 and not bonsai.exists("ran")
    assert "bonsai.yaml:" in init.stderr and f"cannot open the log file {file}: " in init.stderr
    assert cause in init.stderr and "hunter2" not in init.stderr


@pytest.mark.root
@pytest.mark.one_backend
def test_another_users_file_is_one_clear_error(bonsai):
    bonsai.write("log", "")
    init = bonsai.run(tree(job("w", "true", log=raw())), uid=WORKER)
    assert init.status == 2 and init.stderr.count("\n") == 1 and "Permission denied" in init.stderr


@pytest.fixture
def homes(bonsai):
    """`safe` is root's alone and holds `log`; `own` belongs to the worker's user."""
    bonsai.dir.chmod(0o755)
    bonsai.write("safe/log", "precious\n").parent.chmod(0o755)
    (bonsai.dir / "own").mkdir()
    os.chown(bonsai.dir / "own", WORKER, WORKER)
    return bonsai.dir


def link(path, target, owner=WORKER):
    path.symlink_to(target)
    os.lchown(path, owner, owner)


def fifo(path):
    os.mkfifo(path)
    os.chown(path, WORKER, WORKER)


PLANTED = {
    "link": ("own/log", lambda top: link(top / "own/log", "../safe/log")),
    "dangling link": ("own/log", lambda top: link(top / "own/log", "../safe/new")),
    "link to a folder": ("own/sub/log", lambda top: link(top / "own/sub", "../safe")),
    "root's link, moved": ("own/log", lambda top: link(top / "own/log", "../safe/log", 0)),
    "hard link": ("own/log", lambda top: os.link(top / "safe/log", top / "own/log")),
    "fifo": ("own/log", lambda top: fifo(top / "own/log")),
}


@pytest.mark.root
@pytest.mark.one_backend
@pytest.mark.parametrize("planted", PLANTED)
def test_what_another_user_could_have_planted_is_refused(bonsai, homes, planted):
    file, plant = PLANTED[planted]
    plant(homes)
    init = bonsai.run(tree(job("w", "echo x", user=str(WORKER), log=raw(file))))
    assert init.status == 2 and "another user could have" in init.stderr
    assert os.listdir(homes / "safe") == ["log"] and bonsai.read("safe/log") == "precious\n"


@pytest.mark.root
@pytest.mark.parametrize("change", [
    "ln -s ../../safe/log own/sub/log.1",
    "rm own/sub/log; ln -s ../../safe/log own/sub/log",
    "rm own/sub/log; mkfifo own/sub/log",
    "mv own/sub own/old; ln -s ../safe own/sub",
])
def test_names_changed_while_running_redirect_no_rotation(bonsai, homes, change):
    (homes / "own/sub").mkdir()
    os.chown(homes / "own/sub", WORKER, WORKER)
    init = bonsai.run(tree(job("w", f"set -e; {change}; seq 5000", user=str(WORKER),
                               log=raw("own/sub/log", max_size="1K"))))
    assert init.status == 0
    assert os.listdir(homes / "safe") == ["log"] and bonsai.read("safe/log") == "precious\n"


@pytest.mark.root
@pytest.mark.one_backend
@pytest.mark.parametrize("name, target, file, arrives", [
    ("run", "own", "run/log", "own/log"),
    ("safe/link", "../own/log", "safe/link", "own/log"),
    ("own/link", "log", "own/link", "own/log"),
    ("own/link", "/dev/stdout", "own/link", "stdout"),
    ("safe/link", "/proc/1/fd/1", "safe/link", "stdout"),
    ("own/link", "/dev/null", "own/link", None),
])
def test_roots_own_links_are_followed(bonsai, homes, name, target, file, arrives):
    link(homes / name, target, 0)
    init = bonsai.run(tree(job("w", "echo x", user=str(WORKER), log=raw(file))))
    found = {"stdout": init.stdout, "own/log": bonsai.read("own/log")}
    assert init.status == 0
    assert {place: text for place, text in found.items() if text} == (
        {arrives: "x\n"} if arrives else {})
