# Unit tests of the alert rules, for `promtool test rules`. A sample comes each minute.

rule_files: [../../../../../deploy/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy cluster with everyday trouble raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="surehook", instance="a"}', values: 1x30 }
      - { series: 'up{job="surehook", instance="b"}', values: 1x10 0 0 1x18 }
      - { series: 'surehook_database_up{job="surehook"}', values: 1x10 0 1x19 }
      - { series: 'surehook_messages_deferred_total{job="surehook"}', values: 0x10 50x20 }
      - { series: 'surehook_stuck{job="surehook"}', values: 0x10 1 1 0x18 }
      - { series: 'surehook_attempts_total{job="surehook", outcome="success"}', values: 0+6000x30 }
      - { series: 'surehook_attempts_total{job="surehook", outcome="timeout"}', values: 0+600x30 }
      - { series: 'surehook_deliveries_total{job="surehook", status="success"}', values: 0+6000x30 }
      - { series: 'surehook_deliveries_total{job="surehook", status="fail"}', values: 7x30 }
      - { series: 'surehook_backlog_oldest_age_seconds{job="surehook"}', values: 7200+60x30 }
      - { series: 'surehook_blocked_keys{job="surehook"}', values: 1x10 0x20 }
      - { series: 'surehook_commit_duration_seconds_bucket{job="surehook", le="0.01"}', values: 0+999x30 }
      - { series: 'surehook_commit_duration_seconds_bucket{job="surehook", le="+Inf"}', values: 0+1000x30 }
      - { series: 'surehook_clock_skew_seconds{job="surehook"}', values: 2x30 }
      - { series: 'surehook_inbound_refused_total{job="surehook", reason="unknown_url"}', values: 0+9x30 }
      - { series: 'surehook_mailbox_up{job="surehook", instance="a"}', values: 1x30 }
      - { series: 'surehook_mailbox_up{job="surehook", instance="b"}', values: 0x30 }
      - { series: 'surehook_mailbox_lag_seconds{job="surehook"}', values: 3x30 }
      - { series: 'surehook_mailbox_parked_rows{job="surehook"}', values: 0x30 }
      - { series: 'surehook_attention_items{job="surehook", kind="endpoint_paused", severity="info"}', values: 4x30 }
      - { series: 'surehook_attention_items{job="surehook", kind="gaps", severity="warning"}', values: 1x10 0x20 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: [] }

  - name: an outage of every node is one alert
    interval: 1m
    input_series:
      - { series: 'up{job="surehook", instance="a"}', values: 1 0x9 }
      - { series: 'up{job="surehook", instance="b"}', values: 1 0x9 }
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="SurehookDown"}', value: 1 }]

  - name: each lasting fault raises its alert once, however many nodes report it
    interval: 1m
    input_series:
      - { series: 'up{job="surehook", instance="a"}', values: 1x30 }
      - { series: 'up{job="surehook", instance="b"}', values: 1x30 }
      - { series: 'up{job="surehook", instance="c"}', values: 0x30 }
      - { series: 'surehook_database_up{job="surehook"}', values: 0x30 }
      - { series: 'surehook_messages_deferred_total{job="surehook"}', values: 0+1x30 }
      - { series: 'surehook_stuck{job="surehook", instance="a"}', values: 1x30 }
      - { series: 'surehook_stuck{job="surehook", instance="b"}', values: 1x30 }
      - { series: 'surehook_attempts_total{job="surehook", outcome="success"}', values: 0x30 }
      - { series: 'surehook_attempts_total{job="surehook", outcome="dns"}', values: 0+600x30 }
      - { series: 'surehook_deliveries_total{job="surehook", status="fail"}', values: 0x25 1x5 }
      - { series: 'surehook_backlog_oldest_age_seconds{job="surehook", instance="a"}', values: 86000+60x30 }
      - { series: 'surehook_backlog_oldest_age_seconds{job="surehook", instance="b"}', values: 86000+60x30 }
      - { series: 'surehook_blocked_keys{job="surehook"}', values: 1x30 }
      - { series: 'surehook_commit_duration_seconds_bucket{job="surehook", le="0.25"}', values: 0+90x30 }
      - { series: 'surehook_commit_duration_seconds_bucket{job="surehook", le="1"}', values: 0+100x30 }
      - { series: 'surehook_commit_duration_seconds_bucket{job="surehook", le="+Inf"}', values: 0+100x30 }
      - { series: 'surehook_clock_skew_seconds{job="surehook"}', values: -600x30 }
      - { series: 'surehook_inbound_refused_total{job="surehook", reason="bad_signature"}', values: 0+1x30 }
      - { series: 'surehook_mailbox_up{job="surehook"}', values: 0x30 }
      - { series: 'surehook_mailbox_lag_seconds{job="surehook"}', values: 0+60x30 }
      - { series: 'surehook_mailbox_parked_rows{job="surehook", instance="a"}', values: 2x30 }
      - { series: 'surehook_mailbox_parked_rows{job="surehook", instance="b"}', values: 2x30 }
      - { series: 'surehook_attention_items{job="surehook", instance="a", kind="gaps", severity="warning"}', values: 1x30 }
      - { series: 'surehook_attention_items{job="surehook", instance="b", kind="gaps", severity="warning"}', values: 1x30 }
      - { series: 'surehook_attention_items{job="surehook", kind="rows_parked", severity="warning"}', values: 1x30 }
      - { series: 'surehook_attention_items{job="surehook", kind="work_stuck", severity="problem"}', values: 1x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="SurehookNodeDown"}', value: 1 }
          - { labels: '{alertname="SurehookDatabaseUnreachable"}', value: 1 }
          - { labels: '{alertname="SurehookPublishersTurnedAway"}', value: 1 }
          - { labels: '{alertname="SurehookWorkStuck"}', value: 1 }
          - { labels: '{alertname="SurehookMostAttemptsFail"}', value: 1 }
          - { labels: '{alertname="SurehookDeliveriesFailed"}', value: 1 }
          - { labels: '{alertname="SurehookBacklogOld"}', value: 1 }
          - { labels: '{alertname="SurehookKeysBlocked"}', value: 1 }
          - { labels: '{alertname="SurehookCommitsSlow"}', value: 1 }
          - { labels: '{alertname="SurehookClockWrong"}', value: 1 }
          - { labels: '{alertname="SurehookInboundRefused"}', value: 1 }
          - { labels: '{alertname="SurehookMailboxUnreachable"}', value: 1 }
          - { labels: '{alertname="SurehookMailboxLagging"}', value: 1 }
          - { labels: '{alertname="SurehookMailboxRowsParked"}', value: 1 }
          - { labels: '{alertname="SurehookNeedsAttention"}', value: 1 }

  - name: failures that nobody recovers go on raising an alert, until they are recovered
    interval: 1m
    input_series:
      - { series: 'up{job="surehook"}', values: 1x90 }
      - { series: 'surehook_deliveries_total{job="surehook", status="fail"}', values: 0 50x90 }
      - { series: 'surehook_attention_items{job="surehook", kind="deliveries_failed", severity="warning"}', values: 0 1x70 0x20 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 60m
        exp_samples:
          - labels: 'ALERTS{alertname="SurehookNeedsAttention", alertstate="firing", job="surehook", kind="deliveries_failed", severity="warning"}'
            value: 1
      - { expr: *firing, eval_time: 80m, exp_samples: [] }
