# promtool test rules deploy/alerts_test.yaml
rule_files: [chart/files/alerts.yaml]
tests:
  - name: lost quorum pages, and a stopped cluster or one blind replica does not
    interval: 1m
    input_series:
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="lost", condition="Quorate", reason="NoQuorum"}'
        values: '0+0x5'
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="unseen", condition="Quorate", reason="Unobserved"}'
        values: '-1+0x5'
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="standby", condition="Quorate", reason="Standby"}'
        values: '0+0x5'
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="stopped", condition="Quorate", reason="ScaledToZero"}'
        values: '0+0x5'
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="fine", condition="Quorate", reason="Quorate", pod="a"}'
        values: '1+0x5'
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="fine", condition="Quorate", reason="Unobserved", pod="b"}'
        values: '-1+0x5'
    alert_rule_test:
      - {eval_time: 0m, alertname: QuorateNoQuorum}
      - eval_time: 2m
        alertname: QuorateNoQuorum
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: lost}
            exp_annotations: {summary: "shop/lost has no quorum, or none of its members can be reached."}
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: unseen}
            exp_annotations: {summary: "shop/unseen has no quorum, or none of its members can be reached."}
  - name: a member that stays down warns, and a rollout or a cluster of one does not
    interval: 1m
    input_series:
      - series: 'quorate_cluster_fault_tolerance{namespace="shop", etcd_cluster="down"}'
        values: '0+0x10'
      - series: 'quorate_cluster_voters{namespace="shop", etcd_cluster="down"}'
        values: '3+0x10'
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="down", condition="Quorate", reason="Quorate"}'
        values: '1+0x10'
      - series: 'quorate_cluster_fault_tolerance{namespace="shop", etcd_cluster="rolled"}'
        values: '0 0 0 1+0x7'
      - series: 'quorate_cluster_voters{namespace="shop", etcd_cluster="rolled"}'
        values: '3+0x10'
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="rolled", condition="Quorate", reason="Quorate"}'
        values: '1+0x10'
      - series: 'quorate_cluster_fault_tolerance{namespace="shop", etcd_cluster="single"}'
        values: '0+0x10'
      - series: 'quorate_cluster_voters{namespace="shop", etcd_cluster="single"}'
        values: '1+0x10'
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="single", condition="Quorate", reason="Quorate"}'
        values: '1+0x10'
    alert_rule_test:
      - {eval_time: 4m, alertname: QuorateNoSpareVote}
      - eval_time: 6m
        alertname: QuorateNoSpareVote
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: down}
            exp_annotations: {summary: "One more failure costs shop/down its quorum."}
  - name: a fatal zone warns, unless there is only one
    interval: 1m
    input_series:
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="two", condition="ZoneResilient", reason="TwoZones"}'
        values: '0+0x40'
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="one", condition="ZoneResilient", reason="OneZone"}'
        values: '0+0x40'
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="three", condition="ZoneResilient", reason="SurvivesAnyZone"}'
        values: '1+0x40'
    alert_rule_test:
      - eval_time: 31m
        alertname: QuorateZoneAtRisk
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: two}
            exp_annotations: {summary: "shop/two spans several zones, and losing one of them would cost its quorum."}
  - name: a stall names its reason
    interval: 1m
    input_series:
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="main", condition="Stalled", reason="DataLost"}'
        values: '1+0x10'
      - series: 'quorate_cluster_condition{namespace="shop", etcd_cluster="fine", condition="Stalled", reason="Settled"}'
        values: '0+0x10'
    alert_rule_test:
      - eval_time: 6m
        alertname: QuorateStalled
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: main, reason: DataLost}
            exp_annotations: {summary: "shop/main needs a person: DataLost."}
  - name: standbys alone are no operator
    interval: 1m
    input_series:
      - series: 'quorate_operator_leader{pod="a"}'
        values: '1+0x9 0+0x10'
      - series: 'quorate_operator_leader{pod="b"}'
        values: '0+0x20'
    alert_rule_test:
      - {eval_time: 9m, alertname: QuorateNoOperator}
      - eval_time: 16m
        alertname: QuorateNoOperator
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "No operator is at work, so no cluster is changed or healed."}
  - name: the quota warns and then pages, for Quorate's clusters only
    interval: 1m
    input_series:
      - series: 'etcd_mvcc_db_total_size_in_bytes{namespace="shop", etcd_cluster="main", member="main-0"}'
        values: '85+0x14 99+0x5'
      - series: 'etcd_server_quota_backend_bytes{namespace="shop", etcd_cluster="main", member="main-0"}'
        values: '100+0x20'
      - series: 'etcd_mvcc_db_total_size_in_bytes{job="other"}'
        values: '99+0x20'
      - series: 'etcd_server_quota_backend_bytes{job="other"}'
        values: '100+0x20'
    alert_rule_test:
      - eval_time: 11m
        alertname: QuorateQuotaFilling
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: main}
            exp_annotations: {summary: "shop/main has used 85% of its quota."}
      - {eval_time: 11m, alertname: QuorateQuotaFull}
      - eval_time: 17m
        alertname: QuorateQuotaFull
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: main}
            exp_annotations: {summary: "shop/main is at its quota, and refuses writes or soon will."}
  - name: a slow disk is named
    interval: 1m
    input_series:
      - series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="main", member="main-0", le="0.008"}'
        values: '0+90x20'
      - series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="main", member="main-0", le="0.128"}'
        values: '0+90x20'
      - series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="main", member="main-0", le="0.256"}'
        values: '0+100x20'
      - series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="main", member="main-0", le="+Inf"}'
        values: '0+100x20'
      - series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="main", member="main-1", le="0.008"}'
        values: '0+100x20'
      - series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="main", member="main-1", le="0.128"}'
        values: '0+100x20'
      - series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="main", member="main-1", le="0.256"}'
        values: '0+100x20'
      - series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="main", member="main-1", le="+Inf"}'
        values: '0+100x20'
    alert_rule_test:
      - eval_time: 15m
        alertname: QuorateSlowDisk
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: main, member: main-0}
            exp_annotations: {summary: "The disk of shop/main-0 takes over 100 ms for one sync in a hundred."}
  - name: a slow member is named with its cause and its figure
    interval: 1m
    input_series:
      - series: 'quorate_agent_slow{namespace="shop", etcd_cluster="main", member="main-1", cause="Syncs"}'
        values: '1+0x5'
      - series: 'quorate_agent_pace_seconds{namespace="shop", etcd_cluster="main", member="main-1", cause="Syncs"}'
        values: '0.12+0x5'
      - series: 'quorate_agent_slow{namespace="shop", etcd_cluster="main", member="main-1", cause="Applies"}'
        values: '0+0x5'
      - series: 'quorate_agent_pace_seconds{namespace="shop", etcd_cluster="main", member="main-1", cause="Applies"}'
        values: '0.3+0x5'
      - series: 'quorate_agent_gate_refusals_total{namespace="shop", etcd_cluster="main", member="main-0"}'
        values: '0+5x5'
      - series: 'quorate_agent_gate_refusals_total{namespace="shop", etcd_cluster="main", member="main-1"}'
        values: '7+0x5'
    alert_rule_test:
      - eval_time: 3m
        alertname: QuorateSlowMember
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: main, member: main-1, cause: Syncs}
            exp_annotations: {summary: "shop/main-1 is far slower than its peers: Syncs take 120ms."}
      - eval_time: 3m
        alertname: QuorateConnectionsRefused
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: main, member: main-0}
            exp_annotations: {summary: "shop/main-0 is at its limit of connections, and turns clients away."}
  - name: a member that runs and is not reached is a broken link, and one that is down is not
    interval: 1m
    input_series:
      - series: 'quorate_agent_peers{namespace="shop", etcd_cluster="cut", member="cut-0"}'
        values: '2+0x7'
      - series: 'quorate_agent_peers_unreached{namespace="shop", etcd_cluster="cut", member="cut-0"}'
        values: '1+0x7'
      - series: 'etcd_server_has_leader{namespace="shop", etcd_cluster="cut", member="cut-0"}'
        values: '1+0x7'
      - series: 'etcd_server_has_leader{namespace="shop", etcd_cluster="cut", member="cut-1"}'
        values: '1+0x7'
      - series: 'etcd_server_has_leader{namespace="shop", etcd_cluster="cut", member="cut-2"}'
        values: '1+0x7'
      - series: 'quorate_agent_peers{namespace="shop", etcd_cluster="down", member="down-0"}'
        values: '2+0x7'
      - series: 'quorate_agent_peers_unreached{namespace="shop", etcd_cluster="down", member="down-0"}'
        values: '1+0x7'
      - series: 'etcd_server_has_leader{namespace="shop", etcd_cluster="down", member="down-0"}'
        values: '1+0x7'
      - series: 'etcd_server_has_leader{namespace="shop", etcd_cluster="down", member="down-1"}'
        values: '1+0x7'
    alert_rule_test:
      - eval_time: 6m
        alertname: QuorateLinkDown
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: cut, member: cut-0}
            exp_annotations: {summary: "shop/cut-0 cannot reach the raft port of a member that runs."}
  - name: a disk needs room for a copy
    interval: 1m
    input_series:
      - series: 'quorate_agent_disk_free_bytes{namespace="shop", etcd_cluster="main", member="main-0"}'
        values: '1000000000+0x15'
      - series: 'quorate_agent_disk_free_bytes{namespace="shop", etcd_cluster="main", member="main-1"}'
        values: '5000000000+0x15'
      - series: 'etcd_mvcc_db_total_size_in_bytes{namespace="shop", etcd_cluster="main", member="main-0"}'
        values: '1000000000+0x15'
      - series: 'etcd_mvcc_db_total_size_in_bytes{namespace="shop", etcd_cluster="main", member="main-1"}'
        values: '1000000000+0x15'
    alert_rule_test:
      - eval_time: 11m
        alertname: QuorateDiskFilling
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: main, member: main-0}
            exp_annotations: {summary: "The disk of shop/main-0 has little room for a second copy of its database."}
  - name: a certificate near its end warns, and one that a member does not have does not
    interval: 1m
    input_series:
      - series: 'quorate_agent_certificate_expiry_timestamp_seconds{namespace="shop", etcd_cluster="main", file="server.crt"}'
        values: '864000+0x15'
      - series: 'quorate_agent_certificate_expiry_timestamp_seconds{namespace="shop", etcd_cluster="fine", file="server.crt"}'
        values: '8640000+0x15'
      - series: 'quorate_agent_certificate_expiry_timestamp_seconds{namespace="shop", etcd_cluster="fine", file="root.crt"}'
        values: '0+0x15'
    alert_rule_test:
      - eval_time: 11m
        alertname: QuorateCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: main}
            exp_annotations: {summary: "A certificate of shop/main ends within two weeks, and has not been renewed."}
  - name: backups that stand still or have no writer page, and those of an idle cluster do not
    interval: 1m
    input_series:
      - series: 'quorate_backup_writer{namespace="shop", etcd_cluster="stuck"}'
        values: '1+0x20'
      - series: 'quorate_backup_current_timestamp_seconds{namespace="shop", etcd_cluster="stuck"}'
        values: '0+0x20'
      - series: 'quorate_backup_interval_seconds{namespace="shop", etcd_cluster="stuck"}'
        values: '5+0x20'
      - series: 'quorate_backup_writer{namespace="shop", etcd_cluster="unwritten"}'
        values: '0+0x20'
      - series: 'quorate_backup_writer{namespace="shop", etcd_cluster="idle"}'
        values: '1+0x20'
      - series: 'quorate_backup_current_timestamp_seconds{namespace="shop", etcd_cluster="idle"}'
        values: '0+60x20'
      - series: 'quorate_backup_interval_seconds{namespace="shop", etcd_cluster="idle"}'
        values: '5+0x20'
    alert_rule_test:
      - eval_time: 17m
        alertname: QuorateBackupBehind
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: stuck}
            exp_annotations: {summary: "The changes of shop/stuck are not being backed up."}
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: unwritten}
            exp_annotations: {summary: "The changes of shop/unwritten are not being backed up."}
  - name: a store that stays down warns, as does a late snapshot, and a short outage does not
    interval: 1m
    input_series:
      - series: 'quorate_backup_failing{namespace="shop", etcd_cluster="down"}'
        values: '1+0x90'
      - series: 'quorate_backup_failing{namespace="shop", etcd_cluster="late"}'
        values: '0+0x90'
      - series: 'quorate_backup_snapshot_timestamp_seconds{namespace="shop", etcd_cluster="late"}'
        values: '0+0x90'
      - series: 'quorate_backup_snapshot_every_seconds{namespace="shop", etcd_cluster="late"}'
        values: '60+0x90'
      - series: 'quorate_backup_failing{namespace="shop", etcd_cluster="brief"}'
        values: '0+0x74 1+0x15'
      - series: 'quorate_backup_snapshot_timestamp_seconds{namespace="shop", etcd_cluster="brief"}'
        values: '0+0x90'
      - series: 'quorate_backup_snapshot_every_seconds{namespace="shop", etcd_cluster="brief"}'
        values: '86400+0x90'
    alert_rule_test:
      - eval_time: 80m
        alertname: QuorateBackupFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: down}
            exp_annotations: {summary: "The backup store of shop/down fails, or a snapshot is overdue."}
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: late}
            exp_annotations: {summary: "The backup store of shop/late fails, or a snapshot is overdue."}
  - name: a second store warns when it fails or hangs, and not when it is current
    interval: 1m
    input_series:
      - series: 'quorate_second_backup_failing{namespace="shop", etcd_cluster="down"}'
        values: '1+0x25'
      - series: 'quorate_second_backup_failing{namespace="shop", etcd_cluster="hung"}'
        values: '0+0x25'
      - series: 'quorate_second_backup_failing{namespace="shop", etcd_cluster="fine"}'
        values: '0+0x25'
      - series: 'quorate_second_backup_current_timestamp_seconds{namespace="shop", etcd_cluster="fine"}'
        values: '0+60x25'
      - series: 'quorate_backup_interval_seconds{namespace="shop", etcd_cluster="fine"}'
        values: '5+0x25'
    alert_rule_test:
      - eval_time: 20m
        alertname: QuorateSecondBackupBehind
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: down}
            exp_annotations: {summary: "The second backup store of shop/down fails, or lacks its latest changes."}
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: hung}
            exp_annotations: {summary: "The second backup store of shop/hung fails, or lacks its latest changes."}
  - name: a fork warns until it is released
    interval: 1m
    input_series:
      - series: 'quorate_backup_forked{namespace="shop", etcd_cluster="forked"}'
        values: '1+0x10'
      - series: 'quorate_backup_forked{namespace="shop", etcd_cluster="released"}'
        values: '1 1 0+0x8'
    alert_rule_test:
      - eval_time: 6m
        alertname: QuorateBackupForked
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: forked}
            exp_annotations: {summary: "The backup store of shop/forked holds a history that competes with the cluster's."}
  - name: a verification that fails or never runs warns, and one that is off or on time does not
    interval: 1m
    input_series:
      - series: 'quorate_backup_verification_failed{namespace="shop", etcd_cluster="failed"}'
        values: '1+0x35'
      - series: 'quorate_backup_verify_every_seconds{namespace="shop", etcd_cluster="never"}'
        values: '3600+0x35'
      - series: 'quorate_backup_verify_every_seconds{namespace="shop", etcd_cluster="off"}'
        values: '0+0x35'
      - series: 'quorate_backup_verify_every_seconds{namespace="shop", etcd_cluster="fine"}'
        values: '3600+0x35'
      - series: 'quorate_backup_verification_timestamp_seconds{namespace="shop", etcd_cluster="fine"}'
        values: '0+0x35'
    alert_rule_test:
      - eval_time: 31m
        alertname: QuorateBackupUnverified
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: failed}
            exp_annotations: {summary: "The backups of shop/failed failed their verification, or it is overdue."}
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: never}
            exp_annotations: {summary: "The backups of shop/never failed their verification, or it is overdue."}
  - name: a standby warns when it lags beyond its delay, and pages for a silent primary but not an idle one
    interval: 1m
    input_series:
      - series: 'quorate_standby_lag_seconds{namespace="shop", etcd_cluster="behind"}'
        values: '400+0x20'
      - series: 'quorate_standby_delay_seconds{namespace="shop", etcd_cluster="behind"}'
        values: '0+0x20'
      - series: 'quorate_standby_primary_silent{namespace="shop", etcd_cluster="behind"}'
        values: '0+0x20'
      - series: 'quorate_standby_lag_seconds{namespace="shop", etcd_cluster="delayed"}'
        values: '3600+0x20'
      - series: 'quorate_standby_delay_seconds{namespace="shop", etcd_cluster="delayed"}'
        values: '3600+0x20'
      - series: 'quorate_standby_primary_silent{namespace="shop", etcd_cluster="delayed"}'
        values: '0+0x20'
      - series: 'quorate_standby_lag_seconds{namespace="shop", etcd_cluster="alone"}'
        values: '900+0x20'
      - series: 'quorate_standby_delay_seconds{namespace="shop", etcd_cluster="alone"}'
        values: '0+0x20'
      - series: 'quorate_standby_primary_silent{namespace="shop", etcd_cluster="alone"}'
        values: '1+0x20'
    alert_rule_test:
      - eval_time: 16m
        alertname: QuorateStandbyBehind
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: behind}
            exp_annotations: {summary: "A member of the standby shop/behind does not keep up with the primary."}
      - eval_time: 3m
        alertname: QuoratePrimarySilent
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: alone}
            exp_annotations: {summary: "The standby shop/alone hears nothing of its primary."}
