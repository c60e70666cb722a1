package disk

import (
	"errors"
	"fmt"
	"image"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Picture is an image file's content.
type Picture struct {
	Name    string
	Content []byte
}

const (
	picturesAtOnce  = 256
	maxPictureBytes = 256 << 20
	bytesAtOnce     = 64 << 20
)

var (
	pictureName = regexp.MustCompile(`(?i)\.(png|jpe?g|bmp|gif|tiff?|webp|p[bgp]m)$`)
	splitName   = regexp.MustCompile(`(?i)(^|[^a-z])(train(ing)?|test(ing)?|val(id|idation)?|dev)([^a-z]|$)`)
)

// listing is the files below a folder that are not hidden, by their paths within it.
type listing struct {
	pictures, others []string
	hasFolders       bool
}

// add lists a folder in the order of its names, and what lies that many levels below it.
func (l *listing) add(folder fs.FS, root, inner string, levels int) error {
	entries, err := fs.ReadDir(folder, path.Join(root, inner))
	for _, entry := range entries {
		name, isFolder := path.Join(inner, entry.Name()), entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			info, err := fs.Stat(folder, path.Join(root, name))
			isFolder = err == nil && info.IsDir()
		}
		switch l.hasFolders = l.hasFolders || entry.IsDir() && !hidden(name); {
		case hidden(name):
		case isFolder && levels > 0:
			err = errors.Join(err, l.add(folder, root, name, levels-1))
		case isFolder:
			l.others = append(l.others, name+"/")
		case pictureName.MatchString(name) || startsAsPicture(folder, path.Join(root, name)):
			l.pictures = append(l.pictures, name)
		default:
			l.others = append(l.others, name)
		}
	}
	return err
}

// pictureLevels is how far below a class's folder its pictures may lie.
const pictureLevels = 4

// picturesIn lists a folder that has a folder of pictures for each class. It has no pictures if it is something else.
func picturesIn(folder fs.FS, name string) (all listing) {
	entries, _ := fs.ReadDir(folder, name)
	var classes []string
	for _, entry := range entries {
		if info, err := fs.Stat(folder, path.Join(name, entry.Name())); hidden(entry.Name()) {
			continue
		} else if err == nil && !info.IsDir() {
			all.others = append(all.others, entry.Name())
		} else {
			classes = append(classes, entry.Name())
		}
	}
	// Folders of splits and sets are to be searched, so it takes more to see classes whose folders are untidy.
	mayBeUntidy := len(classes) > 1 && !slices.ContainsFunc(classes, splitName.MatchString)
	isSplit := mayBeUntidy && splitName.MatchString(path.Base(name))
	for _, class := range classes {
		var own listing
		err := own.add(folder, name, class, 0)
		if err != nil || own.hasFolders && !mayBeUntidy || own.pictures == nil && own.others != nil && !isSplit {
			return listing{}
		}
		if slices.ContainsFunc(own.others, func(other string) bool { return path.Clean(other) != other }) {
			if own = (listing{}); own.add(folder, name, class, pictureLevels) != nil {
				return listing{}
			}
		}
		if own.pictures == nil && own.others == nil {
			own.others = []string{class + "/"}
		}
		all.pictures, all.others = append(all.pictures, own.pictures...), append(all.others, own.others...)
	}
	slices.Sort(all.others)
	return all
}

func (l listing) asFile(folder fs.FS, name string) *File {
	return &File{
		Name: name, Kind: Pictures, Description: "a folder of pictures", folder: folder, Pictures: l.pictures,
		LeftOut: l.others,
	}
}

// AllPictures lists the pictures in and below a folder whatever their classes, or the one that a file is.
func AllPictures(parent fs.FS, name string) (*File, error) {
	var all listing
	if info, err := fs.Stat(parent, name); err == nil && info.IsDir() {
		err := all.add(parent, name, ".", 2*pictureLevels)
		return all.asFile(parent, name), err
	}
	if startsAsPicture(parent, name) {
		all.pictures = []string{name}
	}
	return all.asFile(parent, "."), nil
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
	_, format, err := image.DecodeConfig(file)
	return format != "" && (err == nil || format != "bmp") // much text starts with BM
}

// ByEndings returns a folder of pictures with only those whose names end in .png or the like, and that lie in a class's
// own folder.
func (f *File) ByEndings() *File {
	named := *f
	named.Pictures, named.LeftOut = nil, slices.Clone(f.LeftOut)
	for _, name := range f.Pictures {
		if pictureName.MatchString(name) && strings.Count(name, "/") == 1 {
			named.Pictures = append(named.Pictures, name)
		} else {
			named.LeftOut = append(named.LeftOut, name)
		}
	}
	return &named
}

// EachPicture calls use with the pictures of a folder, a few at a time.
func (f *File) EachPicture(use func([]Picture) error) error {
	var some []Picture
	size := 0
	for i, name := range f.Pictures {
		info, err := fs.Stat(f.folder, path.Join(f.Name, name))
		if err == nil && (!info.Mode().IsRegular() || info.Size() > maxPictureBytes) {
			return fmt.Errorf("%q is not a file of at most %d MiB; remove it", name, maxPictureBytes>>20)
		}
		content, err := fs.ReadFile(f.folder, path.Join(f.Name, name))
		if err != nil {
			return fmt.Errorf("%q: %w; its name must be UTF-8, and the file readable", name, errors.Unwrap(err))
		}
		some, size = append(some, Picture{name, content}), size+len(content)
		if len(some) == picturesAtOnce || size >= bytesAtOnce || i == len(f.Pictures)-1 {
			if err := use(some); err != nil {
				return err
			}
			some, size = nil, 0
		}
	}
	return nil
}
