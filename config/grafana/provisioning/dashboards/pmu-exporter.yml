apiVersion: 1
providers:
  - name: pmu-exporter
    folder: CPU counters
    type: file
    options:
      path: /var/lib/grafana/dashboards
