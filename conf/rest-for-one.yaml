# rest_for_one, for a chain in which each child depends on those before it.
#
#     bonsai -v -f conf/rest-for-one.yaml
#
# Then kill the process of `cache`, whose pid is in the output: `web` is stopped and
# both start again in order, while `database` runs on.

strategy: rest_for_one

# A sixth restart within a minute makes the supervisor give up, and bonsai exit with the failure.
intensity: 5
period: 1m

children:
  - name: database
    command: sleep infinity
  - name: cache
    command: sleep infinity
  - name: web
    command: sleep infinity
