"""These tests build the last commit, in clones of their own."""

import pytest
from checkout import Checkout


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """With the programs, the package and the tarball built."""
    made = Checkout(tmp_path_factory.mktemp("first") / "bonsai")
    made.make("deb", "dist")
    return made
