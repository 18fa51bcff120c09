"""The Containerfiles build, on a Debian root that debootstrap makes from apt's mirror."""

import os

import pytest
from checkout import output
from harness import SYSTEM_PATH
from probing import GREETING, page

BUILD_IMAGES = """
    debootstrap --variant=minbase bookworm base >&2
    # The storage is this folder's own, and chroot needs neither a runtime nor cgroups.
    image() {
        buildah --root "$PWD/storage" --runroot "$PWD/run" --storage-driver vfs "$@"
    }
    build() {
        image build --isolation chroot --pull-never --build-arg BASE=base "$@" >&2
    }
    unpack() {
        cp -a "$(image mount "$(image from --pull-never "$1")")" "$1"
    }
    container=$(image from scratch)
    image add "$container" base / >&2
    image commit -q "$container" base >&2
    build -t bonsai -f "$1/conf/Containerfile" "$1"
    build -t web "$1/conf/compose"
    unpack bonsai
    unpack web
"""


@pytest.mark.root
@pytest.mark.one_backend
def test_the_images_build_and_run(bonsai, checkout):
    output("unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child",
           "sh", "-ec", BUILD_IMAGES, "sh", checkout.path, cwd=bonsai.dir,
           env={**os.environ, "PATH": SYSTEM_PATH, "TMPDIR": str(bonsai.dir)})
    assert sorted(os.listdir(bonsai.dir / "bonsai")) == ["bonsai", "bonsaictl"]

    enter = ["--userspec=65534:65534", bonsai.dir / "web"]
    init = bonsai.start([*enter, "bonsai", "-f", "/srv/bonsai.yaml"], program="/usr/sbin/chroot",
                        setup="""
        mount -t proc proc web/proc
        mount -t tmpfs tmpfs web/run
    """)
    init.wait_for(lambda: init.run("chroot", *enter, "bonsaictl", "health").returncode == 0)
    assert page(init) == GREETING
    assert init.stop() == 0
