package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

// Cloud is what only a cloud's own library can do.
type Cloud struct {
	// Open is given the URL without its path.
	Open func(context.Context, *url.URL) (*blob.Bucket, error)
	// Status is that of the HTTP answer behind an error, or zero if there was none. gocloud's own codes
	// take Google's "forbidden", and a name of Azure's that does not resolve, for "not found".
	Status func(error) int
	// TuneUpload may be nil.
	TuneUpload func(*blob.Bucket, func(any) bool)
	// MaxParts is zero where an upload may have any number.
	MaxParts int64
}

// Clouds are those that the program links, by their URLs' scheme.
var Clouds = map[string]Cloud{}

// LeftOut reports whether the URL is of a kind that Quorate supports, and that this program does not link.
func LeftOut(text string) bool {
	scheme, _, _ := strings.Cut(text, "://")
	return (scheme == "gs" || scheme == "azblob") && Clouds[scheme].Open == nil
}

// ErrRefused marks a write or a delete that the store has answered, and does not allow.
var ErrRefused = errors.New("the store does not allow it")

// ErrTooOften marks a write that may be tried again after a pause.
var ErrTooOften = errors.New("the store is written to too often")

func (s *Store) marked(err error) error {
	switch status := s.cloud.Status(err); {
	case status == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %w", ErrTooOften, err)
	case status == http.StatusForbidden || status == http.StatusPreconditionFailed || gcerrors.Code(err) == gcerrors.FailedPrecondition || errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return err
}

// missing reports whether the store has said that there is no such object.
func (s *Store) missing(err error) bool {
	return gcerrors.Code(err) == gcerrors.NotFound && (s.dir != "" || s.cloud.Status(err) == http.StatusNotFound)
}
