package disk

import (
	"errors"
	"fmt"
	"image"
	"io/fs"
	"path"
	"regexp"
	"slices"
)

// Picture is an image file's content, with its label.
type Picture struct {
	Name, Label string
	Content     []byte
}

const picturesAtOnce = 256

var pictureName = regexp.MustCompile(`(?i)\.(png|jpe?g|bmp|gif|tiff?|webp|p[bgp]m)$`)

// EachPicture calls use with the pictures of Parquet tables or folders of classes, a few at a time, and with the total
// in the files opened so far. A table's labels are in the first of the named columns that it has.
func EachPicture(files []*File, labelNames []string, use func(some []Picture, total int) error) error {
	before := 0
	for _, f := range files {
		each, count := f.eachInTable, 0
		if f.Kind == Pictures {
			each = f.eachInFolder
		}
		err := each(labelNames, func(some []Picture, total int) error {
			count = total
			return use(some, before+total)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		before += count
	}
	return nil
}

// picturesIn lists the pictures in a folder's folders, if each of those has some, and all other files that are not
// hidden.
func picturesIn(folder fs.FS, name string) (pictures, others []string) {
	classes, _ := fs.ReadDir(folder, name)
	for _, class := range classes {
		if hidden(class.Name()) {
			continue
		}
		if info, err := fs.Stat(folder, path.Join(name, class.Name())); err == nil && !info.IsDir() {
			others = append(others, class.Name())
			continue
		}
		entries, err := fs.ReadDir(folder, path.Join(name, class.Name()))
		before := len(pictures)
		for _, entry := range entries {
			switch inner := path.Join(class.Name(), entry.Name()); {
			case hidden(inner):
			case entry.IsDir():
				return nil, nil
			case pictureName.MatchString(inner) || startsAsPicture(folder, path.Join(name, inner)):
				pictures = append(pictures, inner)
			default:
				others = append(others, inner)
			}
		}
		if err != nil || len(pictures) == before && len(entries) > 0 {
			return nil, nil
		}
	}
	return pictures, others
}

// startsAsPicture reports whether a file has the header of a format that is registered with package image.
func startsAsPicture(folder fs.FS, name string) bool {
	// opening a pipe would wait for ever
	if info, err := fs.Stat(folder, name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := folder.Open(name)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	_, format, _ := image.DecodeConfig(file)
	return format != ""
}

// ByEndings returns a folder of pictures with only those whose names end in .png or the like. Other files are
// returned as they are.
func (f *File) ByEndings() *File {
	named := *f
	named.pictures, named.LeftOut = nil, slices.Clone(f.LeftOut)
	for _, name := range f.pictures {
		if pictureName.MatchString(name) {
			named.pictures = append(named.pictures, name)
		} else {
			named.LeftOut = append(named.LeftOut, name)
		}
	}
	return &named
}

func (f *File) eachInFolder(_ []string, use func([]Picture, int) error) error {
	const mostBytes = 64 << 20
	for names := range slices.Chunk(f.pictures, picturesAtOnce) {
		var some []Picture
		for _, name := range names {
			info, err := fs.Stat(f.folder, path.Join(f.Name, name))
			if err == nil && (!info.Mode().IsRegular() || info.Size() > mostBytes) {
				return fmt.Errorf("%s is not a file of at most %d MiB; remove it", name, mostBytes>>20)
			}
			content, err := fs.ReadFile(f.folder, path.Join(f.Name, name))
			if err != nil {
				return fmt.Errorf("%q: %w; its name must be UTF-8, and the file readable", name, errors.Unwrap(err))
			}
			some = append(some, Picture{name, path.Dir(name), content})
		}
		if err := use(some, len(f.pictures)); err != nil {
			return err
		}
	}
	return nil
}
