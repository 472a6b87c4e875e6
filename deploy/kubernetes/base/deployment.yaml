apiVersion: apps/v1
kind: Deployment
metadata:
  name: opserve
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: opserve
  # Longer than clients take to look the name up again, so that they find each new replica before
  # the next old one goes.
  minReadySeconds: 40
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: opserve
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # More than the drain delay and the grace period together.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: opserve
      containers:
        - name: opserve
          image: opserve
          args:
            - --http=[::]:8000
            - --drain_delay_seconds=5
            - --grace_seconds=25
            # The defaults allow far more than a pod's memory. With these, the peak that
            # docs/reliability.md derives fits in 10 GiB, so overload is refused and kills no pod.
            - --rpc_threads=2
            - --max_message_bytes=32MiB
            - --max_message_parts=65536
            - --max_transport_bytes=512MiB
            - --max_queued_bytes=512MiB
            - --max_working_bytes=1GiB
            - --max_stored_bytes=256MiB
            - --max_pooled_bytes=256MiB
            - --max_plan_bytes=16MiB
            - --max_plans=256
            - --max_model_bytes=1GiB
          ports:
            - name: grpc
              containerPort: 50051
            - name: http
              containerPort: 8000
            - name: metrics
              containerPort: 9464
          # Over HTTP, since gRPC probes cannot use TLS. Models are warmed before the first passes.
          startupProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: { path: /livez, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: cache
              mountPath: /var/cache/opserve
      volumes:
        - name: cache
          emptyDir: {}
