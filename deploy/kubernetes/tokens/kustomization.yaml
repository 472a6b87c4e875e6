# kubectl create secret generic opserve-tokens --from-file=tokens=tokens
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: Deployment, name: opserve }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --token_file=/etc/opserve/tokens/tokens
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: { name: tokens, mountPath: /etc/opserve/tokens, readOnly: true }
      - op: add
        path: /spec/template/spec/volumes/-
        value: { name: tokens, secret: { secretName: opserve-tokens, defaultMode: 288 } } # 0440
