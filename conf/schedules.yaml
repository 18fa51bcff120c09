# Jobs in place of a cron daemon. Times of day are in the zone that $TZ or /etc/localtime names.
#
#   TZ=Europe/Paris bonsai -f conf/schedules.yaml
children:
  - name: heartbeat
    command: echo still here
    schedule: every ${HEARTBEAT:-5s}
  - name: disk
    command: df -h /
    schedule: "30 2 * * mon-fri"
  - name: greeting
    command: date
    schedule: "@daily"
