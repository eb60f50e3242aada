package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// patience is how long a call may make no progress. An object's size sets no limit on its time.
const patience = time.Minute

var errStalled = fmt.Errorf("nothing moved for %s", patience)

// progress ends its context when nothing has been noted for too long.
type progress struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
}

func watchProgress(ctx context.Context) *progress {
	p := &progress{}
	p.ctx, p.cancel = context.WithCancelCause(ctx)
	p.timer = time.AfterFunc(patience, func() { p.cancel(errStalled) })
	return p
}

func (p *progress) note() { p.timer.Reset(patience) }

func (p *progress) stop() {
	p.timer.Stop()
	p.cancel(nil)
}

func (p *progress) explain(err error) error {
	if err != nil && errors.Is(context.Cause(p.ctx), errStalled) {
		return errStalled
	}
	return unsigned(err)
}

type progressWriter struct {
	to    io.Writer
	watch *progress
	// limit is zero where there is none.
	size, limit int64
}

func (w *progressWriter) Write(data []byte) (int, error) {
	if w.limit > 0 && w.size+int64(len(data)) > w.limit {
		return 0, fmt.Errorf("this kind of store takes no object of over %s; compact and defragment the database, or use another kind", member.Size(w.limit))
	}
	n, err := w.to.Write(data)
	w.size += int64(n)
	w.watch.note()
	return n, err
}

type progressReader struct {
	from  io.Reader
	watch *progress
}

func (r *progressReader) Read(data []byte) (int, error) {
	if err := r.watch.ctx.Err(); err != nil {
		return 0, err
	}
	r.watch.note()
	return r.from.Read(data)
}
