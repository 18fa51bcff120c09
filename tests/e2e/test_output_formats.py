"""What a worker's lines look like, and that they stay whole."""

import json
import re
from datetime import datetime, timezone

import pytest

from outputs import counting, job, lines_of, tree

STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
BOTH = "echo out; echo err >&2"


@pytest.mark.parametrize("keys, stdout, stderr", [
    ({}, "w      | out\n", "w      | err\n"),
    ({"log": "raw"}, "out\n", "err\n"),
    ({"log": "inherit"}, "out\n", "err\n"),
    ({"log": "none"}, "", ""),
    ({"log": "raw", "stderr_log": "merge"}, "out\nerr\n", ""),
    ({"log": "none", "stderr_log": "prefix"}, "", "w      | err\n"),
    ({"log": {"format": "raw", "file": "/dev/stdout"}}, "out\nerr\n", ""),
    ({"log": {"format": "raw", "file": "/dev/stderr"}}, "", "out\nerr\n"),
])
def test_each_stream_goes_where_and_how_it_is_told(bonsai, keys, stdout, stderr):
    init = bonsai.run(tree(job("w", BOTH, **keys), job("longer", "true")))
    theirs = [line for line in init.stderr.splitlines() if not line.startswith("bonsai")]
    assert sorted(init.stdout.splitlines()) == sorted(stdout.splitlines())
    assert sorted(theirs) == sorted(stderr.splitlines())


def test_timestamps_are_utc_whatever_the_time_zone(bonsai):
    before = datetime.now(timezone.utc).replace(microsecond=0)
    init = bonsai.run(tree(job("w", "echo out", log={"timestamps": True})), env={"TZ": "JST-9"})
    stamp = re.fullmatch(rf"({STAMP}) w \| out\n", init.stdout)[1]
    stamped = datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%S.%f%z")
    assert before <= stamped <= datetime.now(timezone.utc)


def test_json_is_valid_whatever_the_bytes(bonsai):
    ascii_only = bytes(range(128)).replace(b"\n", b"")
    long = "x" + "\N{DECIDUOUS TREE}" * 40_000
    bonsai.write("in", ascii_only + b"\n\xff\xc3(\xed\xa0\x80\n" + long.encode())
    init = bonsai.run(tree(job("w", "cat in; echo err >&2", log="json")))
    first, second, *pieces = map(json.loads, init.out.bytes.decode().split("\n")[:-1])
    assert list(first) == ["time", "name", "stream", "message"]
    assert re.fullmatch(STAMP, first["time"])
    assert list(first.values())[1:] == ["w", "stdout", ascii_only.decode()]
    assert second["message"].replace("\ufffd", "") == "("
    assert len(pieces) == 3 and "".join(piece["message"] for piece in pieces) == long
    assert '"stream":"stderr","message":"err"}\n' in init.stderr


@pytest.mark.parametrize("no_color, coloured", [(None, True), ("", True), ("1", False)])
def test_only_a_terminal_gets_colour(bonsai, no_color, coloured):
    with open(bonsai.dir / "err", "w") as err:
        init = bonsai.run(tree(job("w", BOTH)), terminal=True, stderr=err,
                          env={"NO_COLOR": no_color})
    init.wait_stdout("out\r\n")
    assert re.fullmatch(r"\033\[\d+mw \|\033\[0m out\r\n" if coloured else r"w \| out\r\n",
                        init.stdout)
    assert "w | err" in bonsai.lines("err")


def test_lines_written_in_halves_never_mix(bonsai):
    script = "for i in $(seq 2000); do printf $BONSAI_NAME; printf '%s\\n' $i; done"
    init = bonsai.run(tree(*(job(name, script) for name in "abc")))
    for name in "abc":
        assert lines_of(name, init.stdout) == [name + number for number in counting(2000)]


def test_an_unfinished_line_ends_with_its_life_and_before_the_report(bonsai):
    with open(bonsai.dir / "both", "w") as both:
        init = bonsai.run(tree(job("w", "printf bye; exit 3", restart="permanent", retries=1)),
                          stdout=both, stderr=both)
    lines = bonsai.lines("both")
    assert init.status == 3
    assert lines.count("w | bye") == 2
    reports = [at for at, line in enumerate(lines) if line.startswith("bonsai: w") and "3" in line]
    assert lines[reports[0] - 1] == "w | bye"


def test_the_final_report_quotes_the_last_lines_even_from_a_file(bonsai):
    init = bonsai.run(tree(job("w", "seq 100000; printf fatal; exit 3", restart="permanent",
                               retries=0, log={"file": "log"})))
    quoted = [line.split()[-1] for line in init.stderr.splitlines()]
    assert quoted[-20:] == counting(100_000)[-19:] + ["fatal"]


def test_all_that_is_written_during_a_stop_arrives(bonsai):
    init = bonsai.start(tree(job("w", "sleep 1000 & trap 'seq 50000; exit' TERM; touch up; wait")))
    init.wait_file("up")
    assert init.stop() == 0
    assert lines_of("w", init.stdout) == counting(50_000)


@pytest.mark.parametrize("log", ["prefix", "raw"])
def test_ten_megabytes_without_a_newline_arrive(bonsai, log):
    init = bonsai.run(tree(job("w", "head -c 10000000 /dev/zero | tr '\\0' x", log=log)))
    if log == "raw":
        assert init.stdout == "x" * 10_000_000 + "\n"
    else:
        assert list(map(len, lines_of("w", init.stdout))) == [65536] * 152 + [38528]
