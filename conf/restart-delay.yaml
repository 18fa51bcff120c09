# A worker that waits 30 seconds between restarts, and still stops at once.
#
#     bonsai -f conf/restart-delay.yaml
#
# Press ^C during the wait. The delay is bonsai's own timer, not a `sleep` in the worker, so there
# is nothing to wait for.

children:
  - name: poller
    command: echo "the upstream service is down" >&2; exit 1
    restart_delay: 30s
    retries: unlimited # by default the eleventh failure in a row would end the tree
