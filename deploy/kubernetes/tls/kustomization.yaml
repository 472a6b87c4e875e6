# kubectl create secret tls opserve-tls --cert=server.crt --key=server.key
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: Deployment, name: opserve }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --tls_cert=/etc/opserve/tls/tls.crt
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --tls_key=/etc/opserve/tls/tls.key
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: { name: tls, mountPath: /etc/opserve/tls, readOnly: true }
      - op: add
        path: /spec/template/spec/volumes/-
        value: { name: tls, secret: { secretName: opserve-tls, defaultMode: 288 } } # 0440
