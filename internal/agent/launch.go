package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"quorate.dev/quorate/internal/agent/gate"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/etcd/etcdproc"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/pki"
)

// founderStagger is the longest that a founder waits for each one before it.
const founderStagger = 300 * time.Millisecond

// awaitEarlierFounder staggers the founders. Each asks the others whether the cluster exists, and waits
// a second for every one that is busy asking the same.
func (a *Agent) awaitEarlierFounder(ctx context.Context, founders member.Peers) {
	place := slices.IndexFunc(founders, func(peer member.Peer) bool { return peer.PeerURL == a.config.Address.PeerURL() })
	if place < 1 {
		return
	}
	earlier, err := member.AddressOfPeer(founders[place-1].PeerURL)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(time.Duration(place)*founderStagger, cancel).Stop()
	for report := (member.Report{State: member.Waiting}); err == nil && (report.State == member.Waiting || report.State == member.Starting); {
		report, err = agentapi.NextReport.Call(ctx, a.peers.At(earlier.Agent()), agentapi.ReportQuery{After: report.Sequence})
	}
}

// run is one etcd process.
type run struct {
	id       member.RunID
	process  *etcdproc.Process
	link     *etcdlink.Link
	template member.Template
	// trust identifies the CAs that etcd has loaded.
	trust string
	// seesClientsOff is set once its clients are being sent away in good order.
	seesClientsOff atomic.Bool
}

var errNotRunning = errors.New("etcd is not running")

// launch starts etcd. With an error, it gives the fault that etcd would have shown.
func (a *Agent) launch(ctx context.Context, work lifecycle.Launch) (member.Fault, error) {
	launch := etcdproc.Launch{Config: a.config, Template: work.Template, DataDir: a.disk.EtcdDir(), Grant: work.Grant, PlainPeer: work.PlainPeer}
	switch grant := work.Grant; {
	case grant == nil:
	case grant.Staged:
		if err := a.backups.Install(grant.Token, launch.DataDir); err != nil {
			return member.Crashed, err
		}
		launch.Grant = nil
	case grant.Learner == 0:
		a.awaitEarlierFounder(ctx, grant.Members)
	default:
		a.backups.DropOvertaken(*grant)
	}
	command, missing := etcdproc.Command(a.config.Etcd, work.Template.Version)
	args, err := etcdproc.Args(launch)
	if err = cmp.Or(missing, err); err != nil {
		return member.Rejected, err
	}
	if err := a.inspectCertificates(); err != nil {
		return member.Crashed, err
	}
	sockets, err := a.socketsFor(work.Template)
	if err != nil {
		return member.Crashed, err
	}
	r := &run{id: work.Run, template: work.Template, trust: a.known().certificates.Trust}
	if r.link, err = etcdlink.Dial(pki.Dir(a.config.CertDir), work.Template.ClientTLS); err != nil {
		return member.Crashed, err
	}
	r.process, err = etcdproc.Start(etcdproc.Options{Argv: slices.Concat(command, args), Dir: a.config.RunDir, Log: a.etcdLog, OnNews: a.checkNow.send})
	if err != nil {
		r.link.Close()
		return member.Rejected, err
	}
	a.gate.Route(sockets)
	a.update(func(f *facts) { f.run = r })
	a.metrics.starts.Inc()
	return "", nil
}

func (a *Agent) socketsFor(template member.Template) (sockets gate.Sockets, err error) {
	if sockets.GRPC = etcdproc.ClientSocket; etcdproc.Splits(template) {
		sockets.HTTP = etcdproc.HTTPSocket
	}
	if template.AlsoPlain {
		sockets.Bridge, err = pki.BridgeTLS(pki.Dir(a.config.CertDir))
	}
	return sockets, err
}

func (a *Agent) awaitExit(ctx context.Context, r *run) lifecycle.Exit {
	exit := r.process.Exit()
	r.link.Close()
	if r.seesClientsOff.Load() { // The turn ends with this call, and etcd does not wait for a client that stalls.
		a.awaitHangUps(ctx)
	}
	// A failing disk gives the same last words, and may fail under every member.
	if exit.Detail == etcdproc.MemoryFault && dbfile.CutShort(a.disk.Database()) {
		exit.Fault, exit.Detail = member.Corrupt, "its database file is cut short"
	}
	a.update(func(f *facts) { f.run, f.usage, f.uncompacted = nil, member.Usage{}, false })
	return exit
}
