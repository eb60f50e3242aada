// Package up runs a local cluster in the foreground: one agent process for each home in the record.
// It does for loopback what systemd does for hosts, and decides nothing.
package up

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/document"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	recheck = 2 * time.Second
	// portPatience lets the members of an `up` that was just killed finish dying.
	portPatience = time.Second
)

// Options says what to run.
type Options struct {
	Dir hostdir.Dir
	// Document is applied if it is set.
	Document *v1alpha1.EtcdCluster
	// Agent is the command that runs an agent, without its arguments.
	Agent []string
	Etcd  member.Binaries
	// Observe is given the cluster whenever it may have changed, and Notice what happens to its agents.
	Observe func(*v1alpha1.EtcdCluster)
	Notice  func(message string)
}

// Run returns when ctx has ended and every member has stopped.
func Run(ctx context.Context, options Options) error {
	unlock, err := lock(options.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	if err := prepare(&options); err != nil {
		return explainFullDisk(options.Dir, err)
	}
	handle, err := options.Dir.Open()
	if err != nil {
		return err
	}
	defer handle.Close()
	if err := checkPorts(handle.Record()); err != nil {
		return err
	}
	agents := &fleet{options: options, running: map[member.Name]*supervised{}}
	defer agents.stopAll()
	if err := agents.match(handle.Record()); err != nil {
		return explainFullDisk(options.Dir, err)
	}
	follow(ctx, handle, agents, options)
	return nil
}

func follow(ctx context.Context, handle *hostdir.Handle, agents *fleet, options Options) {
	pending := options.Document
	for ctx.Err() == nil {
		pause := recheck
		if pending != nil {
			if _, err := handle.Apply(ctx, pending); errors.Is(err, register.ErrNoMajority) || agentapi.IsRefusal(err) {
				pause = 100 * time.Millisecond
			} else if pending = nil; err != nil && ctx.Err() == nil {
				options.Notice("the file was not applied: " + err.Error())
			}
		}
		if cluster, err := handle.Get(ctx); err == nil && pending == nil {
			options.Observe(cluster)
		}
		if err := agents.match(handle.Record()); err != nil {
			options.Notice(explainFullDisk(options.Dir, err).Error())
		}
		handle.Await(ctx, pause)
	}
}

func lock(dir hostdir.Dir) (unlock func(), err error) {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, explainFullDisk(dir, err)
	}
	file := flock.New(dir.Path("lock"))
	switch locked, err := file.TryLock(); {
	case err != nil:
		return nil, explainFullDisk(dir, err)
	case !locked:
		return nil, fmt.Errorf("another `quorate up` is already running in %s; stop it first, use `quorate apply` to change it, or use another --dir", dir)
	}
	return func() { _ = file.Unlock() }, nil
}

// prepare makes the cluster if there is none, and refuses what cannot work before anything starts.
// It drops a document that is stored already, which if applied late could undo a later apply.
func prepare(options *Options) error {
	dir := options.Dir
	known, err := dir.Known()
	if err != nil && !errors.Is(err, hostdir.ErrNoCluster) {
		return err
	}
	if known.Record != nil && known.Record.Dedicated {
		return fmt.Errorf("%s is the directory of a cluster on dedicated machines; use another --dir for a local one", dir)
	}
	if options.Document != nil && options.Document.Spec.Dedicated() {
		return errors.New("spec.hosts: `up` runs every member on this machine; remove spec.hosts and spec.aws, or use `quorate hosts render`")
	}
	if err := dir.SetBinaries(options.Etcd); err != nil {
		return err
	}
	if known.Record == nil {
		first := *options
		options.Document = nil
		return create(first)
	}
	record := *known.Record
	if options.Document != nil {
		var changed bool
		if record, changed, err = dir.Propose(record, options.Document); err != nil {
			return err
		}
		if !changed {
			options.Document = nil
		}
	}
	wanted, err := hostdir.DocumentOf(&record)
	if err != nil {
		return err
	}
	if err := dir.CheckBinaries(record.Founding, wanted); err != nil {
		return err
	}
	return known.Write(dir.RecordPath())
}

func create(options Options) error {
	if members, _ := os.ReadDir(options.Dir.Path("data")); len(members) > 0 {
		return fmt.Errorf("%s has members' data but no record of their cluster; put cluster.json back, or use another --dir", options.Dir)
	}
	wanted := options.Document
	if wanted == nil {
		wanted = document.Default()
	}
	if err := options.Dir.CheckBinaries(nil, wanted); err != nil {
		return err
	}
	_, err := options.Dir.Create(wanted)
	return err
}

func checkPorts(record *register.Record) error {
	deadline := time.Now().Add(portPatience)
	for _, host := range record.Homes {
		for err := register.CheckPorts(host.Address); err != nil; err = register.CheckPorts(host.Address) {
			if time.Now().After(deadline) {
				return fmt.Errorf("%s needs the port %w; stop the program that has it, and run `quorate up` again", host.Name, err)
			}
			time.Sleep(portPatience / 20)
		}
	}
	return nil
}

func explainFullDisk(dir hostdir.Dir, err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("the disk that holds %s is full (%w); nothing is lost: free some space, and run `quorate up` again", dir, syscall.ENOSPC)
	}
	return err
}
