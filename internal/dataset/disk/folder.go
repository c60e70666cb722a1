package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// MaxFiles limits the files of an archive, and those looked at below a folder.
const MaxFiles = 20_000

var errTooManyFiles = fmt.Errorf("it holds more than %d files; "+
	"give the folder or file of the data set itself, and unpack an archive of pictures", MaxFiles)

// List gives the files of a folder and of the given number of levels below it, in the order of their names.
func List(folder fs.FS, levels int) ([]*File, error) {
	var files []*File
	seen, folders := 0, []string{"."}
	for level := 0; level <= levels; level++ {
		var below []string
		for _, parent := range folders {
			entries, err := fs.ReadDir(folder, parent)
			if err != nil && level == 0 { // a deeper one may be somebody else's, such as lost+found
				return nil, err
			}
			if seen += len(entries); seen > MaxFiles && level > 0 {
				return nil, errTooManyFiles
			}
			for _, entry := range entries {
				name := path.Join(parent, entry.Name())
				if hidden(name) {
					continue
				}
				if file, isFolder := Stat(folder, name); isFolder {
					below = append(below, name)
				} else {
					files = append(files, file)
				}
			}
		}
		folders = below
	}
	return sorted(files), nil
}

// Stat looks at one name, following links.
func Stat(folder fs.FS, name string) (file *File, isFolder bool) {
	info, err := fs.Stat(folder, name)
	switch {
	case err != nil:
		return &File{Name: name, Description: "unreadable", err: err}, false
	case info.IsDir():
		if found := picturesIn(folder, name); found.pictures != nil {
			return found.asFile(folder, name), false
		}
		return nil, true
	case !info.Mode().IsRegular(): // opening a pipe would wait for ever
		return &File{Name: name, Description: "a pipe or a device", err: errNotRegular}, false
	}
	open := func() (io.ReadCloser, error) { return folder.Open(name) }
	file = &File{Name: name, size: info.Size(), stored: info.Size(), open: open}
	return file.sniff(), false
}

var errNotRegular = errors.New("it is a pipe or a device; save its content to a file")

// hidden reports whether a path is hidden, as unfinished downloads and macOS's resource files are.
func hidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.HasPrefix(part, ".") || part == "__MACOSX"
	})
}

func sorted(files []*File) []*File {
	slices.SortStableFunc(files, func(a, b *File) int { return strings.Compare(a.Name, b.Name) })
	return files
}
