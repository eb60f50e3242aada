#!/bin/sh
# Makes this machine the host that the files beside it describe. Run it as root.
# A later run brings the programs up to date. It restarts nothing, and keeps the machine's credentials.
set -eu
umask 022
cd "$(dirname "$0")"

data=/var/lib/quorate
units=/etc/systemd/system

fail() {
	echo "install.sh: $*" >&2
	exit 1
}

checksum() { [ ! -f "$1" ] || sha256sum <"$1" | cut -d ' ' -f 1; }

# processor is the field of a program's ELF header that names one.
processor() { od -An -tx1 -j18 -N2 "$1"; }

# put replaces a file whole, with what standard input holds.
put() {
	mkdir -p "$(dirname "$1")"
	cat >"$1.new"
	if [ "$(checksum "$1")" = "$(checksum "$1.new")" ]; then
		rm "$1.new"
	else
		sync "$1.new"
		mv "$1.new" "$1"
		changed=yes
	fi
}

fetch() {
	if [ -f "programs/$1" ]; then
		cp "programs/$1" "$2"
	elif [ -n "${PROGRAMS_URL:-}" ]; then
		curl -fsSL --retry 60 --retry-delay 10 --retry-all-errors --max-time 600 -o "$2" --url "$PROGRAMS_URL/$1"
	else
		fail "programs/$1 is missing; copy it here, or render with --programs-url"
	fi
}

install_programs() {
	while read -r sum file; do
		case $file in
		etcd/*) target=/opt/quorate/$file ;;
		*) target=/usr/bin/$file ;;
		esac
		[ "$(checksum "$target")" != "$sum" ] || continue
		mkdir -p "$(dirname "$target")"
		fetch "$file" "$target.new"
		if [ "$(checksum "$target.new")" != "$sum" ]; then
			rm "$target.new"
			fail "$file does not have the checksum in programs.sha256, and was not installed"
		fi
		if [ "$(processor "$target.new")" != "$(processor /bin/sh)" ]; then
			rm "$target.new"
			fail "$file is for another processor, and was not installed; render with the programs for $(uname -m)"
		fi
		chmod 755 "$target.new"
		sync "$target.new"
		mv "$target.new" "$target"
	done <programs.sha256
	for program in /usr/bin/quorate-agent /usr/bin/quorate "/opt/quorate/etcd/$ETCD_VERSION/etcd"; do
		[ -x "$program" ] || fail "$program is missing; install it, or render with --programs"
	done
}

format_if_blank() {
	waited=0
	until [ -b "$DATA_DEVICE" ]; do
		[ $((waited += 1)) -le 600 ] || fail "$DATA_DEVICE has not appeared in ten minutes; attach it"
		sleep 1
	done
	# blkid gives the same answer for a blank disk and for one that it cannot read.
	head -c 1048576 "$DATA_DEVICE" >/dev/null
	status=0
	found=$(blkid -p -o value -s TYPE "$DATA_DEVICE") || status=$?
	case $status:$found in
	2:) mkfs.ext4 -q "$DATA_DEVICE" </dev/null ;;
	0:ext4) ;;
	*) fail "$DATA_DEVICE is neither blank nor ext4, and was left as it is; use another disk, or mount it yourself" ;;
	esac
}

mount_data_disk() {
	if [ -z "${DATA_DEVICE:-}" ]; then
		mountpoint -q $data || fail "no disk is mounted at $data; mount one, or set the host's dataDevice"
	elif mountpoint -q $data; then
		resize2fs "$DATA_DEVICE" >/dev/null 2>&1 || echo "install.sh: the file system was not grown to fit $DATA_DEVICE" >&2
	else
		format_if_blank
		# The boot goes on without the disk, and the agent starts whenever it comes.
		put $units/var-lib-quorate.mount <<-END
			[Mount]
			What=$DATA_DEVICE
			Where=$data
			Type=ext4
			Options=nofail,noatime,nodev,nosuid,noexec
		END
		put "$units/$(systemd-escape --path --suffix=device "$DATA_DEVICE").d/quorate.conf" <<-END
			[Unit]
			JobRunningTimeoutSec=infinity
		END
		systemctl daemon-reload
		systemctl start var-lib-quorate.mount
	fi
}

# The agent renews its certificates and its copy of the record, so these are only the first.
install_state() {
	[ ! -d /etc/quorate/state ] || return 0
	id quorate >/dev/null 2>&1 || echo 'u quorate - "Quorate agent"' | systemd-sysusers -
	rm -rf /etc/quorate/state.new
	mkdir -p /etc/quorate
	mkdir -m 700 /etc/quorate/state.new
	cp -R pki seed.json /etc/quorate/state.new
	chmod -R go= /etc/quorate/state.new
	chown -R quorate:quorate /etc/quorate/state.new
	sync -f /etc/quorate/state.new
	mv /etc/quorate/state.new /etc/quorate/state
}

[ "$(id -u)" = 0 ] || fail "run it as root"
sha256sum --check --quiet SHA256SUMS || fail "the files in $PWD are not as they were rendered; copy them all again"
. ./host.env
was=
[ ! -f /etc/quorate/host ] || was=$(cat /etc/quorate/host)
[ "${was:-$HOST}" = "$HOST" ] || fail "this machine is $was, not $HOST; to reuse it, stop quorate-agent and remove /etc/quorate"

changed=
install_programs
mount_data_disk
install_state
put /etc/quorate/config.json <config.json
put /etc/quorate/environment <environment
# The package brings the same unit.
[ -f /usr/lib/systemd/system/quorate-agent.service ] || put $units/quorate-agent.service <quorate-agent.service
[ -z "$changed" ] || systemctl daemon-reload
if [ -z "$was" ]; then
	systemctl enable --quiet quorate-agent.service
	systemctl start --no-block quorate-agent.service
	echo "$HOST" | put /etc/quorate/host
fi
