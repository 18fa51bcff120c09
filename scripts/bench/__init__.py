"""Measures bonsai beside its peers and the floor. docs/performance.md has the method."""
