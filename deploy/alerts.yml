# Prometheus alert rules, for a scrape job named "surehook". docs/operating/monitoring.md explains the series.
# Each `runbook` is a path in Surehook's repository.
# Every node reports the same figures about the database, hence each `max` over them.

groups:
  - name: surehook
    rules:
      - alert: SurehookDown
        expr: absent(up{job="surehook"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No node answers a scrape. Check the nodes, and the scrape's token.
          runbook: docs/operating/runbook.md#surehookdown

      - alert: SurehookNodeDown
        expr: up{job="surehook"} == 0 and on (job) up{job="surehook"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is down. The other nodes have its lanes."
          runbook: docs/operating/runbook.md#surehooknodedown

      - alert: SurehookDatabaseUnreachable
        expr: surehook_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot read its database. Its log says why."
          runbook: docs/operating/runbook.md#surehookdatabaseunreachable

      - alert: SurehookPublishersTurnedAway
        expr: sum by (job, cause) (rate(surehook_messages_deferred_total[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Publishers get 503 ({{ $labels.cause }}). Check the database's disk and load."
          runbook: docs/operating/runbook.md#surehookpublishersturnedaway

      - alert: SurehookWorkStuck
        expr: max by (job, kind) (surehook_stuck) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Background work ({{ $labels.kind }}) has been due for minutes. Run `surehook doctor`."
          runbook: docs/operating/runbook.md#surehookworkstuck

      - alert: SurehookMostAttemptsFail
        # The floor keeps one broken receiver on a quiet night from waking anyone.
        expr: |
          sum by (job) (rate(surehook_attempts_total{outcome!="success"}[5m])) > 1
          and sum by (job) (rate(surehook_attempts_total{outcome!="success"}[5m]))
            > sum by (job) (rate(surehook_attempts_total{outcome="success"}[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Most attempts fail. Run `surehook tail --failed`, and check DNS and the firewall.
          runbook: docs/operating/runbook.md#surehookmostattemptsfail

      - alert: SurehookDeliveriesFailed
        expr: sum by (job) (increase(surehook_deliveries_total{status="fail"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Deliveries have failed for good. Run `surehook message list --status fail`.
          runbook: docs/operating/runbook.md#surehookdeliveriesfailed

      - alert: SurehookBacklogOld
        # Deliveries are given up after 72 hours, unless their endpoint says otherwise.
        # Raise this if you publish with a distant deliverAt.
        expr: max by (job) (surehook_backlog_oldest_age_seconds) > 24 * 3600
        labels: { severity: warning }
        annotations:
          summary: A delivery has been pending for over a day. The console's overview says whose.
          runbook: docs/operating/runbook.md#surehookbacklogold

      - alert: SurehookKeysBlocked
        expr: max by (job) (surehook_blocked_keys) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Ordered events wait behind one that failed for good. Resend or skip it.
          runbook: docs/operating/runbook.md#surehookkeysblocked

      - alert: SurehookCommitsSlow
        expr: |
          histogram_quantile(0.99,
            sum by (job, le) (rate(surehook_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Commits take over 250 ms, and publishers wait for them. Check the database.
          runbook: docs/operating/runbook.md#surehookcommitsslow

      - alert: SurehookClockWrong
        # Receivers refuse a signature whose time is five minutes off.
        expr: abs(surehook_clock_skew_seconds) > 30
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The clock of {{ $labels.instance }} differs from its database's."
          runbook: docs/operating/runbook.md#surehookclockwrong

      - alert: SurehookInboundRefused
        # Anyone can guess at URLs. The other reasons take a source's own.
        expr: sum by (job, reason) (rate(surehook_inbound_refused_total{reason!="unknown_url"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Inbound webhooks are refused ({{ $labels.reason }}). Run `surehook source refusals`."
          runbook: docs/operating/runbook.md#surehookinboundrefused

      - alert: SurehookMailboxUnreachable
        expr: max by (job, mailbox) (surehook_mailbox_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No node can use mailbox {{ $labels.mailbox }}. Its page in the console says why."
          runbook: docs/operating/runbook.md#surehookmailboxunreachable

      - alert: SurehookMailboxLagging
        expr: max by (job, mailbox, box) (surehook_mailbox_lag_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.box }} of {{ $labels.mailbox }} is over five minutes behind."
          runbook: docs/operating/runbook.md#surehookmailboxlagging

      - alert: SurehookMailboxRowsParked
        expr: max by (job, mailbox, box) (surehook_mailbox_parked_rows) > 0
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.box }} of {{ $labels.mailbox }} has parked rows. Retry or skip them."
          runbook: docs/operating/runbook.md#surehookmailboxrowsparked

      - alert: SurehookNeedsAttention
        # The kinds that are left out have their own alerts above.
        expr: |
          max by (job, kind) (surehook_attention_items{severity!="info",
            kind!~"work_stuck|keys_blocked|mailbox_unusable|mailbox_lagging|rows_parked"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Something has needed attention for 15 minutes ({{ $labels.kind }}). Run `surehook doctor`."
          runbook: docs/operating/runbook.md#surehookneedsattention
