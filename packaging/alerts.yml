# Prometheus rules for blkcast. They expect its scrape job to be named "blkcast".
groups:
  - name: blkcast-pages
    rules:
      # It outlasts a poll or two that get no answer, which a failing drive is apt to cause.
      - alert: BlkcastDriveFailing
        expr: max_over_time(blkcast_drive_health{health="failing"}[90m]) == 1
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.drive }} on {{ $labels.instance }} says that it is failing"
          action: Drain and replace it. `blkcast status` gives its reason.

      - alert: BlkcastDiskLastinglySlow
        expr: blkcast_disk_lasting_slow == 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.disk }} on {{ $labels.instance }} is far slower than it should be at its load"
          action: Move reads off it, and look at it with `blkcast top`.

  - name: blkcast-tickets
    rules:
      - alert: BlkcastDriveWarning
        expr: blkcast_drive_health{health="warning"} == 1
        for: 45m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.drive }} on {{ $labels.instance }} needs a look"
          action: See why with `blkcast status`. Most drives that a model warns of do not fail within a month.

      - alert: BlkcastAgentDown
        expr: up{job="blkcast"} == 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "The agent on {{ $labels.instance }} does not answer"
          action: See `journalctl -u blkcast` and `blkcast doctor`.

      - alert: BlkcastDiskUnwatched
        expr: rate(blkcast_disk_lost_events_total[5m]) > 0 or blkcast_disk_verdict_age_seconds > 5
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The agent on {{ $labels.instance }} is not keeping up with {{ $labels.disk }}"
          action: Give it more CPU, --tracers or --ring-size.

      - alert: BlkcastDriveSilent
        expr: blkcast_drive_poll_failed == 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.drive }} on {{ $labels.instance }} does not answer smartctl"
          action: See why with `blkcast status`. A drive that has stopped answering may be dead.

      - alert: BlkcastSmartBlind
        expr: blkcast_smart_blind == 1
        for: 2h
        labels: {severity: ticket}
        annotations:
          summary: "The agent on {{ $labels.instance }} cannot follow its drives' health"
          action: See why with `blkcast status` and `blkcast doctor`.

  # The objective: 99% of a disk's reads take at most 10 ms, which suits SSDs. For another, change
  # both `le`s to another bucket, or 0.01 in the alert to another budget.
  - name: blkcast-latency-objective
    rules:
      - record: disk:blkcast_late_reads:ratio_rate5m
        expr: >
          1 - sum without (le) (rate(blkcast_disk_latency_seconds_bucket{op="read", le="0.01"}[5m]))
          / rate(blkcast_disk_latency_seconds_count{op="read"}[5m])

      - record: disk:blkcast_late_reads:ratio_rate1h
        expr: >
          1 - sum without (le) (rate(blkcast_disk_latency_seconds_bucket{op="read", le="0.01"}[1h]))
          / rate(blkcast_disk_latency_seconds_count{op="read"}[1h])

      # At 14.4 times its rate, an hour spends 2% of a month's budget. A disk that is all but idle is let off.
      - alert: BlkcastLatencyBudgetBurning
        expr: >
          disk:blkcast_late_reads:ratio_rate1h > 14.4 * 0.01
          and disk:blkcast_late_reads:ratio_rate5m > 14.4 * 0.01
          and rate(blkcast_disk_latency_seconds_count{op="read"}[1h]) > 1
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.disk }} on {{ $labels.instance }} is missing its objective for reads"
          action: See who is loading it with `blkcast top`.
