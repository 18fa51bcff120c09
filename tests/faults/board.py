"""The memory that a test shares with inject.c in the test build, as board.h has it."""

import ctypes
import mmap
from ctypes import c_char, c_int64, c_uint64

# In place of an errno.
CRASHES = {"a bad pointer": -1, "abort": -2, "a stack overflow": -3}


class Site(ctypes.Structure):
    _fields_ = [("key", c_uint64), ("phases", c_uint64), ("frames", c_uint64 * 4),
                ("name", c_char * 48)]


class Armed(ctypes.Structure):
    _fields_ = [("target", c_uint64), ("target_phase", c_uint64), ("error", c_int64),
                ("times", c_uint64), ("fired", c_uint64)]


class Board(ctypes.Structure):
    _anonymous_ = ["fault"]
    _fields_ = [("depth", c_uint64), ("phase", c_uint64), ("wall_clock_shift", c_int64),
                ("fault", Armed), ("earlier", Armed), ("calls", c_uint64),
                ("allocations", c_uint64), ("out_of_memory", c_uint64), ("sites", Site * 4096)]

    @classmethod
    def create(cls, folder, **fields):
        """A new board, whose `env` gives it to bonsai."""
        path = folder / "board"
        with path.open("w+b") as file:
            file.truncate(ctypes.sizeof(cls))
            board = cls.from_buffer(mmap.mmap(file.fileno(), 0))
        path.chmod(0o666)
        board.env = {"FAULTS_BOARD": path}
        for name, value in {"depth": 1, "times": 1, **fields}.items():
            setattr(board, name, value)
        return board

    def reached(self):
        return [site for site in self.sites if site.key]
