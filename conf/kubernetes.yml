# A Deployment with probes, a drain delay and a read-only root. The image is that of
# compose/Containerfile, with its tree replaced by the one below. The pod meets the `restricted`
# Pod Security Standard.
#
#     kubectl apply -f conf/kubernetes.yml
#
# NOT RUN on a cluster. The tests run the tree, the three probes and the drain in namespaces, as
# this user and on a read-only root.

apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  bonsai.yaml: |
    # A pod gets TERM while requests are still being sent to it. For this long bonsai keeps every
    # worker serving, and fails the readiness probe.
    shutdown_delay: 5s
    grace_period: 30s # the same as terminationGracePeriodSeconds
    defaults:
      log: json
    children:
      - name: cache
        command: [redis-server, --bind, 127.0.0.1, --save, "", --dir, /run]
        ready: {tcp: 6379}
      - name: web
        command: [/usr/sbin/nginx, -e, stderr, -c, /srv/nginx.cfg]
        stop_signal: QUIT
        ready: {http: "http://127.0.0.1:8080/"}
        health: {http: "http://127.0.0.1:8080/"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  # Beyond one machine, scaling is the orchestrator's job: raise this, not the tree's `replicas`.
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      containers:
        - name: web
          image: bonsai-web
          imagePullPolicy: IfNotPresent
          command: [bonsai, -f, /mnt/bonsai.yaml]
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            exec: {command: [bonsaictl, health]}
            periodSeconds: 1
            failureThreshold: 120
          # Fails while any worker is down or unhealthy, and during the drain.
          readinessProbe:
            exec: {command: [bonsaictl, health]}
            periodSeconds: 2
            failureThreshold: 1
          # Asks only whether bonsai answers. It restarts workers itself, and exits if it gives up.
          livenessProbe:
            exec: {command: [bonsaictl, health, --live]}
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tree, mountPath: /mnt, readOnly: true}
            - {name: run, mountPath: /run} # for nginx: bonsai needs no writable path
      volumes:
        - {name: tree, configMap: {name: web}}
        - {name: run, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: http}
