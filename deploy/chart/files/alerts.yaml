# Prometheus rules. docs/monitoring.md has a runbook under each alert's name.
# Every replica of the operator reports every cluster, and `max` takes the best informed.
groups:
  - name: quorate-clusters
    rules:
      - alert: QuorateNoQuorum
        expr: max by (namespace, etcd_cluster) (quorate_cluster_condition{condition="Quorate", reason!~"ScaledToZero|Founding|Standby"}) < 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.etcd_cluster }} has no quorum, or none of its members can be reached."
      - alert: QuorateNoSpareVote
        expr: >-
          max by (namespace, etcd_cluster) (quorate_cluster_fault_tolerance) == 0
          and max by (namespace, etcd_cluster) (quorate_cluster_voters) > 1
          and max by (namespace, etcd_cluster) (quorate_cluster_condition{condition="Quorate"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "One more failure costs {{ $labels.namespace }}/{{ $labels.etcd_cluster }} its quorum."
      - alert: QuorateZoneAtRisk
        expr: >-
          max by (namespace, etcd_cluster) (quorate_cluster_condition{condition="ZoneResilient", reason=~"ZoneAtRisk|TwoZones"}) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.etcd_cluster }} spans several zones, and losing one of them would cost its quorum."
      - alert: QuorateStalled
        expr: max by (namespace, etcd_cluster, reason) (quorate_cluster_condition{condition="Stalled"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.etcd_cluster }} needs a person: {{ $labels.reason }}."
      - alert: QuorateNoOperator
        expr: absent(quorate_operator_leader == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No operator is at work, so no cluster is changed or healed.
  # These need only the members' own metrics, and so work on hosts too.
  - name: quorate-members
    rules:
      - alert: QuorateQuotaFilling
        expr: >-
          max by (namespace, etcd_cluster) (etcd_mvcc_db_total_size_in_bytes{etcd_cluster!=""} / etcd_server_quota_backend_bytes) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.etcd_cluster }} has used {{ $value | humanizePercentage }} of its quota."
      - alert: QuorateQuotaFull
        expr: >-
          max by (namespace, etcd_cluster) (etcd_mvcc_db_total_size_in_bytes{etcd_cluster!=""} / etcd_server_quota_backend_bytes) > 0.95
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.etcd_cluster }} is at its quota, and refuses writes or soon will."
      - alert: QuorateSlowMember
        expr: max by (namespace, etcd_cluster, member, cause) (quorate_agent_pace_seconds and quorate_agent_slow == 1)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.member }} is far slower than its peers: {{ $labels.cause }} take {{ $value | humanizeDuration }}."
      - alert: QuorateLinkDown
        # A member that is down is unreached too, and has alerts of its own.
        expr: >-
          max by (namespace, etcd_cluster, member) (quorate_agent_peers_unreached) > on (namespace, etcd_cluster) group_left ()
          (max by (namespace, etcd_cluster) (quorate_agent_peers) + 1 - count by (namespace, etcd_cluster) (etcd_server_has_leader{etcd_cluster!=""}))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.member }} cannot reach the raft port of a member that runs."
      - alert: QuorateConnectionsRefused
        expr: sum by (namespace, etcd_cluster, member) (increase(quorate_agent_gate_refusals_total[5m])) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.member }} is at its limit of connections, and turns clients away."
      - alert: QuorateSlowDisk
        expr: >-
          histogram_quantile(0.99, sum by (namespace, etcd_cluster, member, le) (rate(etcd_disk_wal_fsync_duration_seconds_bucket{etcd_cluster!=""}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.namespace }}/{{ $labels.member }} takes over 100 ms for one sync in a hundred."
      - alert: QuorateDiskFilling
        expr: >-
          min by (namespace, etcd_cluster, member) (quorate_agent_disk_free_bytes - etcd_mvcc_db_total_size_in_bytes) < 128 * 1024 * 1024
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.namespace }}/{{ $labels.member }} has little room for a second copy of its database."
      - alert: QuorateCertificateExpiring
        expr: >-
          min by (namespace, etcd_cluster) (quorate_agent_certificate_expiry_timestamp_seconds > 0) - time() < 14 * 24 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A certificate of {{ $labels.namespace }}/{{ $labels.etcd_cluster }} ends within two weeks, and has not been renewed."
  - name: quorate-backups
    rules:
      - alert: QuorateBackupBehind
        # A cluster with backups on is behind unless its writer has lately found the store to be current.
        expr: >-
          group by (namespace, etcd_cluster) (quorate_backup_writer)
          unless on (namespace, etcd_cluster) (time() - quorate_backup_current_timestamp_seconds < 300 + 2 * quorate_backup_interval_seconds)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The changes of {{ $labels.namespace }}/{{ $labels.etcd_cluster }} are not being backed up."
      - alert: QuorateBackupFailing
        expr: >-
          max by (namespace, etcd_cluster) (quorate_backup_failing) == 1
          or max by (namespace, etcd_cluster) ((time() - quorate_backup_snapshot_timestamp_seconds) > bool (3600 + quorate_backup_snapshot_every_seconds)) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The backup store of {{ $labels.namespace }}/{{ $labels.etcd_cluster }} fails, or a snapshot is overdue."
      - alert: QuorateSecondBackupBehind
        expr: >-
          max by (namespace, etcd_cluster) (quorate_second_backup_failing) == 1
          or group by (namespace, etcd_cluster) (quorate_second_backup_failing
          unless (time() - quorate_second_backup_current_timestamp_seconds < 300 + 2 * quorate_backup_interval_seconds))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The second backup store of {{ $labels.namespace }}/{{ $labels.etcd_cluster }} fails, or lacks its latest changes."
      - alert: QuorateBackupForked
        expr: max by (namespace, etcd_cluster) (quorate_backup_forked > 0 or quorate_second_backup_forked) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The backup store of {{ $labels.namespace }}/{{ $labels.etcd_cluster }} holds a history that competes with the cluster's."
      - alert: QuorateBackupUnverified
        expr: >-
          max by (namespace, etcd_cluster) (quorate_backup_verification_failed > 0 or quorate_second_backup_verification_failed) == 1
          or group by (namespace, etcd_cluster) (quorate_backup_verify_every_seconds > 0
          unless (time() - quorate_backup_verification_timestamp_seconds < 3600 + quorate_backup_verify_every_seconds))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The backups of {{ $labels.namespace }}/{{ $labels.etcd_cluster }} failed their verification, or it is overdue."
  - name: quorate-standbys
    rules:
      - alert: QuorateStandbyBehind
        expr: >-
          group by (namespace, etcd_cluster) (quorate_standby_failing == 1 or quorate_standby_has_copy == 0
          or quorate_standby_lag_seconds > 300 + quorate_standby_delay_seconds and quorate_standby_primary_silent == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A member of the standby {{ $labels.namespace }}/{{ $labels.etcd_cluster }} does not keep up with the primary."
      - alert: QuoratePrimarySilent
        expr: min by (namespace, etcd_cluster) (quorate_standby_primary_silent) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The standby {{ $labels.namespace }}/{{ $labels.etcd_cluster }} hears nothing of its primary."
