# A web stack: redis, a migration, then nginx. It needs Debian's redis-server and nginx, and runs
# from any folder, as any user:
#
#     bonsai -f conf/web-stack.yaml
#     curl http://127.0.0.1:8080/
#
# WEB_PORT and REDIS_PORT choose other ports. Its files are in /tmp/bonsai-web-stack.UID.

# Each child depends on those above it. When redis crashes, nginx is stopped, redis starts again,
# the migration is run again and nginx comes back. When nginx crashes, only nginx is restarted.
strategy: rest_for_one

defaults:
  env:
    STATE: ${TMPDIR:-/tmp}/bonsai-web-stack
    REDIS_PORT: ${REDIS_PORT:-6380}
    WEB_PORT: ${WEB_PORT:-8080}

children:
  # An image would come with these files. `ready: exit` holds the others back until this succeeds.
  - name: prepare
    ready: exit
    command: |
      set -e
      folder="$STATE.$(id -u)"
      mkdir -p -m 755 "$folder"
      test -O "$folder" -a ! -L "$folder" || { echo "$folder is someone else's" >&2; exit 1; }
      cd "$folder"
      mkdir -p temp
      cat >nginx.conf <<END
      daemon off;
      pid nginx.pid;
      error_log stderr;
      events {}
      http {
          access_log off;
          client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
          uwsgi_temp_path temp; scgi_temp_path temp;
          server {
              listen 127.0.0.1:$WEB_PORT;
              root .;
              location = / { try_files /index.html =404; }
              location / { return 404; }
          }
      }
      END
      # As root nginx gives its workers to nobody, who does not exist in a small user namespace.
      if [ "$(id -u)" = 0 ] && ! chown nobody temp 2>/dev/null; then
          echo 'user root;' >>nginx.conf
      fi

  - name: redis
    command: redis-server --bind 127.0.0.1 --port "$REDIS_PORT" --dir "$STATE.$(id -u)"
    ready: {tcp: "${REDIS_PORT:-6380}"}

  # Being transient, it runs again whenever the children above it have been restarted.
  - name: migrate
    ready: exit
    restart: transient
    umask: "022"
    command: |
      set -e
      # The port opens a moment before the saved data has been loaded.
      until [ "$(redis-cli -p "$REDIS_PORT" ping)" = PONG ]; do sleep 0.1; done
      redis-cli -e -p "$REDIS_PORT" setnx greeting 'Hello from bonsai' >/dev/null
      redis-cli -e -p "$REDIS_PORT" get greeting >"$STATE.$(id -u)/index.html"
      echo migrated

  - name: web
    command: /usr/sbin/nginx -e stderr -p "$STATE.$(id -u)" -c nginx.conf
    stop_signal: QUIT # lets nginx finish the requests that it has begun
    ready: {tcp: "${WEB_PORT:-8080}"}
    health: {http: "http://127.0.0.1:${WEB_PORT:-8080}/"}
