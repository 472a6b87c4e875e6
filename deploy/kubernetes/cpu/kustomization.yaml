# kubectl apply -k deploy/kubernetes/cpu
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
    newTag: 0.1.0
patches:
  - target: { kind: Deployment, name: opserve }
    # PoCL starts one thread for each core of the limit.
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/resources
        value:
          requests: { cpu: 4, memory: 10Gi }
          limits: { cpu: 4, memory: 10Gi }
