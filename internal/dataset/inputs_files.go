package dataset

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"genbound/internal/dataset/disk"
)

// Which files of a location have the new examples.

// findInputs reads the pictures in and below a location, whatever their classes, or else a split of the set there.
func (r Reading) findInputs(location, role string) (_ *rawSplit, paths []string, err error) {
	pictures := &disk.File{}
	if location != Sample {
		if pictures, err = disk.AllPictures(os.DirFS(filepath.Dir(location)), filepath.Base(location)); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", location, err)
		}
	}
	if !hasManyPictures(pictures) || r.inputsOf.Columns != nil {
		raw, err := r.readSplitAt(location, role)
		if !errors.As(err, &noSetError{}) || pictures.Pictures == nil {
			return raw, nil, err
		}
	}
	if err := r.keepSplit(pictures, role); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", location, err)
	}
	raw, err := r.read([]member{{File: pictures, form: picturesForm}}, nil)
	return raw, pictures.Pictures, err
}

// hasManyPictures tells a folder of pictures from one of other data, which may have a figure or two.
func hasManyPictures(f *disk.File) bool {
	return f.Pictures != nil && (f.LeftOut == nil || len(f.Pictures) > 2 && 2*len(f.Pictures) >= len(f.LeftOut))
}

// splitFolderOf is the outermost folder of a path that is named like a split, or else its outermost folder of all.
func splitFolderOf(name string) (folder, role string) {
	parts := strings.Split(path.Dir(name), "/")
	for i, part := range parts {
		if role := roleOfFolder(part); role != "" {
			return path.Join(parts[:i+1]...), role
		}
	}
	return parts[0], ""
}

// keepSplit narrows some pictures to those of one split, if their folders are splits.
func (r Reading) keepSplit(pictures *disk.File, role string) error {
	folders := map[string]map[string]bool{"": {}, trainRole: {}, testRole: {}, validationRole: {}}
	for _, name := range pictures.Pictures {
		folder, own := splitFolderOf(name)
		folders[own][folder] = true
	}
	splits := len(folders[trainRole]) + len(folders[testRole]) + len(folders[validationRole])
	if splits <= len(folders[""]) { // one class may well be called train
		return nil
	}
	found := folders[role]
	if len(found) == 0 && role == testRole {
		found = folders[validationRole]
	}
	if len(found) == 0 && !r.splitIsStated {
		found = folders[trainRole]
	}
	names := slices.Sorted(maps.Keys(found))
	if len(names) != 1 {
		return fmt.Errorf("it has %d folders of %s pictures, %s; give the path of the one that is meant",
			len(names), role, quoted(names))
	}
	isOutside := func(name string) bool { return !strings.HasPrefix(name, names[0]+"/") }
	pictures.Pictures = slices.DeleteFunc(pictures.Pictures, isOutside)
	pictures.LeftOut = slices.DeleteFunc(pictures.LeftOut, isOutside)
	return nil
}
