package fetch

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

var errWrongContent = errors.New("the content has the wrong SHA-256")

func (f file) hasSize(size int64) bool { return f.editions[size] != "" }
func (f file) largest() int64          { return slices.Max(slices.Collect(maps.Keys(f.editions))) }

func (f file) verify(path string) error {
	content, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	return f.copyVerified(io.Discard, content)
}

func (f file) copyVerified(to io.Writer, from io.Reader) error {
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(to, hash), from)
	if err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != f.editions[size] {
		return errWrongContent
	}
	return nil
}

// part is the start of a file, kept on disk between requests and between runs.
type part struct {
	file
	disk        *os.File
	have, size  int64
	destination string
}

func openPart(f file, path, destination string) (*part, error) {
	disk, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return nil, err
	}
	have, err := disk.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, disk.Close())
	}
	return &part{f, disk, have, f.largest(), destination}, nil
}

func (p *part) Write(chunk []byte) (int, error) {
	written, err := p.disk.WriteAt(chunk, p.have)
	p.have += int64(written)
	return written, err
}

// discard starts the part afresh, and passes on the reason for that.
func (p *part) discard(reason error) error {
	p.have = 0
	return cmp.Or(p.disk.Truncate(0), reason)
}

// install gives the real name to a verified copy, or discards a wrong part. The part itself is not
// renamed: where locks hold only within one node, a process on another may still be writing to it.
func (p *part) install() error {
	pending, err := renameio.NewPendingFile(p.destination, renameio.WithTempDir(filepath.Dir(p.destination)),
		renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	switch err := p.copyVerified(pending, io.NewSectionReader(p.disk, 0, p.have)); {
	case errors.Is(err, errWrongContent):
		return p.discard(err)
	case err != nil:
		return err
	}
	p.have = 0
	return pending.CloseAtomicallyReplace()
}

// close keeps the part only if there is something to resume.
func (p *part) close() {
	_ = p.disk.Close()
	if p.have == 0 {
		_ = os.Remove(p.disk.Name())
	}
}
