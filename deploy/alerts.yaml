# Prometheus rules for one cluster that is scraped as the job "lockserver".
groups:
  - name: lockserver
    rules:
      - alert: LockserverUnavailable
        expr: absent(lockserver_ready{job="lockserver"} == 1)
        for: 15s
        labels: {severity: page}
        annotations:
          summary: No node is ready. No lock is granted or renewed until a majority is back.

      - alert: LockserverNodeDown
        expr: up{job="lockserver"} == 0 or lockserver_ready{job="lockserver"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down or cut off. Restart or replace it before another fails."

      - alert: LockserverFrequentElections
        expr: max(changes(lockserver_term{job="lockserver"}[15m])) > 4
        labels: {severity: warning}
        annotations:
          summary: Leadership keeps changing. Look at disk latency, CPU throttling and the peer network.

      - alert: LockserverFollowerBehind
        expr: lockserver_follower_lag_entries{job="lockserver"} > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.peer }} is not catching up."

      - alert: LockserverSlowDisk
        expr: histogram_quantile(0.99, rate(lockserver_fsync_seconds_bucket{job="lockserver"}[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "fsync on {{ $labels.instance }} takes over 100 ms. Every reply waits for it."

      - alert: LockserverMemoryNearLimit
        expr: lockserver_data_bytes{job="lockserver"} / (lockserver_data_limit_bytes > 0) > 0.8
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} holds over 80% of --max-memory. At the limit new locks are refused."

      - alert: LockserverRefusing
        expr: rate(lockserver_refusals_total{job="lockserver"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps turning clients away: {{ $labels.cause }}."
