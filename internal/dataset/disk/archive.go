package disk

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/klauspost/compress/zip"
)

// Unpack calls use with the files of a zip or tar archive. Nothing is written to disk.
func (f *File) Unpack(use func([]*File) error) error {
	if f.Kind != Zip && f.Kind != Tar {
		return f.Unusable("an archive", FetchAgain)
	}
	reader, err := f.Open()
	if err != nil {
		return err
	}
	defer reader.Close()
	list := f.zipMembers
	if f.Kind == Tar {
		list = f.tarMembers
	}
	members, err := list(reader)
	if err != nil {
		return err
	}
	return use(sorted(members))
}

// FirstMember is the name of a tar archive's first entry, usually the folder that it unpacks to.
func (f *File) FirstMember() string {
	header, err := tar.NewReader(bytes.NewReader(f.Head)).Next()
	if err != nil {
		return ""
	}
	return memberName(header.Name)
}

func memberName(name string) string { return path.Clean("/" + name)[1:] }

// section is the content, for reading at any place.
func (r *Reader) section() (*io.SectionReader, error) {
	if content, seekable := r.closer.(io.ReaderAt); seekable && !r.file.gzipped {
		return io.NewSectionReader(content, 0, r.file.size), nil
	}
	whole, err := r.file.ReadAll()
	return io.NewSectionReader(bytes.NewReader(whole), 0, int64(len(whole))), err
}

// zipMembers leaves the members in the archive until they are read.
func (f *File) zipMembers(reader *Reader) (members []*File, err error) {
	content, err := reader.section()
	if err != nil {
		return nil, err
	}
	size := content.Size()
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return nil, Damaged(err)
	}
	if len(archive.File) > MaxFiles {
		return nil, errTooManyFiles
	}
	for _, entry := range archive.File {
		name := memberName(entry.Name)
		if hidden(name) || entry.FileInfo().IsDir() {
			continue
		}
		open := func() (io.ReadCloser, error) {
			content, err := entry.Open()
			if err != nil {
				return nil, Damaged(err)
			}
			return content, nil
		}
		member := &File{
			Name: name, open: open,
			size: int64(min(entry.UncompressedSize64, 1<<62)), stored: int64(min(entry.CompressedSize64, uint64(size))),
		}
		const encrypted = 1
		if entry.Flags&encrypted != 0 || entry.Method != zip.Store && entry.Method != zip.Deflate {
			member.err = errors.New("it is encrypted, or compressed by another method than deflate; " +
				"unpack the archive first")
		}
		members = append(members, member.sniff())
	}
	return members, nil
}

// tarMembers holds the members in memory, since a gzipped archive can only be read from its start.
func (f *File) tarMembers(reader *Reader) (members []*File, err error) {
	stream := reader.Limited()
	archive, total := tar.NewReader(stream), int64(0)
	for count := 0; count <= MaxFiles; count++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if _, err = io.Copy(io.Discard, stream); err == nil { // the end has gzip's checksum
				return members, nil
			}
		}
		if err != nil {
			return nil, Damaged(err)
		}
		name := memberName(header.Name)
		switch promised := float64(total) + float64(header.Size); {
		case !f.CanHold(promised):
			return nil, Damaged(fmt.Errorf("it promises %d bytes for %s, more than the file can hold",
				header.Size, name))
		case promised > float64(f.expansionLimit()):
			return nil, f.expandsTooFar()
		case promised > float64(MemoryLimit()):
			return nil, TooLarge("its content")
		}
		total += header.Size
		if header.Typeflag != tar.TypeReg || hidden(name) {
			continue
		}
		content, err := ReadUpTo(archive, int(header.Size), f.SizeHint())
		if err != nil {
			return nil, Damaged(fmt.Errorf("in %s: %w", name, err))
		}
		members = append(members, InMemory(name, content))
	}
	return nil, errTooManyFiles
}

// InMemory is a file with the given content.
func InMemory(name string, content []byte) *File {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	size := int64(len(content))
	return (&File{Name: name, open: open, size: size, stored: size, inMemory: content}).sniff()
}
