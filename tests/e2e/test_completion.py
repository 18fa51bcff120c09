"""Each shell, really run, completes every verb and flag, and the names in the tree."""

import os
import pty
import shutil
import signal
import tty

import control
import pytest
import usage
from harness import REPOSITORY, wait_for
from streams import Capture

pytestmark = pytest.mark.one_backend

# In each of these, Ctrl-O inserts every completion into the line.
BASH = r"""
    unset HISTFILE
    . ./bonsai.bash; . ./bonsaictl.bash
    bind '"\C-o": insert-completions'
"""
ZSH = r"""
    fpath=($PWD $fpath); autoload -U compinit; compinit -u -D
    zle -C all-matches complete-word _generic
    zstyle ':completion:all-matches:*' completer _all_matches _complete
    zstyle ':completion:all-matches:*' insert true
    zstyle ':completion:*' insert-tab false
    bindkey -e; bindkey '^O' all-matches
"""
INTERACTIVE = {
    "bash": (["bash", "--rcfile", "rc", "-i"], "rc", BASH),
    "bash-completion": (["bash", "--rcfile", "rc", "-i"], "rc",
                        f"{BASH}    . /usr/share/bash-completion/bash_completion\n"),
    "zsh": (["zsh", "-di"], ".zshrc", ZSH),
}
SHELLS = [*INTERACTIVE, "fish"]

TREE = """
    children:
      - name: web
        command: sleep 1000
        replicas: 2
      - {name: pool, dynamic: true}
"""
NAMES = {"web", "web.0", "web.1", "pool"}


def ask_interactive(init, shell, lines):
    command, name, script = INTERACTIVE[shell]
    init.bonsai.write(name, script)
    master, terminal = pty.openpty()
    tty.setraw(terminal)
    screen = Capture(master)
    child = init.popen(*command, stdin=terminal, stdout=terminal, stderr=terminal,
                       env={"TERM": "xterm"})
    os.close(terminal)
    try:
        for number, line in enumerate(lines, 1):
            os.write(master, f"{line}\x0f\x01echo >>answers \n".encode())
            wait_for(lambda: len(init.bonsai.lines("answers")) == number, f"{shell} on {line!r}")
    finally:
        # Not nsenter: its orphan would go to this machine's init, which may never reap it.
        for process in init.processes(command[0]):
            process.signal(signal.SIGKILL)
        child.wait()
        screen.close()
    return [set(answer.split()[len(line.split(" ")) - 1:]) - {line.split(" ")[-1]}
            for line, answer in zip(lines, init.bonsai.lines("answers"))]


def ask_fish(init, lines):
    script = ("source bonsai.fish; source bonsaictl.fish; "
              r"for line in $argv; echo (complete -C $line | string replace -r '\t.*' ''); end")
    result = init.run("fish", "--no-config", "-c", script, *lines, check=True)
    assert result.stderr == ""
    return [set(answer.split()) for answer in result.stdout.splitlines()]


def complete(init, shell, lines):
    """What the shell offers at the end of each line."""
    for path in (REPOSITORY / "scripts/completion").iterdir():
        name = f"_{path.stem}" if path.suffix == ".zsh" else path.name
        shutil.copy(path, init.bonsai.dir / name)
    offers = ask_fish(init, lines) if shell == "fish" else ask_interactive(init, shell, lines)
    return dict(zip(lines, offers, strict=True))


@pytest.mark.parametrize("shell", SHELLS)
def test_every_verb_and_flag_is_offered(bonsai, shell):
    verbs = usage.verbs()
    wanted = {f"bonsaictl {verb} -": flags | {"--help"} for verb, flags in verbs.items()}
    offers = complete(control.start(bonsai, TREE), shell, ["bonsai -", "bonsaictl ", *wanted])
    assert offers["bonsai -"] == usage.bonsai_flags()
    assert offers["bonsaictl "] == verbs.keys()
    assert {line: flags - offers[line] for line, flags in wanted.items()
            if flags - offers[line]} == {}


@pytest.mark.parametrize("shell", SHELLS)
def test_values_are_offered(bonsai, shell):
    bonsai.write("other.yml", "{}")
    wanted = {
        "bonsaictl stop ": NAMES,
        "bonsaictl restart --rolling pool web.": {"web.0", "web.1"},
        "bonsaictl wait --timeout 5s ": NAMES,
        "bonsaictl logs -f p": {"pool"},
        "bonsaictl signal USR": {"USR1", "USR2"},
        "bonsaictl signal HUP ": NAMES,
        "bonsaictl scale web we": set(),
        "bonsaictl map --in p": {"pool"},
        "bonsaictl map -j 2 -- bonsaic": {"bonsaictl"},
        "bonsaictl add pool x --restart t": {"transient", "temporary"},
        "bonsaictl add pool x -- bonsaic": {"bonsaictl"},
        "bonsaictl add pool -f oth": {"other.yml"},
        "bonsai -f oth": {"other.yml"},
        "bonsai --format s": {"supervisord"},
        "bonsai -f bonsai.yaml --what-if ": {"web", "pool"},
        "bonsai -g -- bonsaic": {"bonsaictl"},
        "bonsai -e 1 true --wha": set(),
    }
    assert complete(control.start(bonsai, TREE), shell, list(wanted)) == wanted


@pytest.mark.parametrize("shell", SHELLS)
def test_no_name_is_offered_without_a_tree(bonsai, shell):
    line = "bonsaictl stop w"
    assert complete(bonsai.start(["-P"]), shell, [line]) == {line: set()}
