package disk

import (
	"context"
	"os"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
)

// Probe times syncs of one block, for when etcd makes none. Its methods must not be called concurrently.
type Probe struct {
	asks    chan struct{}
	answers chan time.Duration
	// began is zero unless a sync is under way.
	began time.Time
}

// NewProbe returns at once, however slow the disk is.
func (d *Disk) NewProbe() *Probe {
	p := &Probe{asks: make(chan struct{}, 1), answers: make(chan time.Duration, 1)}
	go func() {
		var file *os.File
		defer func() { _ = file.Close() }()
		for range p.asks {
			if file == nil {
				file = namelessFile(d.dir)
			}
			p.answers <- timeSync(file)
		}
	}()
	return p
}

// namelessFile leaves nothing behind, and is nil on a disk that is full.
func namelessFile(dir string) *os.File {
	file, err := os.CreateTemp(dir, "probe-")
	if err != nil {
		return nil
	}
	_ = os.Remove(file.Name())
	timeSync(file) // The first sync also allocates the block.
	return file
}

func timeSync(file *os.File) time.Duration {
	began := time.Now()
	if _, err := file.WriteAt(make([]byte, 4096), 0); err != nil || fileutil.Fdatasync(file) != nil {
		return 0
	}
	return time.Since(began)
}

// Sync returns how long a sync takes or, once ctx has ended, has taken so far. It is zero if the sync fails.
func (p *Probe) Sync(ctx context.Context) time.Duration {
	if p.began.IsZero() {
		p.began = time.Now()
		p.asks <- struct{}{}
	}
	select {
	case took := <-p.answers:
		p.began = time.Time{}
		return took
	case <-ctx.Done():
		return time.Since(p.began)
	}
}

// Close may be called on nil.
func (p *Probe) Close() {
	if p != nil {
		close(p.asks)
	}
}
