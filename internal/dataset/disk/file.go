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

	"github.com/klauspost/compress/gzip"

	"genbound/internal/hostmem"
)

const bufferSize = 64 << 10

var gzipMagic = []byte{0x1f, 0x8b}

// File is a file in a folder or an archive. If it is gzipped, its content is what that expands to.
type File struct {
	Name string // with slashes
	Kind Kind
	// Description completes "it is …", for a message about a file that is not what was wanted.
	Description string
	Head        []byte // the content's first bytes
	// A folder of pictures has their paths within it, and those of the files that are no pictures, or are in no class's
	// folder.
	Pictures, LeftOut []string

	open     func() (io.ReadCloser, error)
	size     int64 // of what open gives
	stored   int64 // the bytes on disk, which are fewer in a zip archive
	gzipped  bool
	inMemory []byte // what open gives, if that is in memory
	err      error  // why it cannot be read

	folder fs.FS // the parent of a folder of pictures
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
	return fmt.Errorf("it is %s, not %s; %s", f.Description, wanted, f.Advice(advice))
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

// ReadUpTo reads until it has count bytes or the stream ends. Past sizeHint, its memory grows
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
	if f.inMemory != nil && !f.gzipped {
		return f.inMemory, nil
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
