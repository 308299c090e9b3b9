# Scrape /metrics as the job "tocsin". Send these alerts by a way that does not pass through Tocsin.
groups:
  - name: tocsin
    rules:
      - alert: TocsinDown
        expr: absent(up{job="tocsin"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Tocsin or its database does not answer"}
      - alert: TocsinProblem
        expr: max by (problem) (tocsin_problem{problem!="no_broker"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Tocsin reports {{ $labels.problem }}; see its System page"}
      - alert: TocsinBrokerDown
        expr: min(tocsin_broker_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Tocsin cannot reach Redis, so alerts take a few seconds longer"}
      - alert: TocsinMessagesFailed
        expr: max(increase(tocsin_messages_failed_total[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "A message was refused or given up; see the execution log"}
      - alert: TocsinMessagesLate
        expr: max(tocsin_oldest_due_message_seconds) > 900
        labels: {severity: warning}
        annotations: {summary: "A message has been due for over 15 minutes"}
      - alert: TocsinReportsPileUp
        expr: max(min_over_time(tocsin_unjudged_reports[10m])) > 10000
        labels: {severity: warning}
        annotations: {summary: "Reports arrive faster than they are judged"}
      - alert: TocsinChannelFailing
        expr: max by (channel) (tocsin_channel_failing_seconds) > 900
        labels: {severity: warning}
        annotations: {summary: "The channel {{ $labels.channel }} is not delivering"}
