# A group that ends when its two jobs are done, and takes its helper with it.
#
#     bonsai -f conf/jobs.yaml
#
# bonsai exits with 0, or with the status of the first job that failed.

# The root shuts itself down once every significant child has finished.
auto_shutdown: all_significant

children:
  # Not significant: it is kept running for as long as the jobs need it, and then stopped.
  - name: proxy
    command: sleep infinity

  # A significant child is transient unless it says otherwise: a failure is tried again.
  - name: import
    significant: true
    command: echo importing; sleep 0.3; echo imported

  # A temporary one gets a single try.
  - name: report
    significant: true
    restart: temporary
    command: echo reporting; sleep 0.6; echo reported
