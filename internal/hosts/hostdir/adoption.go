package hostdir

import (
	"context"
	"fmt"
	"time"

	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/core/forecast"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/wire/pki"
)

const lookLimit = 3 * time.Second

// PreviewAdoption completes the preview of a new cluster with what its agents would see of the old
// members. It looks from this machine, and changes nothing.
func PreviewAdoption(ctx context.Context, preview *cluster.Preview) error {
	adopt := preview.Proposed.Spec.Adopt
	if adopt == nil {
		return nil
	}
	authority, err := pki.NewAuthority(time.Now())
	if err == nil {
		authority, err = withUsersOwn(authority, preview.Proposed, nil)
	}
	var files pki.Files
	if err == nil {
		files, err = authority.ForMember(nil, nil, time.Now())
	}
	if err != nil {
		return fmt.Errorf("read the credentials: %w", err)
	}
	var old []member.Report
	for _, endpoint := range adopt.Endpoints {
		old = append(old, lookAt(ctx, endpoint, pki.Old{Source: files}))
	}
	seen := &preview.Observation
	if step, local := plan.Next(preview.Spec, *seen).Step.(plan.CreateHomes); local {
		*seen = forecast.Apply(*seen, step)
		for i := range seen.Homes {
			seen.Homes[i].Address = member.Address{Host: "127.0.0.1", Port: i * member.PortsPerMember}
		}
	}
	for _, report := range seen.Reports() {
		report.Old = old
	}
	seen.Rotation = authority.Rotation()
	return nil
}

func lookAt(ctx context.Context, endpoint string, credentials pki.Source) member.Report {
	link, err := etcdlink.DialOld(endpoint, credentials)
	if err == nil {
		defer link.Close()
	}
	look, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	report := etcdlink.DescribeOld(look, endpoint, link, err)
	if report.Settings != nil {
		report.Settings = link.Settings(ctx)
	}
	return report
}
