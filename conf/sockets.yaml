# bonsai holds the port, so a client that comes while gunicorn is down waits, and is not refused.
#
#   bonsai -f conf/sockets.yaml
#   pkill -KILL gunicorn; curl http://localhost:8000/
children:
  - name: web
    command: gunicorn --workers 2 wsgiref.simple_server:demo_app
    listen: ["localhost:8000"]
    ready: notify
