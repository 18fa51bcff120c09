"""The two static programs, alone in an image, under crun and runc."""

import errno
import json
import platform
import shutil

import pytest

from confined import PODMAN_PROFILE
from harness import BUILD, SYSTEM_PATH

pytestmark = [
    pytest.mark.root,
    pytest.mark.one_backend,
    pytest.mark.skipif(BUILD.name in ("glibc", "sanitize"), reason="needs the static build"),
]

GO_ARCH = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
USUAL_CAPABILITIES = [f"CAP_{name}" for name in """CHOWN DAC_OVERRIDE FOWNER FSETID KILL
    NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT""".split()]
DOCKERS_REFUSALS = {"io_uring_setup": errno.EPERM, "io_uring_enter": errno.EPERM,
                    "io_uring_register": errno.EPERM, "clone3": errno.ENOSYS}
# The runtimes insist on seeing cgroup v2. Read-only, they can change nothing in it.
SHOW_CGROUPS = "unshare --cgroup mount -t cgroup2 -o ro none /sys/fs/cgroup"
RUNTIMES = {"crun": "--cgroup-manager=disabled", "runc": "--rootless=true"}
# The image holds nothing else to run, so the workers are bonsai too.
TREE = """
    children:
      - {name: greeter, command: /bonsai --version, ready: exit}
      - {name: first, command: /bonsai -P}
      - {name: second, command: /bonsai -P, seccomp: default}
"""


def applies(rule, capabilities):
    includes, excludes = rule.get("includes", {}), rule.get("excludes", {})
    return (GO_ARCH in includes.get("arches", [GO_ARCH])
            and set(includes.get("caps", [])) <= set(capabilities)
            and not set(excludes.get("caps", [])) & set(capabilities))


def seccomp_for(engine, capabilities):
    """Podman's profile as a runtime takes it; for "docker", with that one's refusals."""
    profile = json.loads(PODMAN_PROFILE.read_text())
    refusals = DOCKERS_REFUSALS if engine == "docker" else {}
    rules = [{"names": [name], "action": "SCMP_ACT_ERRNO", "errnoRet": code}
             for name, code in refusals.items()]
    for rule in profile["syscalls"]:
        if applies(rule, capabilities):
            rules.append({"names": [name for name in rule["names"] if name not in refusals],
                          **{key: rule[key] for key in ("action", "args", "errnoRet")
                             if rule.get(key)}})
    default = errno.EPERM if engine == "docker" else profile["defaultErrnoRet"]
    return {"defaultAction": profile["defaultAction"], "defaultErrnoRet": default,
            "syscalls": [rule for rule in rules if rule.get("errnoRet") != default]}


class Container:
    def __init__(self, bonsai, runtime, engine):
        self.bonsai = bonsai
        self.runtime = [runtime, "--root", bonsai.dir / "state", RUNTIMES[runtime]]
        self.engine = engine
        self.init = None

    def start(self, *arguments, tree=None, uid=0, read_only=False, terminal=False):
        (self.bonsai.dir / "rootfs").mkdir()
        for program in "bonsai", "bonsaictl":
            shutil.copy(self.bonsai.programs / program, self.bonsai.dir / "rootfs")
        if tree:
            self.bonsai.write("rootfs/etc/bonsai.yaml", tree)
        capabilities = [] if uid else USUAL_CAPABILITIES
        self.bonsai.write("config.json", {
            "ociVersion": "1.0.2",
            "root": {"path": "rootfs", "readonly": read_only},
            "process": {
                "args": ["/bonsai", *arguments], "cwd": "/", "env": ["PATH=/"],
                "terminal": terminal, "user": {"uid": uid, "gid": uid}, "noNewPrivileges": uid != 0,
                "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), capabilities),
            },
            "mounts": [
                {"destination": "/proc", "type": "proc", "source": "proc"},
                {"destination": "/dev", "type": "tmpfs", "source": "tmpfs",
                 "options": ["mode=755"]},
                {"destination": "/dev/pts", "type": "devpts", "source": "devpts",
                 "options": ["newinstance", "ptmxmode=0666"]},
            ],
            "linux": {
                "namespaces": [{"type": kind} for kind in ("pid", "mount", "network", "ipc")],
                "seccomp": seccomp_for(self.engine, capabilities),
            },
        })
        self.init = self.bonsai.start([*self.runtime[1:], "run", "box"], pid1=False,
                                      program=shutil.which(self.runtime[0], path=SYSTEM_PATH),
                                      setup=SHOW_CGROUPS, terminal=terminal)
        return self.init

    def exec(self, *command):
        return self.init.run(*self.runtime, "exec", "box", *command)

    def kill(self, name):
        self.init.run(*self.runtime, "kill", "box", name, check=True)


@pytest.fixture(params=[(runtime, engine) for runtime in RUNTIMES
                        for engine in ("podman", "docker")],
                ids="-".join)
def container(request, bonsai):
    return Container(bonsai, *request.param)


def test_a_wrapped_commands_status_comes_through(container):
    init = container.start("-v", "--", "/bonsaictl", "health")
    assert init.wait() == 3  # wrapping opens no socket
    assert "epoll" in init.stderr


@pytest.mark.parametrize("uid, read_only", [(0, False), (54321, True)], ids=["root", "stranger"])
def test_a_tree_runs_answers_and_stops(container, uid, read_only):
    init = container.start("-v", tree=TREE, uid=uid, read_only=read_only)
    init.wait_stderr("the tree is ready")
    init.wait_stdout("greeter | bonsai")
    assert container.exec("/bonsaictl", "health").returncode == 0
    assert container.exec("/bonsaictl", "stop", "first").returncode == 0
    assert container.exec("/bonsaictl", "health", "first").returncode == 1
    container.kill("TERM")
    assert init.wait() == 0
    assert "cannot" not in init.stderr


def test_root_on_a_read_only_root_confines_a_worker(container):
    init = container.start(read_only=True, tree="""
        children:
          - name: job
            command: /bonsai --version
            ready: exit
            log: {format: raw}
            user: 1234
            capabilities: [net_bind_service]
            seccomp: default
            limits: {nofile: 64}
            oom_score_adj: 1000
    """)
    assert init.wait() == 0 and init.stdout.startswith("bonsai ")


def test_control_c_on_a_terminal_stops_the_tree(container):
    # `first` holds the stop up, since a runtime may drop what is written just before the end.
    tree = TREE.replace("name: first,", "name: first, stop_signal: CONT,")
    init = container.start("-v", tree=tree, terminal=True)
    init.wait_stdout("the tree is ready")
    init.type("\x03")
    init.wait_stdout("stopping first")
    container.exec("/bonsaictl", "signal", "TERM", "first")
    assert init.wait() == 0 and "\x1b[" in init.stdout
