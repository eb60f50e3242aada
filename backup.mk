# Tests and benchmarks of backups. Each target installs what it lacks, from conda-forge.

MINIO_DIR := $(HOST_TOOLS)/minio/bin
backup_test = CGO_ENABLED=0 PATH="$$PATH:$(MINIO_DIR):$(HOST_TOOLS)/kubernetes/bin" go test -count=1 -v $(TEST_FLAGS)

.PHONY: minio e2e-backup e2e-backup-kubernetes soak-backup bench-backup

minio: $(MINIO_DIR)/minio

$(MINIO_DIR)/minio:
	$(call conda_create,minio,minio-server)

e2e-backup: $(MINIO_DIR)/minio $(HOST_TOOLS)/kubernetes/bin/kube-apiserver ## Test backups with S3, a full disk, older etcd and kube-apiserver; needs root
	$(backup_test) -tags e2e -parallel 8 -run '^TestE2E' ./test/backup

e2e-backup-kubernetes: $(MINIO_DIR)/minio e2e-programs ## Test backups, restores and recovery on real kubelets; needs root
	$(call in_lab,,e2e,$(E2E) -test.timeout=15m -test.run='^TestBackup' -minio $(MINIO_DIR)/minio)

soak-backup: ## Restore every revision of longer random histories, on each etcd release
	$(backup_test) -tags soak -parallel 3 -timeout 1h -run '^TestSoak' ./test/backup

bench-backup: $(MINIO_DIR)/minio ## Measure snapshots and restores beside etcdctl and etcdutl; needs 25 GB of disk
	$(backup_test) -tags bench -timeout 1h -run '^TestBench' ./test/backup
