package hostdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/wire/pki"
)

// deliveryMark says what a directory was issued from, and that Quorate has made it. No key may begin with two dots.
const deliveryMark = "..issued"

// Delivered is a directory that holds one of spec.secrets.
type Delivered struct {
	Path string
	// Written is false if the files that were there will do.
	Written bool
}

// Deliver writes each of spec.secrets as a directory below the given one, as of the last survey.
func (h *Handle) Deliver(below string) (delivered []Delivered, _ error) {
	document, err := DocumentOf(h.Record())
	if err != nil {
		return nil, err
	}
	if len(document.Spec.Secrets) == 0 {
		return nil, fmt.Errorf("the spec lists no secrets; add them to spec.secrets, or use the files in %s", h.dir.Path("users"))
	}
	authority, err := h.dir.Authority()
	if err != nil {
		return nil, err
	}
	for _, listed := range document.Spec.Secrets {
		listed.Copied = true
		dir := pki.Dir(filepath.Join(below, listed.Namespace, listed.Name))
		written, err := deliver(dir, resolve.Secret(document, listed, authority, func(withTLS bool) string {
			return strings.Join(endpointsOf(h.Record(), withTLS), ",")
		}))
		if err != nil {
			return delivered, err
		}
		delivered = append(delivered, Delivered{string(dir), written})
	}
	return delivered, nil
}

func deliver(dir pki.Dir, delivery resolve.Delivery) (written bool, _ error) {
	now := time.Now()
	files, issued, err := delivery.Files(now)
	if err != nil {
		return false, err
	}
	there, _ := os.ReadDir(string(dir))
	mark, unmarked := dir.Read(deliveryMark)
	if unmarked != nil && len(there) > 0 {
		return false, fmt.Errorf("%s has files that Quorate did not write, and is left alone; empty it, or use another --to", dir)
	}
	if !delivery.Stale(mark, now) && len(there) == len(files)+1 {
		return false, nil
	}
	// An empty mark comes first, so that a run which is cut short is completed by the next.
	if err := dir.Write(pki.Files{deliveryMark: {}}); err != nil {
		return false, err
	}
	for _, entry := range there {
		if _, wanted := files[entry.Name()]; !wanted && entry.Name() != deliveryMark {
			err = errors.Join(err, os.Remove(filepath.Join(string(dir), entry.Name())))
		}
	}
	if err = errors.Join(err, dir.Write(files)); err != nil {
		return false, err
	}
	return true, dir.Write(pki.Files{deliveryMark: issued})
}
