# one_for_one, for children that have nothing to do with each other.
#
#     bonsai -v -f conf/one-for-one.yaml
#
# Then kill the process of `mailer`, whose pid is in the output: it alone is restarted.

strategy: one_for_one

# A sixth restart within a minute makes the supervisor give up, and bonsai exit with the failure.
intensity: 5
period: 1m

children:
  - name: web
    command: sleep infinity
  - name: mailer
    command: sleep infinity
  - name: metrics
    command: sleep infinity
