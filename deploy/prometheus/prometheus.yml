global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: opserve
    dns_sd_configs:
      - names: [opserve]
        type: A
        port: 9464
        refresh_interval: 5s

  - job_name: haproxy
    params:
      no-maint: [empty] # Leaves out the slots that hold no replica.
    static_configs:
      - targets: [haproxy:8405]
