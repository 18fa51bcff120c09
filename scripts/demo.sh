#!/bin/sh
# Runs a tree as PID 1 of a new namespace, or as an ordinary process where those are forbidden.
# Usage: demo.sh BONSAI FILE
set -eu

for user in '' --map-root-user; do
    namespace="unshare $user --pid --fork --mount-proc --net --kill-child"
    if $namespace true 2>/dev/null; then
        echo "Running $2 with bonsai as PID 1 of a new namespace."
        exec $namespace "$1" -f "$2"
    fi
done
echo "Running $2 with bonsai as an ordinary process, since namespaces are not allowed here."
exec "$1" -f "$2"
