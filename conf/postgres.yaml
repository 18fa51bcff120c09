# PostgreSQL beside an app, for an image with Debian's postgresql. Start it as root:
#
#     bonsai -f conf/postgres.yaml
#
# PGDATA is the database's folder, which belongs on a volume. PG_BIN holds the server's programs.

# When the database crashes, the app is restarted after it. The app stops first.
strategy: rest_for_one

defaults:
  env:
    PATH: ${PG_BIN:-/usr/lib/postgresql/15/bin}:/usr/bin:/bin
    PGDATA: ${PGDATA:-/var/lib/postgresql/data}
  directory: /

children:
  - name: folders
    command: |
      install -d -o postgres -g postgres -m 700 "$PGDATA" &&
      install -d -o postgres -g postgres /run/postgresql
    ready: exit

  - name: initdb
    command: test -e "$PGDATA/PG_VERSION" || initdb --auth=peer --encoding=UTF8 --no-locale
    user: postgres
    ready: exit

  - name: postgres
    command: [postgres, -c, listen_addresses=]
    user: postgres
    # On TERM, PostgreSQL waits for every client to leave, so one idle session gets it killed and
    # costs a recovery at the next start. On INT it ends the sessions, saves and exits.
    stop_signal: INT
    stop_timeout: 1m # give the runtime more than this: docker stop -t 70
    ready: {command: [pg_isready, -q]}
    start_timeout: unlimited # a recovery takes as long as it takes
    health: {command: [pg_isready, -q], timeout: 5s}

  - name: migrate
    command: [psql, -qc, "create table if not exists starts (at timestamptz default now())"]
    user: postgres
    ready: exit

  # Stands for your app: it writes a row, and keeps its connection open.
  - name: app
    command: [psql, -qtA, -c, "insert into starts default values",
              -c, "select 'start number ' || count(*) from starts",
              -c, "select pg_sleep('infinity'::float)"]
    user: postgres
