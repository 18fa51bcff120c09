"""The manual is well formed and complete, and its examples load."""

import re
import subprocess
import textwrap

import pytest
import usage
import yaml
from harness import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("README.md"), *REPOSITORY.glob("docs/*.md")])
MAN_PAGES = sorted(REPOSITORY.glob("docs/man/*"))
# Compose's and Kubernetes's files are YAML too.
FOREIGN = re.compile(r"^ *(services|healthcheck|apiVersion|containers|\w+Probe):", re.M)


def find_examples():
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(r"^ *```ya?ml\n(.*?)^ *```", text, re.S | re.M):
            line = text.count("\n", 0, block.start()) + 1
            if not FOREIGN.search(block[1]):
                yield pytest.param(textwrap.dedent(block[1]), id=f"{page.name}:{line}")
    for page in MAN_PAGES:
        blocks = re.findall(r"^\.EX\n(.*?)^\.EE", usage.man_page(page.name), re.S | re.M)
        for number, block in enumerate(blocks):
            if re.match(r"[\w-]+:\s", block):
                yield pytest.param(block, id=f"{page.name}-{number}")


def without_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors_of(page):
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", without_blocks(page), re.M)]


def as_a_file(example):
    """An example may show only some children, or only some keys of one worker."""
    document = yaml.safe_load(example)
    if isinstance(document, list):
        return "children:\n" + example
    if document.keys() & {"children", "include", "dynamic"}:
        return example
    if document.keys() & {"machine", "defaults", "shutdown_delay", "grace_period", "cgroups"}:
        return example + "children: []\n"
    lacking = [f"{key}: x\n" for key in ("name", "command") if key not in document]
    return "children:\n-\n" + textwrap.indent("".join(lacking) + example, "  ")


@pytest.mark.one_backend
@pytest.mark.parametrize("example", list(find_examples()))
def test_an_example_loads(bonsai, example):
    init = bonsai.run(as_a_file(example), "--print")
    assert init.status == 0, init.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", without_blocks(page))
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)", prose):
        target = page.parent / (file or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    readme = (REPOSITORY / "README.md").read_text()
    assert [page.name for page in REPOSITORY.glob("docs/*.md")
            if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", MAN_PAGES, ids=lambda page: page.name)
def test_a_man_page_is_well_formed(page):
    lint = subprocess.run(["mandoc", "-Tlint", "-Wwarning", page], capture_output=True, text=True)
    assert [line for line in lint.stdout.splitlines() if "date in the future" not in line] == []


def test_bonsai_8_has_every_flag():
    tags = re.findall(r"^\.TP\n(.*)", usage.man_page("bonsai.8"), re.M)
    assert set(usage.FLAG.findall(" ".join(tags))) == usage.bonsai_flags()


def test_bonsaictl_1_has_every_verb_and_flag():
    section = usage.man_page("bonsaictl.1").partition(".SH VERBS")[2].partition(".SH")[0]
    described = {}
    for tag in re.findall(r"^\.TP\n(.*)", section, re.M):
        if not tag.startswith("."):
            flags = described.setdefault(tag.split()[0], set())
        flags.update(usage.FLAG.findall(tag))
    verbs = usage.verbs()
    assert described.keys() == verbs.keys()
    assert {verb: flags - described[verb] for verb, flags in verbs.items()
            if flags - described[verb]} == {}
