# Three workers that each hold only what they need. Run it as root.
children:
  # Binds port 80 as nobody. It keeps one capability, and makes no dangerous system call.
  - name: web
    command: /usr/bin/python3 -m http.server 80 --bind 127.0.0.1 --directory /usr/share/doc
    user: nobody
    capabilities: [net_bind_service]
    seccomp: default
    limits: {nofile: 1024, core: 0}
    ready: {tcp: 80}

  # A uid that needs no passwd entry. It yields the CPU, is the first to go when memory is short,
  # and cannot open a socket.
  - name: cruncher
    command: sleep infinity
    user: 20001
    nice: 10
    oom_score_adj: 500
    seccomp: {deny: [socket]}

  # Still uid 0, so it owns root's files, but with none of root's powers.
  - name: janitor
    command: sleep infinity
    capabilities: []
