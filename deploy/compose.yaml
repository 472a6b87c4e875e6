# Replicas on PoCL behind HAProxy, with Prometheus and Grafana.
#
#   MODELS=/srv/models docker compose -f deploy/compose.yaml up --build --scale opserve=3
#
# Nothing here checks credentials, so every port is published to this host alone.
name: opserve

services:
  opserve:
    build: ..
    image: opserve
    command:
      - --http=[::]:8000
      - --models=/models
      - --model_control=poll
      - --skip_broken_models
      # The delay outlasts the proxy's health checks, so that it stops sending before we refuse.
      - --drain_delay_seconds=4
      - --grace_seconds=25
    stop_grace_period: 35s
    deploy:
      replicas: 3
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    volumes:
      - ${MODELS:-./models}:/models:ro
      - programs:/var/cache/opserve
    restart: unless-stopped

  haproxy:
    image: haproxy:2.8
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8000:8000
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    depends_on: [opserve]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - metrics:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.1.0
    ports:
      - 127.0.0.1:3000:3000
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/opserve.json
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
    volumes:
      - ./grafana/dashboard.json:/etc/grafana/dashboards/opserve.json:ro
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/opserve.yaml:ro
    restart: unless-stopped

volumes:
  metrics:
  programs:
