# Prometheus rules for blkcast. They expect its scrape job to be named "blkcast".
#
# Summaries look up a disk's name and mount points. As labels, these would end an alert and begin
# another whenever they changed, as when a sick disk is unmounted.
groups:
  - name: blkcast-pages
    rules:
      # The agent keeps this up while the drive is asleep, silent or missing. The range outlasts a reboot.
      - alert: BlkcastDriveFailing
        expr: max_over_time(blkcast_drive_health{health="failing"}[90m]) == 1
        labels: {severity: page}
        annotations:
          summary: >-
            {{ range printf "blkcast_drive_info{instance=%q,drive=%q}" $labels.instance $labels.drive | query }}
            {{- .Labels.device }}, {{ end }}{{ $labels.drive }}
            on {{ $labels.instance }} says that it is failing
          action: Drain and replace it, and then run `blkcast smart mark SERIAL failed`. `blkcast status` gives its reason.

      # A disk that stays unresponsive is sick too, so one fault is one page however it changes.
      - alert: BlkcastDiskLastinglySlow
        expr: blkcast_disk_lasting_slow == 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: >-
            {{ range printf "blkcast_disk_info{instance=%q,disk=%q}" $labels.instance $labels.disk | query }}
            {{- .Labels.name }} ({{ or .Labels.mounts "not mounted" }}){{ else }}{{ $labels.disk }}{{ end }}
            on {{ $labels.instance }}
            {{ range printf "blkcast_disk_unresponsive_seconds{instance=%q,disk=%q} >= 1" $labels.instance $labels.disk | query -}}
            has not answered for {{ humanizeDuration .Value }}{{ else }}is
            {{ range printf "blkcast_disk_slowness_ratio{instance=%q,disk=%q}" $labels.instance $labels.disk | query }}
            {{- printf "%.1f" .Value }} times{{ else }}far{{ end }} slower than it should be at its load
            {{- range printf "blkcast_disk_judged_latency_seconds{instance=%q,disk=%q}" $labels.instance $labels.disk | query -}}
            : its I/O takes {{ humanizeDuration .Value }}{{ end }}
            {{- range printf "blkcast_disk_usual_latency_seconds{instance=%q,disk=%q}" $labels.instance $labels.disk | query -}}
            , and usually takes {{ humanizeDuration .Value }}{{ end }}{{ end }}
          action: Move reads off it, and look at `blkcast top` and the kernel's log.

      - alert: BlkcastDiskVanished
        expr: blkcast_disk_vanished == 1
        labels: {severity: page}
        annotations:
          summary: >-
            {{ $labels.name }} ({{ or $labels.mounts "not mounted" }})
            on {{ $labels.instance }} has vanished while in use
          action: See the kernel's log, and what rested on the disk.

  - name: blkcast-tickets
    rules:
      - alert: BlkcastDiskErrors
        expr: increase(blkcast_disk_io_errors_total[30m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: >-
            {{ range printf "blkcast_disk_info{instance=%q,disk=%q}" $labels.instance $labels.disk | query }}
            {{- .Labels.name }} ({{ or .Labels.mounts "not mounted" }}){{ else }}{{ $labels.disk }}{{ end }}
            on {{ $labels.instance }} failed about {{ printf "%.0f" $value }} of its I/Os in the last half hour
          action: See the kernel's log, and the drive's health in `blkcast status`.

      - alert: BlkcastDiskUnproven
        expr: blkcast_disk_condition{condition="unproven"} == 1
        labels: {severity: ticket}
        annotations:
          summary: >-
            {{ range printf "blkcast_disk_info{instance=%q,disk=%q}" $labels.instance $labels.disk | query }}
            {{- .Labels.name }} ({{ or .Labels.mounts "not mounted" }}){{ else }}{{ $labels.disk }}{{ end }}
            on {{ $labels.instance }} was sick, and has had too little I/O since to show that it is well
          action: Replace it, or give it some I/O of the kind that was slow.

      - alert: BlkcastDiskSlowerThanPeers
        expr: blkcast_disk_slower_than_peers == 1
        labels: {severity: ticket}
        annotations:
          summary: >-
            {{ range printf "blkcast_disk_info{instance=%q,disk=%q}" $labels.instance $labels.disk | query }}
            {{- .Labels.name }} ({{ or .Labels.mounts "not mounted" }}){{ else }}{{ $labels.disk }}{{ end }}
            on {{ $labels.instance }} has for hours been
            {{ range printf "blkcast_disk_peer_ratio{instance=%q,disk=%q}" $labels.instance $labels.disk | query }}
            {{- printf "%.1f" .Value }} times {{ end }}slower than the disks like it
          action: Compare its firmware, link speed and temperature with theirs, or replace it.

      - alert: BlkcastDriveWarning
        expr: blkcast_drive_health{health="warning"} == 1
        for: 45m
        labels: {severity: ticket}
        annotations:
          summary: >-
            {{ range printf "blkcast_drive_info{instance=%q,drive=%q}" $labels.instance $labels.drive | query }}
            {{- .Labels.device }}, {{ end }}{{ $labels.drive }}
            on {{ $labels.instance }} needs a look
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
          summary: >-
            {{ range printf "blkcast_disk_info{instance=%q,disk=%q}" $labels.instance $labels.disk | query }}
            {{- .Labels.name }} ({{ or .Labels.mounts "not mounted" }}){{ else }}{{ $labels.disk }}{{ end }}
            on {{ $labels.instance }} has more I/O than the agent keeps up with
          action: Give it more CPU, --tracers or --ring-size.

      - alert: BlkcastDriveSilent
        expr: blkcast_drive_poll_failed == 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: >-
            {{ range printf "blkcast_drive_info{instance=%q,drive=%q}" $labels.instance $labels.drive | query }}
            {{- .Labels.device }}, {{ end }}{{ $labels.drive }}
            on {{ $labels.instance }} does not answer smartctl
          action: See why with `blkcast status`. A drive that has stopped answering may be dead.

      # It outlasts a restart of the agent, and waits out a drive that is pulled and put back.
      - alert: BlkcastDriveMissing
        expr: last_over_time(blkcast_drive_missing[15m]) == 1
        for: 45m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.drive }} on {{ $labels.instance }} is no longer found by smartctl"
          action: See the kernel's log. If it was taken out, run `blkcast smart mark SERIAL failed`, or `retired`.

      - alert: BlkcastSmartBlind
        expr: blkcast_smart_blind == 1
        for: 2h
        labels: {severity: ticket}
        annotations:
          summary: "The agent on {{ $labels.instance }} cannot follow its drives' health"
          action: See why with `blkcast status` and `blkcast doctor`.

      - alert: BlkcastSteeringBlocked
        expr: blkcast_steering_blocked == 1
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "The agent on {{ $labels.instance }} can neither move reads nor give them back"
          action: See why with `blkcast status`.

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
          summary: >-
            {{ range printf "blkcast_disk_info{instance=%q,disk=%q}" $labels.instance $labels.disk | query }}
            {{- .Labels.name }} ({{ or .Labels.mounts "not mounted" }}){{ else }}{{ $labels.disk }}{{ end }}
            on {{ $labels.instance }} is missing its objective for reads
          action: See who is loading it with `blkcast top`.
