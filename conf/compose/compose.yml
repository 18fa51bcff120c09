# One container whose health is that of its whole tree:
#
#     docker build -f conf/Containerfile -t bonsai .
#     docker compose -f conf/compose/compose.yml up --wait
#     curl http://127.0.0.1:8080/
#
# NOT RUN under a Docker engine. The tests have Compose validate this file, and run the tree and the
# health check in namespaces, as the image's user and on a read-only root.

services:
  web:
    build: {context: ., dockerfile: Containerfile}
    image: bonsai-web
    ports: ["127.0.0.1:8080:8080"]
    read_only: true
    tmpfs: ["/run:mode=1777"]
    cap_drop: [ALL]
    healthcheck:
      # Passes once every worker is ready, and for as long as all are up and pass their probes.
      test: [CMD, bonsaictl, health]
      interval: 5s
      timeout: 2s
      start_period: 30s
    # bonsai reckons with 10s plus the longest stop_timeout, and Docker allows only 10s by itself.
    stop_grace_period: 20s
    # bonsai restarts workers. When it gives up, it exits with the status of the one that failed.
    restart: on-failure
