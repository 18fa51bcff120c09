"""Every measure: what it runs, on which inits, at which sizes, and its targets."""

from collections.abc import Callable
from dataclasses import dataclass

from .board import Company
from .inits import BONSAI, FLOOR, RUNIT, S6, SUPERVISORD, TINI, WRAPPERS, XARGS
from .measures import control, footprint, lifecycle, network, output
from .trial import Init, Tree, Trial


@dataclass(frozen=True)
class Target:
    """At this size, at most `limit` times the rival's figure or, with no rival, `limit` itself."""

    size: int
    limit: float
    rival: Init | None = None


@dataclass(frozen=True)
class Measure:
    name: str
    text: str
    run: Callable[[Trial], float]
    others: tuple[Init, ...] = ()
    tree: Tree = Tree()
    unit: str = "ns"
    # Whether the figure may grow in step with the tree, or is for one event and should not.
    is_linear: bool = False
    # Whether it comes out the same each time, so that one round is enough.
    is_steady: bool = False
    # Whether it takes so long that the short form leaves the peers out.
    is_slow: bool = False
    sizes: tuple[int, ...] = (1, 10, 1000, 10_000)
    targets: tuple[Target, ...] = ()

    @property
    def inits(self) -> tuple[Init, ...]:
        return (*BONSAI, *self.others)

    @property
    def target_sizes(self) -> list[int]:
        return sorted({target.size for target in self.targets})


ALONE = (FLOOR,)
SUPERVISORS = (FLOOR, S6, RUNIT, SUPERVISORD)
# runit has no way to gather its services' output, and does not wait for them to stop.
THOROUGH = (FLOOR, S6, SUPERVISORD)
CAPTURED = Tree(log="prefix")
RELAYED = Tree(is_relayed=True)
SEQUENTIAL = Tree(order="sequential")
DEEP = Tree(depth=16)
CONFINED = Tree(worker_keys="user: '65534:65534', seccomp: default")
RESTART_SIZES = (1, 10, 40, 1000, 10_000)
# 3,000 is for machines whose limit on open files rules out 10,000 captured workers.
LOG_SIZES = (1, 8, 1000, 3000, 10_000)
CAPTURED_SIZES = (1, 10, 1000, 3000, 10_000)
RELAY_SIZES = (8, 1000)

STARTING = (
    Measure("wrap", "time added to one command", lifecycle.wrap, WRAPPERS, sizes=(1,),
            targets=(Target(1, 0.5, TINI),)),
    Measure("boot", "from the init's exec to the last worker's `main`", lifecycle.boot,
            SUPERVISORS, is_linear=True,
            targets=(Target(10, 1.5, FLOOR), Target(1000, 1.3, FLOOR))),
    Measure("boot-sequential", "`boot`, one worker at a time", lifecycle.boot, ALONE, SEQUENTIAL,
            is_linear=True),
    Measure("boot-captured", "`boot`, with logs captured", lifecycle.boot, THOROUGH, CAPTURED,
            is_linear=True, sizes=CAPTURED_SIZES),
    Measure("boot-deep", "`boot`, through 16 levels of supervisors", lifecycle.boot, ALONE, DEEP,
            is_linear=True),
    Measure("boot-confined", "`boot`, with `user` and `seccomp: default`", lifecycle.boot, ALONE,
            CONFINED, is_linear=True),
    Measure("web-stack", "from the init's exec to the first 200 through nginx, gunicorn and redis",
            network.web_stack, (FLOOR, SUPERVISORD), sizes=(3,)),
)
STOPPING = (
    Measure("stop", "from TERM to the init's exit, once every worker has handled its own",
            lifecycle.stop, THOROUGH, is_linear=True, targets=(Target(1000, 1.15, FLOOR),)),
    Measure("stop-sequential", "`stop`, one worker at a time", lifecycle.stop, ALONE, SEQUENTIAL,
            is_linear=True),
    Measure("stop-captured", "`stop`, with logs captured", lifecycle.stop, THOROUGH, CAPTURED,
            is_linear=True, sizes=CAPTURED_SIZES),
    Measure("stop-deep", "`stop`, through 16 levels", lifecycle.stop, ALONE, DEEP, is_linear=True),
    Measure("stop-threads", "`stop-sequential`, where each worker has a thread", lifecycle.stop,
            ALONE, Tree(order="sequential", company=Company.THREAD), is_linear=True),
    Measure("stop-children", "`stop-sequential`, where each worker has a child", lifecycle.stop,
            ALONE, Tree(order="sequential", company=Company.CHILD), is_linear=True),
)
SUPERVISING = (
    Measure("restart", "from a worker's exit to its replacement's `main`; median of up to 40",
            lifecycle.restart, SUPERVISORS, sizes=RESTART_SIZES, targets=(Target(40, 1.2, FLOOR),)),
    Measure("restart-captured", "`restart`, with logs captured", lifecycle.restart, THOROUGH,
            CAPTURED, sizes=CAPTURED_SIZES, targets=(Target(1000, 1.2, FLOOR),)),
    Measure("restart-deep", "`restart`, among 16 levels", lifecycle.restart, ALONE, DEEP),
    Measure("restart-confined", "`restart`, with `user` and `seccomp: default`",
            lifecycle.restart, ALONE, CONFINED),
    Measure("restart-threads", "`restart`, where each worker has a thread", lifecycle.restart,
            ALONE, Tree(company=Company.THREAD)),
    Measure("restart-children", "`restart`, where each worker has a child", lifecycle.restart,
            ALONE, Tree(company=Company.CHILD)),
    Measure("one-for-all", "from one worker's exit to the last replacement's `main`",
            lifecycle.restart_all, tree=Tree(strategy="one_for_all"), is_linear=True),
    Measure("reap", "the init's CPU for each orphan", lifecycle.reap, (FLOOR, S6, *WRAPPERS),
            targets=(Target(1, 1.2, FLOOR),)),
    Measure("probes", "the init's CPU for each HTTP probe, at 1,000 a second", network.probes),
)
LOGGING = (
    Measure("logs", "each prefixed 100-byte line to a pipe, written 40 at a time", output.to_pipe,
            THOROUGH, CAPTURED, sizes=LOG_SIZES,
            targets=(Target(8, 1.5, FLOOR), Target(8, 0.5, S6))),
    Measure("logs-single", "`logs`, one line to a write", output.line_by_line, THOROUGH, CAPTURED,
            sizes=LOG_SIZES),
    Measure("logs-json", "`logs`, as JSON", output.to_pipe, ALONE, Tree(log="json"),
            sizes=LOG_SIZES),
    Measure("logs-file", "`logs`, to one file in memory", output.to_file, ALONE,
            Tree(log=f"{{file: {output.LOG_FILE}, max_size: unlimited}}"), sizes=LOG_SIZES),
    Measure("logs-follow", "`logs`, while `bonsaictl logs -f` reads along", output.followed,
            tree=CAPTURED, sizes=LOG_SIZES),
    Measure("relay", "`logs` through a bare relay in bonsai's place, which under io_uring reads "
            "in the ring", output.to_pipe, ALONE, RELAYED, sizes=RELAY_SIZES),
    Measure("relay-single", "`logs-single` through that relay", output.line_by_line, ALONE,
            RELAYED, sizes=RELAY_SIZES),
)
CONTROLLING = (
    Measure("read-yaml", "`bonsai --check` of a YAML file", control.read_yaml, is_linear=True),
    Measure("read-supervisord", "the same of a supervisord file", control.read_supervisord,
            is_linear=True),
    Measure("read-procfile", "the same of a Procfile, which has at most 500 entries",
            control.read_procfile, is_linear=True, sizes=(1, 10, 500)),
    Measure("status", "the client listing every worker", control.status, (RUNIT, SUPERVISORD),
            is_linear=True, targets=(Target(1000, 0.09, RUNIT),)),
    Measure("status-one", "`bonsaictl status NAME`", control.status_of_one),
    Measure("health", "`bonsaictl health` of the whole tree", control.health, is_linear=True),
    Measure("reload", "`bonsaictl reload`, with one worker changed", control.reload,
            is_linear=True),
    Measure("scale", "`bonsaictl scale`, by one more replica", control.scale,
            tree=Tree(replicated=True)),
    Measure("map", "each task that does nothing, two at a time", control.map_tasks, (XARGS,),
            targets=(Target(1, 0.5, XARGS),)),
)
RESTING = (
    Measure("heap", "anonymous PSS of the init and its helpers, with logs captured",
            footprint.heap, SUPERVISORS, CAPTURED, "kB", is_linear=True, is_steady=True,
            sizes=CAPTURED_SIZES, targets=(Target(10, 64), Target(1000, 500))),
    Measure("memory", "their whole PSS", footprint.memory, SUPERVISORS, CAPTURED, "kB",
            is_linear=True, is_steady=True, targets=(Target(10, 500),)),
    Measure("idle", f"their wake-ups in {footprint.IDLE_SECONDS} idle seconds", footprint.idle,
            (S6, RUNIT, SUPERVISORD), CAPTURED, "", is_steady=True, is_slow=True, sizes=(10,),
            targets=(Target(10, 0),)),
)
CALLING = (
    Measure("calls-boot", "the init's system calls in `boot-captured`", lifecycle.calls_to_boot,
            ALONE, CAPTURED, "", is_linear=True, is_steady=True, sizes=(10, 1000)),
    Measure("calls-stop", "those in `stop-captured`", lifecycle.calls_to_stop, ALONE, CAPTURED, "",
            is_linear=True, is_steady=True, sizes=(10, 1000)),
    Measure("calls-restart", "those in each `restart-captured`", lifecycle.calls_to_restart, ALONE,
            CAPTURED, "", is_steady=True, sizes=(10, 1000)),
    Measure("calls-logs", "those for 1,000 lines of `logs`", output.calls_for_lines,
            tree=CAPTURED, unit="", is_steady=True, sizes=(8, 1000)),
    Measure("calls-logs-single", "those for 1,000 lines of `logs-single`",
            output.calls_line_by_line, tree=CAPTURED, unit="", is_steady=True, sizes=(8, 1000)),
    Measure("calls-relay", "the relay's for 1,000 lines of `relay`", output.calls_for_lines,
            tree=RELAYED, unit="", is_steady=True, sizes=RELAY_SIZES),
    Measure("calls-probes", "those for each of `probes`", network.calls_to_probe, unit="",
            is_steady=True, sizes=(10, 1000)),
)
MEASURES = {measure.name: measure for measure in (
    *STARTING, *STOPPING, *SUPERVISING, *LOGGING, *CONTROLLING, *RESTING, *CALLING)}
