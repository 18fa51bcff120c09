# The tree in the image. It runs as any user, and writes only to /run.

children:
  - name: cache
    command: [redis-server, --bind, 127.0.0.1, --save, "", --dir, /run]
    ready: {tcp: 6379}

  - name: web
    command: [/usr/sbin/nginx, -e, stderr, -c, /srv/nginx.cfg]
    stop_signal: QUIT # lets nginx finish the requests that it has begun
    stop_timeout: 10s
    ready: {http: "http://127.0.0.1:8080/"}
    health: {http: "http://127.0.0.1:8080/"}
