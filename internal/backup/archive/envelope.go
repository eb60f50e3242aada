package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"
)

// Format is the version that this release writes and reads.
const Format = 1

const (
	banner    = "quorate-backup %d %s\n"
	plain     = "zstd"
	encrypted = "zstd+age"
	// window bounds the memory of both ends.
	window     = 1 << 20
	bufferSize = 256 << 10
)

// The reasons for which an object is refused.
var (
	ErrDamaged     = errors.New("it is truncated or altered")
	ErrWrongKey    = errors.New("it is encrypted, and no key in age.key opens it")
	ErrNewerFormat = errors.New("a later release of Quorate wrote it; use that release")
)

// Seal writes an object: a banner, the compressed and perhaps encrypted content, and a checksum. The
// checksum covers the key too, so that an object under another's name is refused.
func Seal(to io.Writer, key string, recipients []age.Recipient, write func(content io.Writer) error) error {
	sum := checksumFor(key)
	buffered := bufio.NewWriterSize(io.MultiWriter(to, sum), bufferSize)
	var body io.Writer = buffered
	var cipher io.WriteCloser
	if len(recipients) == 0 {
		fmt.Fprintf(buffered, banner, Format, plain)
	} else {
		fmt.Fprintf(buffered, banner, Format, encrypted)
		var err error
		if cipher, err = age.Encrypt(buffered, recipients...); err != nil {
			return err
		}
		body = cipher
	}
	if err := compress(body, write); err != nil {
		return err
	}
	if cipher != nil {
		if err := cipher.Close(); err != nil {
			return err
		}
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	_, err := to.Write(sum.Sum(nil))
	return err
}

func compress(to io.Writer, write func(io.Writer) error) error {
	encoder, err := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(window),
		zstd.WithEncoderConcurrency(2), zstd.WithZeroFrames(true))
	if err != nil {
		return err
	}
	err = write(encoder)
	if closeErr := encoder.Close(); err == nil {
		err = closeErr
	}
	return err
}

func checksumFor(key string) hash.Hash {
	sum := sha256.New()
	sum.Write([]byte(key + "\n"))
	return sum
}

// Unseal passes an object's content to read, which must treat it as unchecked until Unseal has returned
// nil. With a nil read, it checks only the checksum, and needs no key.
func Unseal(from io.Reader, key string, identities []age.Identity, read func(content io.Reader) error) error {
	checked := &checkedReader{from: bufio.NewReaderSize(from, bufferSize), sum: checksumFor(key)}
	var err error
	if read != nil {
		err = unwrap(bufio.NewReader(checked), identities, read)
	}
	if errors.Is(err, ErrNewerFormat) {
		return err
	}
	// Damage can pass for any other error, so the checksum has the last word.
	if _, checkErr := io.Copy(io.Discard, checked); checkErr != nil {
		return checkErr
	}
	return err
}

func unwrap(from *bufio.Reader, identities []age.Identity, read func(io.Reader) error) error {
	line, _ := from.ReadSlice('\n')
	var format int
	var encoding string
	_, _ = fmt.Sscanf(string(line), banner, &format, &encoding)
	var body io.Reader = from
	switch {
	case format > Format:
		return fmt.Errorf("it has format %d: %w", format, ErrNewerFormat)
	case format != Format || encoding != plain && encoding != encrypted:
		return ErrDamaged
	case encoding == encrypted:
		var err error
		if body, err = age.Decrypt(from, identities...); err != nil {
			return ErrWrongKey
		}
	}
	// With more concurrency, the decoder could still be reading when the checksum's turn comes.
	decoder, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8*window), zstd.WithDecoderLowmem(false))
	if err != nil {
		return err
	}
	defer decoder.Close()
	return read(decoder)
}

// checkedReader passes on all but the checksum at the end, and ends with ErrDamaged unless that matches.
type checkedReader struct {
	from *bufio.Reader
	sum  hash.Hash
	err  error
}

func (c *checkedReader) Read(p []byte) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	ahead, err := c.from.Peek(max(c.from.Buffered(), sha256.Size+1))
	if len(ahead) > sha256.Size {
		n := copy(p, ahead[:len(ahead)-sha256.Size])
		c.sum.Write(p[:n])
		_, err = c.from.Discard(n)
		return n, err
	}
	if c.err = err; errors.Is(err, io.EOF) && !bytes.Equal(ahead, c.sum.Sum(nil)) {
		c.err = ErrDamaged
	}
	return 0, c.err
}
