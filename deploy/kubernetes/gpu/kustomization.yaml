# kubectl apply -k deploy/kubernetes/gpu
#
# The cluster needs NVIDIA's device plugin. Where NVIDIA's runtime is not the nodes' default, as on
# k3s, also give the pod a runtimeClassName.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
components:
  - ../models
  - ../tls
  - ../tokens
images:
  - name: opserve
    newName: opserve # Where you pushed the image.
    newTag: 0.1.0-nvidia
patches:
  - target: { kind: Deployment, name: opserve }
    # There may be no spare GPU for an extra replica, so an update stops some before it starts any.
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/resources
        value:
          requests: { cpu: 8, memory: 24Gi }
          limits: { memory: 24Gi, nvidia.com/gpu: 1 }
      - op: add
        path: /spec/template/spec/tolerations
        value: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
      - op: replace
        path: /spec/strategy/rollingUpdate
        value: { maxSurge: 0, maxUnavailable: 25% }
  - target: { kind: Deployment, name: opserve }
    # A flag's last value counts. A batch's working memory is the GPU's, and not the pod's.
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --rpc_threads=4 }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --max_transport_bytes=1GiB }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --max_queued_bytes=4GiB }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --max_working_bytes=16GiB }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --max_stored_bytes=1GiB }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --max_pooled_bytes=1GiB }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --max_model_bytes=8GiB }
  - target: { kind: HorizontalPodAutoscaler, name: opserve }
    # A full GPU shows as a queue, and not as busy cores. This metric needs prometheus-adapter.
    # Without one the autoscaler still adds replicas for the cores' sake, but removes none.
    # The target is 70% of the 64 callers with which docs/performance.md measures a replica.
    patch: |
      - op: add
        path: /spec/metrics/-
        value:
          type: Pods
          pods:
            metric: { name: opserve_queued_requests }
            target: { type: AverageValue, averageValue: 45 }
