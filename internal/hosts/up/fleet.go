package up

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/sys/durable"
	"quorate.dev/quorate/internal/wire/pki"
)

// fleet is the agents that run.
type fleet struct {
	options Options
	running map[member.Name]*supervised
	ended   sync.WaitGroup
}

// match starts an agent for each host that has none, and stops those whose host is gone.
func (f *fleet) match(record *register.Record) error {
	for name, agent := range f.running {
		if record.Home(name) == nil {
			agent.stop()
			delete(f.running, name)
			f.options.Notice(fmt.Sprintf("%s has left; its data is kept in %s", name, f.options.Dir.DataDir(name)))
		}
	}
	var absent []plan.Entry
	var prepared errgroup.Group
	for _, host := range record.Homes {
		if f.running[host.Name] == nil {
			absent = append(absent, host)
			prepared.Go(func() error { return f.configure(host) })
		}
	}
	if err := prepared.Wait(); err != nil {
		return err
	}
	for _, host := range absent {
		ctx, stop := context.WithCancel(context.Background())
		agent := &supervised{
			name: host.Name, stop: stop, notice: f.options.Notice,
			argv:    slices.Concat(f.options.Agent, []string{"run", "--config", f.configPath(host.Name)}),
			logPath: f.options.Dir.Path("logs", string(host.Name)+".log"),
		}
		f.running[host.Name] = agent
		f.ended.Go(func() {
			if release, err := register.ReservePorts(host.Address); err == nil { // Whoever else holds it keeps others off too.
				defer release()
			}
			agent.keepRunning(ctx)
		})
	}
	return nil
}

func (f *fleet) stopAll() {
	for _, agent := range f.running {
		agent.stop()
	}
	f.ended.Wait()
}

func (f *fleet) configPath(name member.Name) string {
	return f.options.Dir.Path("run", string(name), "config.json")
}

// configure is done at every start, since the directory or the program may have moved.
func (f *fleet) configure(host plan.Entry) error {
	dir := f.options.Dir
	config := member.Config{
		Format: member.ConfigFormat, Name: host.Name, Address: host.Address, ListenHost: host.Address.Host,
		DataDir: dir.DataDir(host.Name), RunDir: filepath.Dir(f.configPath(host.Name)), CertDir: dir.Path("pki", "members", string(host.Name)),
		Etcd: f.options.Etcd, RecordFile: dir.RecordPath(),
	}
	if err := handOverAuthority(dir, pki.Dir(config.CertDir)); err != nil {
		return fmt.Errorf("issue the certificates of %s: %w", host.Name, err)
	}
	encoded, err := json.MarshalIndent(config, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(f.configPath(host.Name), encoded)
}

// handOverAuthority gives a member the CAs, from which it issues its own certificates.
func handOverAuthority(dir hostdir.Dir, certDir pki.Dir) error {
	authority, err := dir.Authority()
	if err == nil {
		_, err = certDir.Refresh(authority, time.Now())
	}
	return err
}
