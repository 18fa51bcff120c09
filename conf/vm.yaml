# A whole machine: `make vm` boots this in QEMU, with bonsai as the kernel's init.
# Ctrl-C, Ctrl-Alt-Del or the power button stops the tree in order and powers off.
machine:
  hostname: bonsai
  modules: [virtio_pci, virtio_net]
  mounts:
    - {target: /srv, type: tmpfs, options: "size=16m,mode=755"}
  sysctl:
    net.core.somaxconn: 1024
  network:
    eth0: {address: 10.0.2.15/24, gateway: 10.0.2.2, dns: 10.0.2.3}

children:
  - name: publish
    command: echo "Hello from $(hostname), on Linux $(uname -r)" >/srv/index.html
    ready: exit

  - name: web
    command: httpd -f -p 80 -h /srv
    user: 1000
    capabilities: [net_bind_service]
    seccomp: default
    resources: {memory: 32M, pids: 16}
    ready: {tcp: 80}

  - name: visitor
    command: while wget -qO- http://10.0.2.15/; do sleep 5; done
