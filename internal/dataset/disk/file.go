// Package disk finds files in folders and archives, says what each holds, and reads it without
// trusting any size that it states.
package disk

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/klauspost/compress/gzip"

	"genbound/internal/hostmem"
)

const (
	// MaxBytes limits the pixels of a training or test set, and whatever is unpacked. CIFAR-10 has 0.15 GiB.
	MaxBytes = 16 << 30

	// A stream that does not state its size may expand to maxExpansion times its own, or to freeExpansion bytes.
	maxExpansion  = 100
	freeExpansion = 1 << 30

	maxDeflateRatio = 1032 // the most that the format can expand by
	likelyRatio     = 8    // MNIST's is under 5
	suspectRatio    = 16   // MNIST as CSV has about 8
	bufferSize      = 64 << 10
)

var gzipMagic = []byte{0x1f, 0x8b}

// File is a file in a folder or an archive. If it is gzipped, its content is what that expands to.
type File struct {
	Name string // with slashes
	Kind Kind
	// Holds completes "it is …", for a message about a file that is not what was wanted.
	Holds string
	Head  []byte // the content's first bytes
	// LeftOut has the files in a folder of pictures that are no pictures, or are in no class's folder.
	LeftOut []string

	open    func() (io.ReadCloser, error)
	size    int64 // of what open gives
	stored  int64 // the bytes on disk, which are fewer in a zip archive
	gzipped bool
	held    []byte // what open gives, if that is in memory
	err     error  // why it cannot be read

	folder   fs.FS    // that holds a folder of pictures
	pictures []string // the paths within that
}

// Reader reads a file's content.
type Reader struct {
	*bufio.Reader
	file   *File
	closer io.Closer
}

// Open starts reading. The caller closes the reader.
func (f *File) Open() (*Reader, error) {
	if f.err != nil {
		return nil, f.err
	}
	raw, err := f.open()
	if err != nil {
		return nil, err
	}
	reader := &Reader{bufio.NewReaderSize(raw, bufferSize), f, raw}
	if f.gzipped {
		unzipped, err := gzip.NewReader(reader.Reader)
		if err != nil {
			reader.Close()
			return nil, Damaged(err)
		}
		reader.Reader = bufio.NewReaderSize(unzipped, bufferSize)
	}
	return reader, nil
}

// Close releases the file.
func (r *Reader) Close() { _ = r.closer.Close() }

// FetchAgain is the advice for most files that do not hold what their names say.
const FetchAgain = "download or copy it again"

// Unusable is the error for a file that is not what was wanted. A format that is known but not read
// has advice of its own.
func (f *File) Unusable(wanted, advice string) error {
	if f.err != nil {
		return f.err
	}
	return fmt.Errorf("it is %s, not %s; %s", f.Holds, wanted, f.Advice(advice))
}

// CanHold says whether the file is large enough for the bytes that a header promises.
func (f *File) CanHold(promised float64) bool {
	capacity := min(float64(f.size), float64(f.stored)*maxDeflateRatio)
	if f.gzipped {
		capacity *= maxDeflateRatio
	}
	return promised <= capacity
}

// SizeHint is as many bytes as are worth allocating before any have arrived.
func (f *File) SizeHint() int {
	if f.gzipped {
		return int(min(f.stored*likelyRatio, MemoryLimit()))
	}
	return int(min(f.size, f.stored*likelyRatio, MemoryLimit()))
}

// MemoryLimit is the most bytes that one array may take.
func MemoryLimit() int64 { return min(MaxBytes, hostmem.Limit()/2) }

// TooLarge is the error for something past [MemoryLimit].
func TooLarge(what string) error {
	return fmt.Errorf("%s is past the limit of %d GiB or half of this process's memory; use fewer examples", what, MaxBytes>>30)
}

// tooLarge marks a sound file that does not fit in memory.
type tooLarge struct{ error }

// Damaged is the error for a file that is of the right kind, but not whole.
func Damaged(cause error) error {
	if unfit, ok := errors.AsType[tooLarge](cause); ok {
		return unfit
	}
	if errors.Is(cause, errExpansion) {
		return cause
	}
	return fmt.Errorf("it is damaged or cut off (%w); %s", cause, FetchAgain)
}

// expansionLimit is the most that a compressed stream may expand to.
func (f *File) expansionLimit() int64 {
	return min(max(freeExpansion, maxExpansion*f.stored), MaxBytes)
}

var errExpansion = errors.New("it expands past the limit")

func (f *File) expandsTooFar() error {
	return fmt.Errorf("%w of %d MiB for a compressed file of its size; if it is sound, unpack it first", errExpansion, f.expansionLimit()>>20)
}

// Limited gives the content, and fails if that expands past the limit. Once it has expanded more than
// data usually does, its full size is measured first, so a caller never keeps much of such a file.
func (r *Reader) Limited() io.Reader {
	return &limited{from: r, unchecked: min(suspectRatio*r.file.stored, r.file.expansionLimit())}
}

type limited struct {
	from      *Reader
	unchecked int64
	err       error
}

func (l *limited) Read(buffer []byte) (int, error) {
	if l.unchecked < 0 {
		l.unchecked, l.err = math.MaxInt64, l.from.file.checkExpansion()
	}
	if l.err != nil {
		return 0, l.err
	}
	read, err := l.from.Read(buffer)
	l.unchecked -= int64(read)
	return read, err
}

func (f *File) checkExpansion() error {
	if !f.gzipped && f.size == f.stored {
		return nil
	}
	again, err := f.Open()
	if err != nil {
		return err
	}
	defer again.Close()
	if size, _ := io.CopyN(io.Discard, again, f.expansionLimit()+1); size > f.expansionLimit() {
		return f.expandsTooFar()
	}
	return nil // other faults show in the stream itself
}

// ReadUpTo reads until it has count bytes or the stream ends. Past the sizeHint size, its memory grows
// only as bytes arrive.
func ReadUpTo(from io.Reader, count, sizeHint int) ([]byte, error) {
	content := []byte{}
	for len(content) < count {
		if len(content) == cap(content) {
			room := min(count, max(4*cap(content), sizeHint+bytes.MinRead))
			if err := hostmem.Check(int64(room)); err != nil {
				return nil, tooLarge{fmt.Errorf("it needs %w; use fewer examples, or ask for more", err)}
			}
			content = append(make([]byte, 0, room), content...)
		}
		read, err := from.Read(content[len(content):cap(content)])
		content = content[:len(content)+read]
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return content, err
		}
	}
	return content, nil
}

// ReadAll gives the whole content, which the caller must not change.
func (f *File) ReadAll() ([]byte, error) {
	if f.held != nil && !f.gzipped {
		return f.held, nil
	}
	if f.size > MemoryLimit() {
		return nil, TooLarge("its size")
	}
	reader, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	content, err := ReadUpTo(reader.Limited(), int(MemoryLimit())+1, f.SizeHint())
	switch {
	case err != nil:
		return nil, Damaged(err)
	case int64(len(content)) > MemoryLimit():
		return nil, TooLarge("its size")
	}
	return content, nil
}
