"""make install, deb and dist."""

import hashlib
import os
import re

import pytest
from checkout import Checkout, output
from probing import GREETING, page

pytestmark = pytest.mark.one_backend

LINKS = {"tini", "tini-static", "docker-init", "dumb-init", "catatonit", "podman-init",
         "supervisord", "supervisorctl"}


def assert_complete(prefix):
    assert set(os.listdir(prefix / "bin")) == {"bonsai", "bonsaictl"}
    assert {link.name: link.resolve() for link in (prefix / "libexec/bonsai").iterdir()} == {
        name: prefix / "bin" / ("bonsaictl" if name == "supervisorctl" else "bonsai")
        for name in LINKS}
    assert "tini version" in output(prefix / "libexec/bonsai/docker-init", "--version")
    for name in ("bonsai", "bonsaictl", "bonsai.yaml"):
        assert "SEE ALSO" in output("man", "-M", prefix / "share/man", name)
    for pattern in ("bash-completion/completions/bonsai*", "zsh/*/_bonsai*", "fish/*/bonsai*"):
        assert len(list(prefix.glob(f"share/{pattern}"))) == 2
    assert (prefix / "share/bonsai/bonsai.schema.json").exists()
    assert {path.stat().st_mode & 0o777 for path in prefix.rglob("*")} == {0o644, 0o755}


def assert_runs_the_web_stack(bonsai, prefix):
    init = bonsai.start(["-f", prefix / "share/doc/bonsai/examples/web-stack.yaml"],
                        program=prefix / "bin/bonsai", cwd="/",
                        env={"TMPDIR": bonsai.dir, "PATH": "/usr/bin:/bin"})
    init.wait_for(lambda: init.run(prefix / "bin/bonsaictl", "health").returncode == 0, "health")
    assert page(init) == GREETING
    assert init.stop() == 0


@pytest.mark.parametrize("variant", ["release", "glibc"])
def test_install_and_uninstall(bonsai, checkout, variant):
    words = [f"VARIANT={variant}", f"DESTDIR={bonsai.dir}/a stage", "PREFIX=/opt/bonsai"]
    prefix = bonsai.dir / "a stage/opt/bonsai"
    checkout.make("install", *words)
    checkout.make("install", *words)
    assert_complete(prefix)
    assert ("libseccomp" in (prefix / "share/doc/bonsai/copyright").read_text()) == (
        variant == "release")
    assert_runs_the_web_stack(bonsai, prefix)
    checkout.make("uninstall", *words)
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []


def test_dpkg_installs_the_package(bonsai, checkout):
    root = bonsai.dir / "root"
    bonsai.write("root/var/lib/dpkg/status", "")
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", "--force-not-root", "--force-bad-path",
            "--path-include=*"]
    output(*dpkg, "--install", checkout.built("bonsai_*.deb"))
    assert output(*dpkg, "--verify", "bonsai") == ""
    assert_complete(root / "usr")
    assert_runs_the_web_stack(bonsai, root / "usr")


def test_lintian_has_no_complaint(checkout):
    output("lintian", "--allow-root", "--fail-on=error,warning", checkout.built("bonsai_*.deb"))


def test_the_tarball(checkout, tmp_path):
    tarball = checkout.built("*.tar.gz")
    output("sha256sum", "-c", f"{tarball.name}.sha256", cwd=tarball.parent)
    output("tar", "-xf", tarball, "--strip-components=1", cwd=tmp_path)
    assert output("sha256sum", "-c", "SHA256SUMS", cwd=tmp_path).count("OK") == 3
    version = output(tmp_path / "bonsaictl", "--version").split()[1]
    assert tarball.name.startswith(f"bonsai-{version}-linux-")
    notices = re.findall(r"^==== (\S+)", (tmp_path / "copyright").read_text(), re.M)
    assert notices == ["musl", "libcap2", "libseccomp", "liburing", "libyaml", "LGPL-2.1"]


def test_the_same_commit_builds_the_same_bytes(checkout, tmp_path):
    def digests(made):
        return {pattern: hashlib.sha256(made.built(pattern).read_bytes()).hexdigest()
                for pattern in ("bonsai", "bonsaictl", "*.deb", "*.tar.gz", "*.sha256")}

    later = Checkout(tmp_path / "another folder", umask=0o077, TZ="Asia/Tokyo", LC_ALL="C.UTF-8",
                     TMPDIR=str(tmp_path))
    later.make("deb", "dist")
    assert digests(later) == digests(checkout)
