# A cache that says when it is ready, then a web server that is replaced if it stops answering.
#
#   bonsai -f conf/health.yaml
#   pkill -STOP -f http.server     # a few seconds later there is a new one
children:
  - name: redis
    command: [redis-server, --supervised, systemd, --bind, 127.0.0.1, --save, ""]
    ready: notify
    health: {command: redis-cli ping}
  - name: web
    command: python3 -m http.server --bind 127.0.0.1 8080
    ready: {tcp: 8080}
    health: {http: "http://localhost:8080/", interval: 1s, timeout: 1s, failures: 2}
