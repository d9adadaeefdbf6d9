# Add this job to the scrape_configs of your prometheus.yml.
scrape_configs:
  - job_name: rulewatch
    scrape_interval: 10s
    static_configs:
      - targets: ["127.0.0.1:9000"]
    # The exporter serves rulewatch_signals_flow_value{topic="rulewatch_pi1_values_pump"}.
    # These rules make that rulewatch_signal_value{agent="pi1", stream="pump", signal="flow"}.
    metric_relabel_configs:
      - source_labels: [topic]
        regex: rulewatch_(.+?)_values_(.+)
        target_label: agent
        replacement: $1
      - source_labels: [topic]
        regex: rulewatch_(.+?)_values_(.+)
        target_label: stream
        replacement: $2
      - action: labeldrop
        regex: topic
      - source_labels: [__name__]
        regex: rulewatch_signals_(.*)_(value|expected|spread|score)
        target_label: signal
        replacement: $1
      - source_labels: [__name__]
        regex: rulewatch_signals_(.*)_(value|expected|spread|score)
        target_label: __name__
        replacement: rulewatch_signal_$2
