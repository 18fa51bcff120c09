"""The verbs and flags that the programs say they have, for what must cover them."""

import re
import subprocess

from harness import BUILD, REPOSITORY

FLAG = re.compile(r"(?<![\w-])--?\w[\w-]*")


def help_of(program, *verb):
    return subprocess.check_output([BUILD / program, *verb, "--help"], text=True)


def bonsai_flags():
    options = help_of("bonsai").partition("Options:")[2]
    return {flag for column in re.findall(r"^ +(-\S+(?: --\S+)?)", options, re.M)
            for flag in FLAG.findall(column)}


def verbs():
    """Each verb of bonsaictl, with the flags in its help."""
    names = re.findall(r"^  ([a-z]+)\b", help_of("bonsaictl"), re.M)
    return {name: set(FLAG.findall(help_of("bonsaictl", name))) for name in names}


def man_page(name):
    """Its source, with the dashes and fonts of plain text."""
    source = (REPOSITORY / "docs/man" / name).read_text()
    return re.sub(r"\\f[BIRP]", "", source).replace("\\-", "-")
