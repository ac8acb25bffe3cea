# For `promtool test rules`. Each case has a series that must fire, and one beside it that must not.
rule_files: [../../packaging/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'blkcast_drive_health{drive="dying", health="failing"}', values: 0x5 1x30 0x200}
      - {series: 'blkcast_drive_health{drive="well", health="failing"}', values: 0x240}
      - {series: 'blkcast_drive_health{drive="worn", health="warning"}', values: 1x240}
      - {series: 'blkcast_drive_health{drive="briefly hot", health="warning"}', values: 0x20 1x30 0x190}
      - {series: 'blkcast_disk_lasting_slow{disk="sick"}', values: 0x39 1x20 0x180}
      - {series: 'blkcast_disk_lasting_slow{disk="hiccup"}', values: 0x49 1 0x190}
      - {series: 'up{job="blkcast", instance="gone"}', values: 1x10 0x60 1x170}
      - {series: 'up{job="other", instance="not ours"}', values: 0x240}
      - {series: 'blkcast_disk_lost_events_total{disk="flooded"}', values: 0+500x70 35000x170}
      - {series: 'blkcast_disk_lost_events_total{disk="once"}', values: 0x45 900x195}
      - {series: 'blkcast_disk_verdict_age_seconds{disk="stuck"}', values: 0+60x70 0x170}
      - {series: 'blkcast_disk_verdict_age_seconds{disk="idle"}', values: 0.25+0x240}
      - {series: 'blkcast_drive_poll_failed{drive="dying"}', values: 0x35 1x205}
      - {series: 'blkcast_drive_poll_failed{drive="well"}', values: 0x170 1x30 0x40}
      - {series: 'blkcast_smart_blind{instance="no smartctl"}', values: 1x240}
      - {series: 'blkcast_disk_latency_seconds_count{disk="late", op="read"}', values: 0+6000x240}
      - {series: 'blkcast_disk_latency_seconds_bucket{disk="late", op="read", le="0.01"}', values: 0+4000x59 240000+6000x180}
      - {series: 'blkcast_disk_latency_seconds_count{disk="prompt", op="read"}', values: 0+6000x240}
      - {series: 'blkcast_disk_latency_seconds_bucket{disk="prompt", op="read", le="0.01"}', values: 0+5900x240}
      - {series: 'blkcast_disk_latency_seconds_count{disk="dozing", op="read"}', values: 0+2x240}
      - {series: 'blkcast_disk_latency_seconds_bucket{disk="dozing", op="read", le="0.01"}', values: 0x240}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 50m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastDriveFailing", severity="page", drive="dying", health="failing"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastDiskLastinglySlow", severity="page", disk="sick"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastDriveWarning", severity="ticket", drive="worn", health="warning"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastAgentDown", severity="ticket", job="blkcast", instance="gone"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastDiskUnwatched", severity="ticket", disk="flooded"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastDiskUnwatched", severity="ticket", disk="stuck"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastLatencyBudgetBurning", severity="ticket", disk="late", op="read"}'}
      - expr: ALERTS{alertstate="firing"}
        eval_time: 200m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastDriveWarning", severity="ticket", drive="worn", health="warning"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastSmartBlind", severity="ticket", instance="no smartctl"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastDriveSilent", severity="ticket", drive="dying"}'}
