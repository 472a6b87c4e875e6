# Serves the models of the claim "opserve-models", which every node must be able to mount.
# Each replica follows the files there, so a new model needs no new pod.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: Deployment, name: opserve }
    # A broken file must not keep a new replica from serving the other models.
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --models=/models }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --model_control=poll }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --skip_broken_models }
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: { name: models, mountPath: /models, readOnly: true }
      - op: add
        path: /spec/template/spec/volumes/-
        value: { name: models, persistentVolumeClaim: { claimName: opserve-models, readOnly: true } }
