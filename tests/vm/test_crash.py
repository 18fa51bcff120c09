"""A crash of bonsai's own must not panic the kernel, or leave the machine running."""

import shutil

from board import CRASHES, Board
from harness import BUILD


def test_a_crash_is_told_and_powers_off(machine):
    shutil.copy(BUILD / "faults" / "bonsai", machine.root / "bin" / "bonsai")
    # With no frames to tell sites apart, the first call of phase 1 is the one that crashes.
    Board.create(machine.root, depth=0, target_phase=1, error=CRASHES["a stack overflow"])
    machine.write("/bin/trigger", f"""\
        #!/bin/sh
        printf '\\1' | dd of=/board bs=1 seek={Board.phase.offset} conv=notrunc
        """)
    assert machine.run("children: [{name: trigger, command: trigger}]",
                       "FAULTS_BOARD=/board") == 139
    assert "bonsai: crashed with SIGSEGV" in machine.console
