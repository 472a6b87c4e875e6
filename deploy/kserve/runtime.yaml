# kubectl apply -f deploy/kserve/runtime.yaml
#
# An InferenceService with `runtime: opserve` is then served under its own name, whatever its file
# is called.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: opserve
spec:
  annotations:
    prometheus.kserve.io/path: /metrics
    prometheus.kserve.io/port: "9464"
  supportedModelFormats:
    - { name: onnx, version: "1" }
  protocolVersions: [v2, grpc-v2]
  containers:
    - name: kserve-container
      image: opserve:0.1.0 # Where you pushed the image.
      # KServe expects REST on 8080. For gRPC, give the InferenceService the port 50051 as h2c.
      args:
        - --http=[::]:8080
        - --models=/mnt/models
        - --model_name={{.Name}}
        - --drain_delay_seconds=5
        - --grace_seconds=20
      resources:
        requests: { cpu: "4", memory: 8Gi }
        limits: { cpu: "4", memory: 8Gi }
      readinessProbe:
        httpGet: { path: /v2/health/ready, port: 8080 }
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
