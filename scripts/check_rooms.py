"""Checks the architecture: which room may include which, and that the pure rooms are pure.

Usage: check_rooms.py OBJECTS, the folder with the objects of a glibc build
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

SPEC_TYPES = ("config/spec.h", "config/seccomp_profile.h")
# The enums that travel in control messages, so that they are defined once.
MESSAGE_TYPES = ("config/spec.h", "config/event_types.h", "core/labels.h")

# Besides its own headers and those of base, a room may include what starts with one of these.
MAY_INCLUDE: dict[str, tuple[str, ...]] = {
    "base": (),
    "config": (),
    "core": SPEC_TYPES,
    "proto": MESSAGE_TYPES,
    "loop": (),
    "os": SPEC_TYPES,
    "machine": SPEC_TYPES,
    "log": (*SPEC_TYPES, "loop/"),
    "compat": ("config/",),
    "ctl": (*MESSAGE_TYPES, "proto/", "os/"),
    "daemon": ("config/", "core/", "proto/", "loop/", "os/", "machine/", "log/", "compat/"),
}

LIBRARY_HEADERS = ("liburing.h", "yaml.h", "sys/capability.h", "seccomp.h")

PURE_ROOMS = ("base", "config", "core", "proto")

# What a pure room may call outside the pure rooms: no system call, clock or descriptor.
PURE_FUNCTIONS = re.compile(r"""
    malloc | calloc | realloc | reallocarray | free | qsort | bsearch | v?snprintf | fnmatch
    | mem[a-z]+ | stpcpy | str(?!ftime|ptime)[a-z_]+ | to(lower|upper) | inet_(pton|ntop)
    | yaml_\w+ | __ctype_\w+ | __errno_location | __stack_chk_fail | __\w+[dt]i[23]
    | _GLOBAL_OFFSET_TABLE_
""", re.VERBOSE)

INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)


def sources() -> list[Path]:
    return sorted(path for top in ("init", "include") for path in Path(top).rglob("*.[ch]"))


def resolve(source: Path, name: str) -> Path | None:
    """The project's own header that an include line names, if it is one."""
    for folder in (source.parent, Path("include")):
        if (folder / name).exists():
            return (folder / name).resolve().relative_to(Path.cwd())
    return None


def check_arrows() -> Iterator[str]:
    for source in sources():
        room = source.parts[1]
        for name in INCLUDE.findall(source.read_text()):
            header = resolve(source, name)
            if header is None or header.parts[1] == room:
                continue
            if header.parts[0] != "include":
                yield f"{source}: {header} is private to its room"
            elif not name.startswith(("base/", *MAY_INCLUDE.get(room, ()))):
                yield f"{source}: {room} may not include {name}"


def check_libraries() -> Iterator[str]:
    for header in LIBRARY_HEADERS:
        users = [str(source) for source in sources() if f"<{header}>" in source.read_text()]
        if len(users) != 1:
            yield f"<{header}> belongs in exactly one file, and is in: {' '.join(users)}"


def symbols(path: Path, which: str) -> set[str]:
    listing = subprocess.check_output(["nm", "--format=just-symbols", which, path], text=True)
    # A fortified build calls __memcpy_chk for memcpy, and C23's strtol has a prefix.
    return {re.sub(r"^__(\w+)_chk$|^__isoc\d+_(\w+)$", r"\1\2", name) for name in listing.split()}


def check_purity(objects: Path) -> Iterator[str]:
    pure = {source: objects / source.with_suffix(".o") for source in sources()
            if source.suffix == ".c" and source.parts[1] in PURE_ROOMS}
    defined = {name for path in pure.values() for name in symbols(path, "--defined-only")}
    for source, path in pure.items():
        for name in sorted(symbols(path, "--undefined-only") - defined):
            if not PURE_FUNCTIONS.fullmatch(name):
                yield f"{source}: a pure room may not use {name}"


def main() -> int:
    faults = [*check_arrows(), *check_libraries(), *check_purity(Path(sys.argv[1]))]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
