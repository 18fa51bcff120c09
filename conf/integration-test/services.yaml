# What the suite needs. run.sh starts these in order, and the suite once all are ready.

# A service that ends fails the run, and its last lines are shown.
intensity: 0

children:
  - name: loopback
    command: ip link set lo up
    ready: exit

  - name: redis
    command: [redis-server, --bind, 127.0.0.1, --save, "", --loglevel, warning]
    ready: {tcp: 6379}
