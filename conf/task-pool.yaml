# A task pool, as with OTP's Task.Supervisor.async_stream: one short, supervised process for each
# line of input, a few at a time, with their output in the order of the input.
#
#     bonsai -f conf/task-pool.yaml
#     seq 10 | bonsaictl map --in tasks -j 4 --timeout 30s --retries 2 -- expr {} '*' {}
#
# A task that fails is reported to whoever asked for it, and costs this supervisor nothing.

children:
  - name: tasks
    dynamic: true
    # However many clients there are, and whatever their -j, no more run at once.
    max_children: 8
    # This user, who otherwise may only ask for `health`, may run tasks here too, as itself.
    allow: [nobody]
    # Every task gets these.
    defaults:
      nice: 10
      no_new_privileges: true
      stop_timeout: 5s
