"""scripts/dependencies, against stand-ins for dpkg and apt."""

import pytest

from harness import REPOSITORY

pytestmark = pytest.mark.one_backend

BUILD_PACKAGES = ("make gcc libc6-dev musl-tools linux-libc-dev liburing-dev libyaml-dev "
                  "libcap-dev libseccomp-dev").split()
APT_GET = """
    #!/bin/sh
    /usr/sbin/policy-rc.d
    echo "policy $? $*" >>calls
    exit ${APT_STATUS:-0}
"""


def install(bonsai, group, missing, **env):
    states = [f"{'config-files' if name in missing else 'installed'} {name}"
              for name in BUILD_PACKAGES]
    bonsai.write(".bin/dpkg-query", "#!/bin/sh\ncat <<END\n" + "\n".join(states) + "\nEND\n", 0o755)
    bonsai.write(".bin/apt-get", APT_GET, 0o755)
    return bonsai.run([group], program=REPOSITORY / "scripts/dependencies", env=env, pid1=False,
                      setup="mount -t tmpfs none /usr/sbin")


def test_with_nothing_missing_apt_is_not_called(bonsai):
    script = install(bonsai, "build", [])
    assert (script.status, script.stdout, bonsai.lines("calls")) == (0, "", [])


@pytest.mark.parametrize("status", [0, 100])
def test_only_what_is_missing_is_installed_and_no_service_starts(bonsai, status):
    script = install(bonsai, "build", ["gcc", "libyaml-dev"], APT_STATUS=status)
    assert script.status == status
    call = bonsai.lines("calls")[-1]
    assert call.startswith("policy 101") and call.endswith("recommends gcc libyaml-dev")
    assert script.run("ls", "/usr/sbin").stdout == ""


def test_an_unknown_group_is_refused(bonsai):
    script = install(bonsai, "tset", ["gcc"])
    assert (script.status, bonsai.lines("calls")) == (2, [])
    assert "tset" in script.stderr
