# one_for_all, for children that share state and are no use without each other.
#
#     bonsai -v -f conf/one-for-all.yaml
#
# Then kill the process of `browser`, whose pid is in the output: the other two are
# stopped, last first, and all three start again in order.

strategy: one_for_all

# A sixth restart within a minute makes the supervisor give up, and bonsai exit with the failure.
intensity: 5
period: 1m

children:
  - name: display
    command: sleep infinity
  - name: browser
    command: sleep infinity
  - name: recorder
    command: sleep infinity
