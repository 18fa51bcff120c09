# Partitions, as with OTP's PartitionSupervisor: copies of one worker that each own a share of the
# keys, so that no two ever work on the same key. Here each copy reads a queue file of its own.
#
#     bonsai -f conf/partitions.yaml
#     echo apple >>"$(bonsaictl route counter apple).queue"
#     bonsaictl logs counter
#
# A key's owner stays the same through restarts. `bonsaictl scale counter 8` deals the keys anew.

children:
  # This becomes counter.0 to counter.3, each with its number in $BONSAI_REPLICA.
  - name: counter
    replicas: 4
    command: |
      touch "$BONSAI_NAME.queue"
      tail -n +1 -f "$BONSAI_NAME.queue" | while read -r word; do
        echo "partition $BONSAI_REPLICA counted $word"
      done
