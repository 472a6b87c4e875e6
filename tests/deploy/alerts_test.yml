# For `promtool test rules`: no alert fires while all is well, and each one does once it is not.
rule_files:
  - ../../deploy/prometheus/alerts.yml

tests:
  - interval: 1m
    input_series:
      - { series: 'opserve_ready{instance="a"}', values: 1x20 0x20 }
      - { series: 'opserve_working_devices{instance="b"}', values: 2x20 1x20 }
      - { series: 'opserve_model_broken{model="m",version="2"}', values: 0x20 1x20 }
      - series: process_cpu_seconds_total{instance="b",job="opserve"}
        values: 0+9x10 0+9x10 0+9x5 0+9x5 0+9x7 # One restart, and later three more.
      - { series: 'opserve_requests_total{instance="a",status="OK"}', values: 0+1000x41 }
      - series: opserve_requests_total{instance="a",status="INVALID_ARGUMENT"}
        values: 0+500x41
      - series: opserve_requests_total{instance="a",status="INTERNAL"}
        values: 0+1x20 100+100x20
      - series: opserve_requests_total{instance="a",status="RESOURCE_EXHAUSTED"}
        values: 0+10x20 400+200x20
      - { series: 'opserve_queue_seconds_bucket{le="1"}', values: 0+1000x20 20500+500x20 }
      - { series: 'opserve_queue_seconds_bucket{le="5"}', values: 0+1000x41 }
      - { series: 'opserve_queue_seconds_bucket{le="+Inf"}', values: 0+1000x41 }
      - series: opserve_tls_certificate_expiry_timestamp_seconds{instance="a"}
        values: 606600x41 # A week and 30 minutes.
    promql_expr_test:
      - expr: ALERTS
        eval_time: 20m
        exp_samples: []
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 40m
        exp_samples: [{ labels: "{}", value: 9 }]
