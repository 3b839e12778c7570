# Example Prometheus alerts for `weft web`. They assume one job for each subnet, which scrapes
# every manager of that subnet.
groups:
  - name: weft
    rules:
      # If the host or `weft web` is down, there is only Prometheus's own `up`. It counts for a
      # target that has given Weft's metrics within a week.
      - alert: WeftUnreachable
        expr: weft_up == 0 or (up == 0 and on (job, instance) present_over_time(weft_up[7d]))
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: weftd on {{ $labels.instance }} does not answer
      - alert: WeftNoMaster
        expr: >
          max by (job)
          (weft_subnet_up or (up * 0 and on (job, instance) present_over_time(weft_up[7d]))) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No manager of {{ $labels.job }} has the subnet up
      - alert: WeftSeveralMasters
        expr: sum by (job) (weft_sm_state{state="master"}) > 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has several masters: the fabric is split, or their sm_key differs"
      - alert: WeftCreditLoop
        expr: weft_credit_loop == 1
        labels: {severity: critical}
        annotations:
          summary: The installed routes can deadlock
      - alert: WeftError
        expr: weft_findings_by_kind{severity="error"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} findings of kind {{ $labels.kind }}; see weft status"
      - alert: WeftWarning
        expr: weft_findings_by_kind{severity="warning"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} findings of kind {{ $labels.kind }}; see weft status"
      - alert: WeftSwitchLost
        expr: weft_findings_by_kind{kind="switch_lost"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A switch has left the fabric, and is not drained; see weft nodes --switches
      # Hosts get switched off, so this suits only a cluster whose hosts are meant to stay on.
      - alert: WeftLinkLost
        expr: weft_link_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The link from {{ $labels.node }}:{{ $labels.port }} to
            {{ $labels.peer }}:{{ $labels.peer_port }} is lost
      - alert: WeftSlowRepairs
        expr: rate(weft_repair_seconds_total[15m]) / rate(weft_repairs_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: Repairs take {{ $value | humanizeDuration }} on average
      - alert: WeftSmpTimeouts
        expr: rate(weft_smp_timeouts_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Devices keep leaving SMPs unanswered; weft status names them
      - alert: WeftSaDrops
        expr: rate(weft_sa_drops_total{reason=~"overload|rate_limit"}[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The SA drops requests ({{ $labels.reason }})
      - alert: InfinibandSymbolErrors
        expr: >
          (increase(infiniband_switch_port_symbol_error_total[1h]) > 120)
          * on (instance, guid, port) group_left (switch, uplink) infiniband_switch_uplink_info
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.switch }} port {{ $labels.port }} to {{ $labels.uplink }} has symbol errors"
