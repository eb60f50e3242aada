# Tests and benchmarks of backups. Each target installs what it lacks, from conda-forge.

MINIO_DIR := $(HOST_TOOLS)/minio/bin
backup_test = PATH="$$PATH:$(MINIO_DIR):$(HOST_TOOLS)/kubernetes/bin" $(call verbose_test,$(1))

.PHONY: minio e2e-backup e2e-backup-kubernetes soak-backup bench-backup

minio: $(MINIO_DIR)/minio

$(MINIO_DIR)/minio:
	$(call conda_create,minio,minio-server)

e2e-backup: $(GOTESTSUM) $(MINIO_DIR)/minio $(HOST_TOOLS)/kubernetes/bin/kube-apiserver ## Test backups with S3, a full disk, older etcd and kube-apiserver; needs root
	$(call need_debian,strace)
	$(call backup_test,e2e) -parallel 4 -timeout 20m ./test/backup

e2e-backup-kubernetes: $(MINIO_DIR)/minio e2e-programs ## Test backups, restores and recovery on real kubelets; needs root
	$(call e2e_in_lab,,backup,-timeout=15m -minio $(MINIO_DIR)/minio)

soak-backup: $(GOTESTSUM) ## Restore every revision of longer random histories, on each etcd release
	$(call backup_test,soak) -parallel 3 -timeout 1h ./test/backup

bench-backup: $(GOTESTSUM) $(MINIO_DIR)/minio ## Measure snapshots and restores beside etcdctl and etcdutl; needs 25 GB of disk
	$(call backup_test,bench) -timeout 1h ./test/backup
