"""The release is two files that need nothing beside them, and bonsai stays small."""

import platform
import subprocess

import pytest
from harness import BUILD, REPOSITORY

SIZE_LIMIT = 600_000

pytestmark = pytest.mark.skipif(BUILD != REPOSITORY / "build", reason="not the release build")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the limit is for amd64")
def test_bonsai_is_small():
    assert (BUILD / "bonsai").stat().st_size <= SIZE_LIMIT


@pytest.mark.parametrize("name", ["bonsai", "bonsaictl"])
def test_a_program_is_static_and_its_stack_is_not_executable(name):
    lines = subprocess.check_output(["readelf", "-lW", BUILD / name], text=True).splitlines()
    flags = {words[0]: "".join(words[6:-1]) for words in map(str.split, lines) if words}
    assert "INTERP" not in flags and "DYNAMIC" not in flags
    assert flags["GNU_STACK"] == "RW"


@pytest.mark.one_backend
def test_globs_keep_their_classes_without_the_unicode_tables(bonsai):
    for file, name in {"aB-": "chosen", "Ab-": "case", "aBc": "letter", "aBé": "accent"}.items():
        bonsai.write(f"parts/{file}", {"children": [{"name": name, "command": "true"}]})
    printed = bonsai.run({"include": "parts/[[:lower:]][[:upper:]][[:punct:]]*"}, "--print").stdout
    assert "chosen" in printed and printed.count("name:") == 1
