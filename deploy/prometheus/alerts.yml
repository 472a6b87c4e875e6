groups:
  - name: opserve
    rules:
      - alert: OpserveUnavailable
        expr: absent(opserve_ready == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No replica takes requests.

      - alert: OpserveReplicaNotReady
        expr: opserve_ready == 0 or up{job="opserve"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} takes no requests. Its log says whether the device failed."

      # A server with several devices stays ready while one of them works.
      - alert: OpserveDeviceFailed
        expr: opserve_working_devices < max_over_time(opserve_working_devices[7d])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has lost a device. Only a restart tries it again."

      # Clients hide a crash by repeating their calls.
      - alert: OpserveRestarting
        expr: resets(process_cpu_seconds_total{job="opserve"}[30m]) > 2
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. Do its limits fit in its memory?"

      - alert: OpserveFaults
        expr: |
          sum by (instance) (rate(opserve_requests_total{status=~"INTERNAL|UNAVAILABLE"}[5m]))
            > 0.01 * sum by (instance) (rate(opserve_requests_total[5m]))
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} fails over 1% of requests through no fault of theirs."

      - alert: OpserveRefusing
        expr: |
          sum(rate(opserve_requests_total{status="RESOURCE_EXHAUSTED"}[5m]))
            > 0.05 * sum(rate(opserve_requests_total[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of requests meet a limit. Add replicas, or raise the flag that the log names.

      - alert: OpserveQueueing
        expr: histogram_quantile(0.99, sum by (le) (rate(opserve_queue_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Requests wait over a second for the device. Add devices or replicas.

      # An older version may still serve, so callers see nothing.
      - alert: OpserveModelBroken
        expr: max by (model, version) (opserve_model_broken) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} cannot be loaded. `opserve models` says why."

      - alert: OpserveCertificateExpiring
        expr: opserve_tls_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        labels: { severity: warning }
        annotations:
          summary: The certificate of {{ $labels.instance }} expires within a week.
