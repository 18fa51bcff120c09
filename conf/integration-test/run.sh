#!/bin/sh
# Runs a test suite beside the services in services.yaml, and exits with the suite's status:
#
#     conf/integration-test/run.sh redis-cli ping
#     conf/integration-test/run.sh make check
#
# Each run has a network and processes of its own, so runs side by side can use the same ports, and
# nothing is left behind, even after a KILL. It needs no root where user namespaces are allowed.
exec unshare --map-root-user --pid --fork --kill-child --mount-proc --net \
    bonsai -f "$(dirname "$0")/services.yaml" -- "${@:?usage: run.sh COMMAND [ARG...]}"
