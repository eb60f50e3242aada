package rebuild

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

// FromFile rebuilds what `etcdctl snapshot save` wrote, as it is or packed. The repo's URL names the file. A bare
// database has no checksum, and is taken only if unchecked is set.
func FromFile(ctx context.Context, from *repo.Repo, path string, unchecked bool) (Rebuilt, error) {
	stream, err := createStreamFile(path)
	if err != nil {
		return Rebuilt{}, err
	}
	err = from.Get(ctx, "", func(object io.Reader) error { return unpack(stream, bufio.NewReaderSize(object, 1<<20), path+".zip") })
	for _, damage := range []error{io.ErrUnexpectedEOF, gzip.ErrChecksum, zstd.ErrCRCMismatch, zip.ErrChecksum} {
		if errors.Is(err, damage) {
			err = fmt.Errorf("%w: %w", archive.ErrDamaged, err)
		}
	}
	bare := err == nil && len(stream.rest) == 0 && stream.size > 0
	if err = stream.finish(err); err == nil {
		return openWhole(path, from.Name)
	}
	// bbolt takes the file's length on trust, and a snapshot that was cut short at a page looks bare too.
	revision, whole := dbfile.Whole(path)
	switch {
	case !bare || !whole:
		return Rebuilt{}, from.Blame(from.Name, err)
	case !unchecked:
		return Rebuilt{}, fmt.Errorf("%s is a bare database at revision %d, as etcd keeps it in member/snap/db. It has no checksum, so "+
			"damage may go unseen; to use it all the same, add --unchecked, or `unchecked: true` in a manifest", from.Name, revision)
	}
	return openUnsummed(path, from.Name)
}

// unpack goes by a file's first bytes, since other tools name their snapshots as they please.
func unpack(to io.Writer, from *bufio.Reader, spool string) (err error) {
	magic, _ := from.Peek(4)
	content := io.NopCloser(from)
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		content, err = gzip.NewReader(from)
	case string(magic) == "\x28\xb5\x2f\xfd":
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(from, zstd.WithDecoderMaxWindow(128<<20))
		content = decoder.IOReadCloser()
	case string(magic) == "PK\x03\x04":
		return unzip(to, from, spool)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", archive.ErrDamaged, err)
	}
	defer content.Close()
	_, err = io.Copy(to, content)
	return err
}

// unzip takes the largest file. A zip is read from its end, so it has to be on the disk first.
func unzip(to io.Writer, from io.Reader, spool string) error {
	file, err := createScratch(spool)
	if err != nil {
		return err
	}
	defer os.Remove(spool)
	_, err = io.Copy(file, from)
	if err = errors.Join(err, file.file.Close()); err != nil {
		return err
	}
	packed, err := zip.OpenReader(spool)
	if err != nil {
		return fmt.Errorf("%w: %w", archive.ErrDamaged, err)
	}
	defer packed.Close()
	if len(packed.File) == 0 {
		return fmt.Errorf("%w: the zip holds no file", archive.ErrDamaged)
	}
	content, err := slices.MaxFunc(packed.File, func(a, b *zip.File) int { return cmp.Compare(a.UncompressedSize64, b.UncompressedSize64) }).Open()
	if err != nil {
		return fmt.Errorf("%w: %w", archive.ErrDamaged, err)
	}
	defer content.Close()
	_, err = io.Copy(to, content)
	return err
}
