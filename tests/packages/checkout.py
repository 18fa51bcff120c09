"""A fresh clone of the repository, to run make in."""

import os
import subprocess

from harness import REPOSITORY, SYSTEM_PATH


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


class Checkout:
    def __init__(self, path, umask=0o022, **variables):
        self.path = path
        # Nothing of the make that runs the tests is passed on.
        self.options = {"umask": umask, "env": {"PATH": SYSTEM_PATH, **variables}}
        output("git", "clone", "-q", REPOSITORY.as_uri(), path, umask=umask)

    def make(self, *words):
        output("make", "-s", f"-j{os.cpu_count()}", *words, cwd=self.path, **self.options)

    def built(self, pattern):
        (path,) = (self.path / "build").glob(pattern)
        return path
