//go:build e2e && linux

package hosts

import (
	"strings"
	"testing"

	"quorate.dev/quorate/test/hosts/nspawn"
	"quorate.dev/quorate/test/local"
)

func TestTheUnit(t *testing.T) {
	s := newSite(t)
	s.render("hosts: [{name: h11, address: " + nspawn.IPv4(11) + "}]")
	m := s.machine(11)
	m.Copy(s.files(11), "root/host")
	m.Write("etc/systemd/system/quorate-agent.service.d/impatient.conf", "[Service]\nWatchdogSec=4s\n")
	m.PowerOn()

	m.Run("cp -R /root/host /root/tampered; echo >>/root/tampered/programs/quorate-agent")
	m.Refused("sh /root/tampered/install.sh", "quorate-agent does not have the checksum")
	m.Run(`cd /root/tampered; printf '\2' | dd of=programs/quorate-agent bs=1 seek=18 conv=notrunc
		(cd programs; sha256sum quorate-agent) >programs.sha256; sha256sum programs.sha256 pki/peer.key >SHA256SUMS`)
	m.Refused("sh /root/tampered/install.sh", "quorate-agent is for another processor")
	m.Run("test ! -e /usr/bin/quorate-agent; rm /root/tampered/pki/peer.key")
	m.Refused("sh /root/tampered/install.sh", "not as they were rendered")
	m.Refused("sh /root/host/install.sh", "no disk is mounted at /var/lib/quorate")
	m.Run("mkswap " + nspawn.Disk)
	m.Refused("DATA_DEVICE="+nspawn.Disk+" sh /root/host/install.sh", "neither blank nor ext4")
	m.Run("blkid -p " + nspawn.Disk + " | grep swap; mkfs.ext4 -qF " + nspawn.Disk + "; mkdir /var/lib/quorate; mount " + nspawn.Disk + " /var/lib/quorate; sh /root/host/install.sh")
	before := s.awaitMembers(11).Member("h11")
	check := s.Seed()

	if out := m.Run("systemd-analyze verify quorate-agent.service"); out != "" {
		t.Errorf("systemd-analyze verify: %s", out)
	}
	t.Log(m.Run("systemd-analyze security --threshold=20 quorate-agent.service | tail -n 1; systemd-analyze security --threshold=20 quorate-agent.service >/dev/null"))
	m.Run("cloud-init schema --config-file /root/host/cloud-init.yaml")
	local.Says(t, m.Run("systemctl status quorate-agent; stat -c user=%U /proc/$(systemctl show -P MainPID quorate-agent)"), `Status: "Serving"`, "user=quorate")

	m.Run("sh /root/host/install.sh")
	if after := s.awaitMembers(11).Member("h11"); after.EtcdPID != before.EtcdPID {
		t.Error("installing again restarted the member")
	}

	m.Run("systemctl kill --kill-who=main --signal=STOP quorate-agent")
	s.Await("the watchdog has restarted the agent", func(status local.Status) bool {
		return status.Healthy() && status.Member("h11").AgentPID != before.AgentPID
	})

	step(t, "a backup and a restore inside the unit's sandbox", func() {
		m.Run("install -d -o quorate /var/backups/quorate; systemctl restart quorate-agent")
		s.Apply("hosts: [{name: h11, address: " + nspawn.IPv4(11) + "}]\nbackup: {url: 'file:///var/backups/quorate'}")
		s.Run("backup", "now")
		s.Run("restore", "--confirm", "main")
		s.Await("the restore", func(status local.Status) bool { return status.Healthy() && status.Epoch == 1 })
	})

	m.Run("systemctl stop quorate-agent; test $(systemctl show -P Result quorate-agent) = success; umount /var/lib/quorate")
	local.Eventually(t, "the leaving sequence in the journal", func() bool { return strings.Contains(m.Journal(), "the member is Draining") })
	m.Refused("systemctl start quorate-agent", "Assertion failed")
	m.Run(`test -z "$(ls -A /var/lib/quorate)"; mount ` + nspawn.Disk + " /var/lib/quorate; systemctl start quorate-agent")
	s.awaitMembers(11)
	check()

	checkUserDataOfAWS(t, m)

	other := newSite(t)
	other.render("hosts: [{name: h11, address: " + nspawn.IPv4(11) + "}]")
	m.Copy(other.files(11), "root/other")
	m.Refused("sh /root/other/install.sh", "this machine is h11 of cluster")
}
