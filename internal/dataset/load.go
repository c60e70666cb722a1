package dataset

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"genbound/internal/dataset/disk"
)

// Sample names the built-in sample of MNIST.
const Sample = "sample"

// HomeVariable names the environment variable that moves the fetched sets out of the user's cache folder.
const HomeVariable = "GENBOUND_DATA_DIR"

// searchLevels is how many folders down a set may lie. torchvision's MNIST/raw takes two.
const searchLevels = 4

//go:embed sample/*.gz
var sampleFiles embed.FS

// Home is the folder that holds the fetched sets, each in a folder of its name.
func Home() (string, error) {
	if home := os.Getenv(HomeVariable); home != "" {
		return filepath.Abs(home)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache folder (%w); set %s to a folder for data sets", err, HomeVariable)
	}
	return filepath.Join(cache, "genbound"), nil
}

// Load reads the built-in sample, the set in a folder or file, or a fetched set by its name.
func Load(location string) (*Source, error) {
	if location == Sample {
		return loadSample()
	}
	info, err := os.Stat(location)
	switch {
	case err != nil && slices.ContainsFunc(knownSets, func(set knownSet) bool { return set.name == location }):
		return loadFetched(location)
	case err != nil:
		return nil, fmt.Errorf("%w; give the folder or file of a data set, or one of mnist, fashion-mnist, cifar10 and %s", err, Sample)
	}
	if location, err = filepath.Abs(location); err != nil {
		return nil, err
	}
	var source *Source
	if info.IsDir() {
		if source, err = readFolder(os.DirFS(location)); err != nil {
			return nil, fmt.Errorf("%s: %w", location, err)
		}
	} else if source, err = readFile(location); err != nil {
		return nil, err
	}
	source.Location = location
	return source, nil
}

func loadSample() (*Source, error) {
	files, err := fs.Sub(sampleFiles, "sample")
	if err != nil {
		return nil, err
	}
	source, err := readFolder(files)
	if err != nil {
		return nil, err
	}
	source.Location, source.Name, source.published = Sample, "mnist-sample", &mnistConstants
	return source, nil
}

func loadFetched(name string) (*Source, error) {
	home, err := Home()
	if err != nil {
		return nil, err
	}
	folder, command := filepath.Join(home, name), "`genbound data fetch "+name+"`"
	source, err := readFolder(os.DirFS(folder))
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.As(err, &noSet{}):
		return nil, fmt.Errorf("%s is not in %s; run %s, or give the folder that holds its files", name, folder, command)
	case err != nil:
		return nil, fmt.Errorf("%s: %w, or run %s", folder, err, command)
	}
	source.Location = folder
	return source, nil
}

// readFolder takes IDX files or binary batches in the folder itself as the set that is meant, so
// whatever else is put beside or below them changes nothing. Otherwise it searches.
func readFolder(folder fs.FS) (*Source, error) {
	files, err := disk.List(folder, 0)
	if err != nil {
		return nil, err
	}
	loose := slices.DeleteFunc(candidatesAmong(files), func(c candidate) bool {
		return c.form() != idxForm && c.form() != recordsForm || c.standing != claimed
	})
	if slices.ContainsFunc(loose, func(c candidate) bool { return whole(c.members) }) {
		return readOnlySet(loose, files, false)
	}
	if files, err = disk.List(folder, searchLevels); err != nil {
		return nil, err
	}
	return readOnlySet(candidatesAmong(files), files, false)
}

// readFile reads an archive, or the set that the file forms with its neighbours.
func readFile(location string) (*Source, error) {
	parent, name := filepath.Dir(location), filepath.Base(location)
	file, _ := disk.Stat(os.DirFS(parent), name)
	if file == nil {
		return nil, fmt.Errorf("%s changed while it was read; try again", location)
	}
	files := []*disk.File{file}
	switch form := classify(file).form; {
	case form == noForm:
		return nil, fmt.Errorf("%s: %w", location, file.Unusable("a data set", "give "+wantedForms))
	case form != archiveForm:
		levels := 0
		if nested := filepath.Base(parent) + "/" + name; setFolder(nested) == "." {
			parent, name, levels = filepath.Dir(parent), nested, 1
		}
		var err error
		if files, err = disk.List(os.DirFS(parent), levels); err != nil {
			return nil, fmt.Errorf("%s: %w", parent, err)
		}
	}
	candidates := slices.DeleteFunc(candidatesAmong(files), func(c candidate) bool { return !c.holds(name) })
	if len(candidates) == 0 {
		return nil, fmt.Errorf("%s is not one of the files of the set in its folder; give one of those, or move its set to a folder of its own", location)
	}
	source, err := readOnlySet(candidates, files, false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", parent, err)
	}
	return source, nil
}
