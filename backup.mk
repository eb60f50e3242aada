# Tests and benchmarks of backups. Each target installs what it lacks, from conda-forge, npm or Go's modules.

MINIO_DIR := $(HOST_TOOLS)/minio/bin
AZURITE_DIR := $(HOST_TOOLS)/azurite/node_modules/.bin
backup_test = PATH="$$PATH:$(MINIO_DIR):$(HOST_TOOLS)/kubernetes/bin" $(call verbose_test,$(1))

.PHONY: minio emulators e2e-backup e2e-stores e2e-backup-kubernetes soak-backup bench-backup bench-sites

minio: $(MINIO_DIR)/minio

$(MINIO_DIR)/minio:
	$(call conda_create,minio,minio-server)

e2e-backup: $(GOTESTSUM) $(MINIO_DIR)/minio $(HOST_TOOLS)/kubernetes/bin/kube-apiserver ## Test backups with S3, a full disk, older etcd and kube-apiserver; needs root
	$(call need_debian,strace)
	$(call backup_test,e2e) -p 1 -parallel 4 -timeout 20m ./test/backup ./test/sites

bin/fake-gcs-server: tools/fake-gcs-server/go.mod
	cd tools/fake-gcs-server && CGO_ENABLED=0 go build -buildvcs=false -o ../../$@ github.com/fsouza/fake-gcs-server
	touch $@

# This release runs on Node 20, and has no telemetry.
$(AZURITE_DIR)/azurite-blob:
	npm install --silent --ignore-scripts --no-audit --prefix $(HOST_TOOLS)/azurite azurite@3.33.0

emulators: minio bin/fake-gcs-server $(AZURITE_DIR)/azurite-blob

e2e-stores: $(GOTESTSUM) emulators ## Back up to MinIO, fake-gcs-server and Azurite over TLS; needs npm
	PATH="$(MINIO_DIR):$(AZURITE_DIR):$(CURDIR)/bin:$$PATH" $(call verbose_test,e2e) -parallel 2 -timeout 20m ./test/stores

e2e-backup-kubernetes: $(MINIO_DIR)/minio e2e-programs ## Test backups, restores and recovery on real kubelets; needs root
	$(call e2e_in_lab,,backup,-timeout=25m -minio $(MINIO_DIR)/minio)

soak-backup: $(GOTESTSUM) ## Restore every revision of longer random histories, on each etcd release
	$(call backup_test,soak) -parallel 3 -timeout 1h ./test/backup

bench-backup: $(GOTESTSUM) $(MINIO_DIR)/minio ## Measure snapshots and restores beside etcdctl and etcdutl; needs 25 GB of disk
	$(call backup_test,bench) -timeout 1h ./test/backup

bench-sites: $(GOTESTSUM) $(MINIO_DIR)/minio ## Measure a standby's lag, a switchover and a failover; needs 50 GB of disk
	$(call backup_test,bench) -timeout 2h -run 'Megabytes|TenTimes' ./test/sites
