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
      - {series: 'blkcast_steering_blocked{instance="no keyring"}', values: 0x100 1x140}
      - {series: 'blkcast_steering_blocked{instance="election"}', values: 0x190 1x15 0x35}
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
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastSteeringBlocked", severity="ticket", instance="no keyring"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastDriveSilent", severity="ticket", drive="dying"}'}

  # What each alert says. The sick disk is unmounted on the way, and its name needs quoting in a query.
  - interval: 1m
    input_series:
      - {series: 'blkcast_disk_info{instance="h", disk="a\"} or up{", name="sda", mounts="/a, /b"}', values: 1x9 stale}
      - {series: 'blkcast_disk_info{instance="h", disk="a\"} or up{", name="sda"}', values: _x10 1x50}
      - {series: 'blkcast_disk_info{instance="other", disk="b", name="sdx"}', values: 1x60}
      - {series: 'blkcast_disk_info{instance="h", disk="b", name="sdb", mounts="/srv"}', values: 1x60}
      - {series: 'blkcast_disk_lasting_slow{instance="h", disk="a\"} or up{"}', values: 1x20 0x40}
      - {series: 'blkcast_disk_slowness_ratio{instance="h", disk="a\"} or up{"}', values: 12.34+0x60}
      - {series: 'blkcast_disk_judged_latency_seconds{instance="h", disk="a\"} or up{"}', values: 0.000987+0x8 stale}
      - {series: 'blkcast_disk_usual_latency_seconds{instance="h", disk="a\"} or up{"}', values: 0.00008+0x8 stale}
      - {series: 'blkcast_disk_unresponsive_seconds{instance="h", disk="a\"} or up{"}', values: 0x20}
      - {series: 'blkcast_disk_unresponsive_seconds{instance="h", disk="b"}', values: 0x25 60+60x20}
      - {series: 'blkcast_disk_lasting_slow{instance="h", disk="b"}', values: 0x25 1x20}
      - {series: 'blkcast_disk_lasting_slow{instance="h", disk="brief reset"}', values: 0x9 1 0x10}
      - {series: 'blkcast_disk_unresponsive_seconds{instance="h", disk="brief reset"}', values: 0x9 30 0x10}
      - {series: 'blkcast_disk_condition{instance="h", disk="b", condition="unproven"}', values: 1x60}
      - {series: 'blkcast_disk_condition{instance="h", disk="capped", condition="at_limit"}', values: 1x60}
      - {series: 'blkcast_disk_slower_than_peers{instance="h", disk="b"}', values: 1x60}
      - {series: 'blkcast_disk_slower_than_peers{instance="h", disk="well"}', values: 0x60}
      - {series: 'blkcast_disk_peer_ratio{instance="h", disk="b"}', values: 1.62+0x60}
      - {series: 'blkcast_disk_io_errors_total{instance="h", disk="b"}', values: 0x40 7x20}
      - {series: 'blkcast_disk_io_errors_total{instance="h", disk="long ago"}', values: 0 9x60}
      - {series: 'blkcast_disk_vanished{instance="h", disk="c", name="nvme2n1", mounts="/c", why="mounted"}', values: 1x60}
      - {series: 'blkcast_drive_health{instance="h", drive="ST4 Z1", health="failing"}', values: 1x60}
      - {series: 'blkcast_drive_info{instance="h", drive="ST4 Z1", device="/dev/sdd"}', values: 1x60}
    alert_rule_test:
      - alertname: BlkcastDiskLastinglySlow
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: page, instance: h, disk: 'a"} or up{'}
            exp_annotations:
              summary: 'sda (/a, /b) on h is 12.3 times slower than it should be at its load: its I/O takes 987us, and usually takes 80us'
              action: Move reads off it, and look at `blkcast top` and the kernel's log.
      - alertname: BlkcastDiskLastinglySlow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: page, instance: h, disk: 'a"} or up{'}
            exp_annotations:
              summary: 'sda (not mounted) on h is 12.3 times slower than it should be at its load'
              action: Move reads off it, and look at `blkcast top` and the kernel's log.
      - alertname: BlkcastDiskLastinglySlow
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: page, instance: h, disk: b}
            exp_annotations:
              summary: 'sdb (/srv) on h has not answered for 10m 0s'
              action: Move reads off it, and look at `blkcast top` and the kernel's log.
      - alertname: BlkcastDiskVanished
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: page, instance: h, disk: c, name: nvme2n1, mounts: /c, why: mounted}
            exp_annotations:
              summary: 'nvme2n1 (/c) on h has vanished while in use'
              action: See the kernel's log, and what rested on the disk.
      - alertname: BlkcastDiskErrors
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: h, disk: b}
            exp_annotations:
              summary: 'sdb (/srv) on h failed about 7 of its I/Os in the last half hour'
              action: See the kernel's log, and the drive's health in `blkcast status`.
      - alertname: BlkcastDiskUnproven
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: h, disk: b, condition: unproven}
            exp_annotations:
              summary: 'sdb (/srv) on h was sick, and has had too little I/O since to show that it is well'
              action: Replace it, or give it some I/O of the kind that was slow.
      - alertname: BlkcastDiskSlowerThanPeers
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: h, disk: b}
            exp_annotations:
              summary: 'sdb (/srv) on h has for hours been 1.6 times slower than the disks like it'
              action: Compare its firmware, link speed and temperature with theirs, or replace it.
      - alertname: BlkcastDriveFailing
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: page, instance: h, drive: ST4 Z1, health: failing}
            exp_annotations:
              summary: '/dev/sdd, ST4 Z1 on h says that it is failing'
              action: Drain and replace it, and then run `blkcast smart mark SERIAL failed`. `blkcast status` gives its reason.

  # A failing drive leaves the scan at 30m, the agent is down from 100m to 110m, and the drive is marked at 200m.
  - interval: 1m
    input_series:
      - {series: 'blkcast_drive_health{drive="dead", health="failing"}', values: 1x99 stale _x9 1x89 stale}
      - {series: 'blkcast_drive_missing{drive="dead"}', values: 0x29 1x69 stale _x9 1x89 stale}
      - {series: 'blkcast_drive_missing{drive="reseated"}', values: 0x74 1x30 0x200}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 105m
        exp_samples: &dead
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastDriveFailing", severity="page", drive="dead", health="failing"}'}
          - {value: 1, labels: 'ALERTS{alertstate="firing", alertname="BlkcastDriveMissing", severity="ticket", drive="dead"}'}
      - expr: ALERTS{alertstate="firing"}
        eval_time: 195m
        exp_samples: *dead
      - expr: ALERTS
        eval_time: 295m
        exp_samples: []
