"""Boots a kernel in QEMU with bonsai as its init, and watches the console."""

import os
import shutil
import socket
import subprocess
import textwrap

from harness import DEADLINE, REPOSITORY, SYSTEM_PATH, wait_for
from streams import Capture

SCRIPTS = REPOSITORY / "scripts" / "vm"
# Software emulation is slow, and slower still on a busy machine.
PATIENCE = 3 * DEADLINE


def tool(*command, **options):
    options = {"stdout": subprocess.PIPE, "text": True, "check": True, **options}
    return subprocess.run(command, env={**os.environ, "PATH": SYSTEM_PATH}, **options)


class Disk:
    """An ext4 image, empty or with the files of `source`."""

    def __init__(self, path, source=None):
        self.path = path
        tool("mkfs.ext4", "-qF", *(["-d", source] if source else []), path, "32M")

    def as_virtio(self):
        return ["-drive", f"file={self.path},format=raw,if=virtio"]

    def as_nvme(self):
        """Unlike virtio, NVMe is built into the kernels, so it can be the root."""
        return ["-drive", f"file={self.path},format=raw,if=none,id=root",
                "-device", "nvme,serial=root,drive=root"]

    def read(self, name):
        return tool("debugfs", "-R", f"cat {name}", self.path).stdout

    def assert_clean(self):
        header = tool("dumpe2fs", "-h", self.path).stdout
        assert "has_journal" in header and "needs_recovery" not in header
        tool("e2fsck", "-fn", self.path)


class Machine:
    """Files are put into `root`, a copy of the minimal root, before it boots."""

    def __init__(self, folder, vmlinuz, root):
        self.folder = folder
        self.vmlinuz = vmlinuz
        self.root = shutil.copytree(root, folder / "root", symlinks=True)
        self.qemu = self.root_disk = None
        self.output = Capture(None)

    def write(self, name, text):
        path = self.root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        path.chmod(0o755)

    def boot(self, tree=None, words="", options=(), from_disk=False):
        """`tree` is /etc/bonsai.yaml, `words` are for the kernel and `options` for QEMU."""
        if tree:
            self.write("/etc/bonsai.yaml", tree)
        if from_disk:
            self.root_disk = Disk(self.folder / "root.img", self.root)
            options = [*options, *self.root_disk.as_nvme()]
            words += " root=/dev/nvme0n1 rootwait"
        else:
            with open(self.folder / "initramfs", "wb") as initramfs:
                tool(SCRIPTS / "pack.sh", self.root, stdout=initramfs)
            options = [*options, "-initrd", initramfs.name]
        self.output, console = Capture.pipe()
        self.qemu = subprocess.Popen(
            [SCRIPTS / "boot.sh", self.vmlinuz, f"NO_COLOR=1 {words}", *options,
             "-monitor", f"unix:{self.folder}/monitor,server,nowait"],
            stdin=subprocess.PIPE, stdout=console, stderr=console)
        os.close(console)

    def run(self, *arguments, **options):
        self.boot(*arguments, **options)
        return self.wait()

    @property
    def console(self):
        return self.output.text.replace("\r", "")

    def wait_console(self, text):
        wait_for(lambda: text in self.console or self.qemu.poll() is not None, repr(text), PATIENCE)
        assert text in self.console

    def type(self, keys):
        self.qemu.stdin.write(keys.encode())
        self.qemu.stdin.flush()

    def monitor(self, command):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(f"{self.folder}/monitor")
            connection.sendall(f"{command}\n".encode())
            reply = b""
            while reply.count(b"(qemu)") < 2 and (more := connection.recv(4096)):
                reply += more

    def wait_until_off(self):
        assert self.qemu.wait(PATIENCE) == 0
        assert "Kernel panic" not in self.console

    def wait(self):
        """Waits until the machine is off, and returns the status that bonsai printed."""
        self.wait_until_off()
        _, printed, rest = self.console.rpartition("bonsai: exit status ")
        assert printed
        return int(rest.split()[0])

    def close(self):
        if self.qemu:
            self.qemu.kill()
            self.qemu.communicate()
        self.output.close()
