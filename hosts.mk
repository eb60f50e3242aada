# Tests of dedicated machines and of real clients. Each target installs what it lacks, from Debian and conda-forge.

# The go command passes over a directory whose name begins with an underscore.
HOST_TOOLS := $(CURDIR)/bin/_tools
HOSTS_ROOT := $(HOST_TOOLS)/debian
# Where the machines' packages come from: by default, wherever this system's do.
APT_SOURCES ?= $(firstword $(wildcard /etc/apt/sources.list.d/debian.sources /etc/apt/sources.list))

e2e_test = QUORATE_HOSTS_ROOT=$(HOSTS_ROOT) PATH="$$PATH:$(HOST_TOOLS)/kubernetes/bin" $(call verbose_test,e2e) -timeout=30m
need_debian = dpkg -s $(1) >/dev/null 2>&1 || { apt-get update -q && DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $(1); }
conda_create = micromamba create -qy -p $(HOST_TOOLS)/$(1) --override-channels -c conda-forge $(2)

.PHONY: hosts-root e2e-hosts e2e-aws e2e-clients

# cloud-init is only in this tree. On the system itself it would run at the next boot.
hosts-root:
	$(call need_debian,systemd-container mmdebstrap iproute2)
	[ -d $(HOSTS_ROOT) ] || { mkdir -p $(HOST_TOOLS) && rm -rf $(HOSTS_ROOT).new && \
		mmdebstrap --quiet --variant=essential --include=systemd,systemd-sysv,dbus,cloud-init,curl,mount,e2fsprogs \
			bookworm $(HOSTS_ROOT).new $(APT_SOURCES) && mv $(HOSTS_ROOT).new $(HOSTS_ROOT); }

$(HOST_TOOLS)/kubernetes/bin/kube-apiserver:
	$(call conda_create,kubernetes,kubernetes-server=1.34.3)

$(HOST_TOOLS)/aws/bin/moto_server:
	$(call conda_create,aws,moto flask flask-cors awscli)

$(HOST_TOOLS)/cfn-lint/bin/cfn-lint:
	$(call conda_create,cfn-lint,cfn-lint=1.47.1)

# CI boots one machine, with no API server.
e2e-hosts: $(GOTESTSUM) hosts-root $(if $(filter ci,$(TAGS)),,$(HOST_TOOLS)/kubernetes/bin/kube-apiserver) ## Boot the rendered files under real systemd; needs root
	$(e2e_test) ./test/hosts

e2e-aws: $(GOTESTSUM) $(HOST_TOOLS)/aws/bin/moto_server $(HOST_TOOLS)/cfn-lint/bin/cfn-lint ## Check the templates with cfn-lint, and create their stacks in moto
	QUORATE_AWS_TOOLS=$(HOST_TOOLS) $(e2e_test) ./test/hosts/aws

$(HOST_TOOLS)/node/node_modules:
	npm install --silent --ignore-scripts --prefix $(@D) @grpc/grpc-js@1.13.4

# As in `make e2e-clients CLIENTS_FLAGS="-etcd 3.5.36"`.
CLIENTS_FLAGS ?=

e2e-clients: $(GOTESTSUM) $(HOST_TOOLS)/kubernetes/bin/kube-apiserver $(HOST_TOOLS)/node/node_modules ## Take real clients and platforms through rollouts, rotations and adoptions; needs root, npm and a JDK
	$(call need_debian,patroni python3-etcd python3-idna postgresql python3-grpcio libgrpc-java libnetty-java libperfmark-java libnetty-tcnative-java libnetty-tcnative-jni prometheus curl)
	NODE_PATH=$(HOST_TOOLS)/node/node_modules $(e2e_test) ./test/clients $(CLIENTS_FLAGS)
