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

      - alert: OpserveCertificateExpiring
        expr: opserve_tls_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        labels: { severity: warning }
        annotations:
          summary: The certificate of {{ $labels.instance }} expires within a week.
