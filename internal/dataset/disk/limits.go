package disk

import (
	"errors"
	"fmt"
	"io"
	"math"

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
)

// CanHold says whether the file is large enough for the bytes that a header promises.
func (f *File) CanHold(promised float64) bool {
	capacity := min(float64(f.size), float64(f.stored)*maxDeflateRatio)
	if f.gzipped {
		capacity *= maxDeflateRatio
	}
	return promised <= capacity
}

// SizeHint is how many bytes of content to allocate before reading.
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
	return fmt.Errorf("%s is past the limit of %d GiB or half of this process's memory; use fewer examples",
		what, MaxBytes>>30)
}

// expansionLimit is the most that a compressed stream may expand to.
func (f *File) expansionLimit() int64 {
	return min(max(freeExpansion, maxExpansion*f.stored), MaxBytes)
}

var errExpansion = errors.New("it expands past the limit")

func (f *File) expandsTooFar() error {
	return fmt.Errorf("%w of %d MiB for a compressed file of its size; if it is sound, unpack it first",
		errExpansion, f.expansionLimit()>>20)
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
