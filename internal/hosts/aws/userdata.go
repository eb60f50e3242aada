package aws

import (
	"fmt"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostfiles"
)

// CloudFormation fills in what is written ${...}.
const (
	installService = `[Service]
Type=oneshot
TimeoutStartSec=20min
UMask=0077
StandardOutput=journal+console
Environment=DATA_DEVICE=/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_vol${Volume}
ExecStart=/usr/bin/env aws s3 sync --region ${AWS::Region} --only-show-errors --exact-timestamps --delete s3://${Files}/%[1]s/ %[2]s
ExecStart=/bin/sh %[2]s/install.sh
`
	installTimer = `[Timer]
OnActiveSec=1s
OnUnitInactiveSec=2min
[Install]
WantedBy=timers.target
`
)

// userData has a machine fetch its files from the stack's bucket, now and every two minutes. It holds
// nothing that an edit of the spec changes, since new user data stops the instance.
func userData(name member.Name) ([]byte, error) {
	return hostfiles.CloudInit(hostfiles.Files{
		"/etc/systemd/system/quorate-install.service": fmt.Appendf(nil, installService, name, hostfiles.InstallDir),
		"/etc/systemd/system/quorate-install.timer":   []byte(installTimer),
	}, "0644", "systemctl", "enable", "--now", "--no-block", "quorate-install.timer")
}
