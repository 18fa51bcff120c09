# Dynamic children, as with OTP's DynamicSupervisor: one process for each tenant, added and removed
# while the tree runs.
#
#     bonsai -f conf/dynamic-children.yaml
#     bonsaictl add tenants acme -- sh -c 'echo "serving $BONSAI_NAME on $PLAN"; exec sleep 1000'
#     bonsaictl count tenants
#     bonsaictl remove acme

children:
  - name: tenants
    # It starts empty. What is added survives a reload, but not a stop of this supervisor.
    dynamic: true
    max_children: 100
    # Every child that is added gets these.
    defaults:
      env: {PLAN: basic}
      stop_timeout: 5s
      limits: {nofile: 1024}
