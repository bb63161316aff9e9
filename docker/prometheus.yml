# For compose.yaml.
global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files:
  - pmu-exporter/recording.rules.yml
  - pmu-exporter/alerts.rules.yml

scrape_configs:
  - job_name: pmu-exporter
    static_configs:
      - targets: ["pmu-exporter:10768"]
