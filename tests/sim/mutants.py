"""Breaks the core on purpose, one way at a time, and checks that a test notices.

Run it with `make mutants`, or `make mutants ONLY=word` for those with that word in their names.
White space in a mutation's text matches any, and the text must be in its file exactly once.
"""
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

CORE = Path("init/core")
RUNS = "20000"

MUTANTS = {
    "events.c": [
        ("late facts count", "event->life != node->life ||", ""),
        ("a signal cannot be success", "|| event->end == END_SIGNAL", ""),
        ("a stop leaves a failure", "|| node->last.failed)", ")"),
        ("leftovers are ignored", "if (!event->lingering)", "if (true)"),
        ("commands work during a shutdown", "if (core_is_ending(core))", "if (false)"),
        ("a start waits for the delay", "node->not_before = 0; node_set_want(core, node, want);",
         "node_set_want(core, node, want);"),
        ("a hurry wakes nobody", "if (core->hurrying ||", "if ("),
        ("COMMAND's end wakes nobody", "|| core->has_dependent)", ")"),
        ("a fresh start keeps a stop", "node_set_want(core, node, node_first_want(node));", ""),
        ("a fresh start takes added children", "|| node->role != ROLE_CONFIGURED)", ")"),
    ],
    "bounce.c": [
        ("one_for_all acts as rest_for_one", "strategy == STRATEGY_ONE_FOR_ALL ?", "false ?"),
        ("a temporary child loses its chance", "&& !sibling->pending", ""),
        ("temporary children are revived", "&& !is_temporary(node)", ""),
        ("a group restart has no delay", "MAX(node->not_before, not_before)", "0"),
        ("parallel children are not woken", "group->release_due = true;", ""),
        ("the start cursor skips children", "? &first->sibling : cursor",
         "? cursor : &first->sibling"),
        ("a stopping sibling is not awaited", "node_mark_stale(core, sibling);", ";"),
        ("the last cause wins", "if (supervisor->state == STATE_STOPPING) return;",
         "if (supervisor->state == STATE_STOPPING) { supervisor->last = verdict; return; }"),
    ],
    "budget.c": [
        ("the period excludes its edge", "> rules_of(supervisor)->period",
         ">= rules_of(supervisor)->period"),
        ("a larger window forgets", ".count = window->count", ".count = 0"),
        ("failures are never forgotten", "proven && !node->on_probation ? 0", "proven && 0 ? 0"),
        ("delays have no ceiling", "wait = MIN(wait, longest);", ""),
        ("jitter is doubled", "wait * delay->jitter", "2 * wait * delay->jitter"),
    ],
    "ended.c": [
        ("one retry too few", "node->streak > policy->retries", "node->streak >= policy->retries"),
        ("giving up can be status 0", "node->last.status ? node->last.status : 1",
         "node->last.status"),
        ("a second death is charged", "asked || node->stale ||", "asked ||"),
        ("a doomed supervisor restarts children", "|| node_is_doomed(node->parent)", ""),
        ("giving up is not passed on", "if (passes_on(node))", "if (false)"),
        ("all_significant acts as any", "counts[TALLY_SIGNIFICANT] == 1", "true"),
        ("the last failure wins", "found->ended_at < first->ended_at",
         "found->ended_at > first->ended_at"),
        ("a one-shot cut short is success", "outcome.failed && work_was_cut_short(node)", "false"),
        ("a missing program is retried", "node->last.end == END_CANNOT_RUN && node->life == 1",
         "false"),
        ("a failure that holds nobody up is fatal", "&& holds_others_up(node)", ""),
        ("a probe jumps the stop order", "if (!node_is_doomed(node))", "if (true)"),
    ],
    "reconcile.c": [
        ("the tree stops under COMMAND", "core->has_dependent &&", "false &&"),
        ("starts ignore the order", "first_pending(parent->group) == node", "true"),
        ("stops ignore the order", "last_stale(node->parent->group) == node", "true"),
        ("new lives overlap old ones", "return !starts_must_wait(parent) &&", "return"),
        ("starts ignore the delay", "node->not_before <= core->now", "true"),
        ("a delay has no deadline", "node_set_deadline(core, node, node->not_before);", ""),
        ("doomed readiness counts", "if (!node->stale && !node->condemned)", "if (true)"),
        ("a restarted supervisor keeps its count", "supervisor->group->restarts.count = 0;", ""),
        ("a stuck process blocks the shutdown", "node->stop_stage == STOP_STUCK &&", "false &&"),
        ("a stuck process is started twice", "STOP_STUCK && core_is_ending(core)", "STOP_STUCK"),
        ("a carried child is not woken", "if (child->carried)", "if (false)"),
        ("a child is carried for ever", "child->carried = false;", ""),
        ("a late task gets time to stop", "timed_out ? 0", "false ? 0"),
        ("successors do not wait", "node->successor ||", ""),
        ("a live change is lost", "node->life_spec != node->spec && !node->outdated", "false"),
    ],
    "state.c": [
        ("a supervisor misses changes", "node_queue(core, node->parent);", ""),
        ("a dynamic supervisor is idle", "rules->dynamic ||", ""),
    ],
    "tree.c": [
        ("a config leaks", "node_set_spec(core, &life_spec, NULL);", ""),
        ("a leaving name is free", "|| node_named(core, spec->name, true)", ""),
        ("one child too many", "counts[TALLY_ADDED] >=", "counts[TALLY_ADDED] >"),
        ("successors are never woken", "if (node->successor)", "if (false)"),
    ],
    "plan.c": [
        ("a reload couples nobody", "children[i].verb = PLAN_COUPLED;", ";"),
        ("a reload drops dynamic children", "carry_dynamic_children(node);", ";"),
        ("a new order is not listed", "if (step++->node != child)", "if (false)"),
        ("names may clash", "plan->clash ? -EEXIST : 0", "0"),
        ("a reload forgets the scale", "before->replicas == after->replicas", "false"),
        ("an abandoned plan leaks", "node_discard(core, plan->steps[i].node);", ";"),
    ],
}


def words(name):
    return shlex.split(os.environ[name])


def mutate(path, old, new):
    pattern = r"\s*".join(re.escape(word) for word in old.split())
    source, count = re.subn(pattern, lambda _: new, path.read_text())
    if count != 1:
        sys.exit(f"{path} has `{old}` {count} times: bring this mutation up to date")
    return source


def failing_tests(source, folder):
    """Links the source ahead of the archive, where it hides the real file, and runs the tests."""
    code, program = folder / "mutant.o", folder / "test"
    subprocess.run([*words("COMPILE"), "-x", "c", "-c", "-o", code, "-"], input=source, text=True,
                   check=True)
    failing = []
    for test, arguments in ("TRACES", []), ("SIMULATOR", ["1", RUNS]):
        subprocess.run([*words("COMPILE"), "-o", program, code, *words(test), *words("LIBRARIES")],
                       check=True)
        limited = ["prlimit", "--cpu=60", "--core=0", program, *arguments]
        if subprocess.run(limited, capture_output=True, check=False).returncode:
            failing.append(test.lower())
    return failing


def main():
    only = "".join(sys.argv[1:])
    chosen = [(name, mutate(CORE / file, old, new))
              for file, mutants in MUTANTS.items() for name, old, new in mutants if only in name]
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        if failing_tests((CORE / "state.c").read_text(), Path(folder)):
            sys.exit("the tests fail with no mutation")
        for name, source in chosen:
            failing = failing_tests(source, Path(folder))
            survivors += not failing
            print(f"{name:42}", "caught by " + ", ".join(failing) if failing else "SURVIVED",
                  flush=True)
    print(f"{len(chosen) - survivors} passed, {survivors} failed")
    sys.exit(bool(survivors) or not chosen)


if __name__ == "__main__":
    main()
