package dataset

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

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

// Load is [Reading.Load] for files that need no flags.
func Load(location string) (*Source, error) { return Reading{}.Load(location) }

// Load reads the built-in sample, the set in a folder or file, or a fetched set by its name.
func (r Reading) Load(name string) (*Source, error) {
	source, err := r.load(name)
	if err == nil && r.Sketch && !source.canBeMapped() {
		r.Sketch = false
		source, err = r.load(name)
	}
	if !errors.As(err, &notPixelError{}) {
		return source, err
	}
	r.AsIs, r.isSecondTry, r.Sketch = true, true, false
	source, retryErr := r.load(name)
	if !r.OrAsIs && (retryErr != nil || source.AsIs) {
		return nil, err
	}
	return source, retryErr
}

func (r Reading) load(name string) (source *Source, err error) {
	location, isFolder, err := locate(name)
	if err == nil && r.TestData != "" {
		r.TestData, _, err = locate(r.TestData)
	}
	switch {
	case err != nil:
	case r.TestData != "" || r.isOneFile():
		source, err = r.loadSplitsSeparately(location)
	case location == Sample:
		source, err = r.readFolder(sampleFiles)
	case isFolder:
		if source, err = r.readFolder(os.DirFS(location)); err != nil {
			err = fmt.Errorf("%s: %w", location, err)
		}
	default:
		source, err = r.readFile(location)
	}
	if r.TestOptional && r.TestData == "" && !r.isOneFile() &&
		(errors.As(err, &noSetError{}) || errors.As(err, &incompleteError{})) {
		source, err = r.loadWithoutTest(location, err)
	}
	if err != nil && isFetched(name) {
		return nil, fmt.Errorf("%w, or run `genbound data fetch %s`", err, name)
	} else if err != nil {
		return nil, err
	}
	if source.Location, source.TestLocation = location, r.TestData; location == Sample {
		source.Name, source.published = "mnist-sample", &mnistConstants
	}
	return source, nil
}

func isFetched(name string) bool {
	_, err := os.Stat(name)
	return err != nil && slices.ContainsFunc(knownSets, func(set knownSet) bool { return set.name == name })
}

// locate gives an absolute path, or Sample. A folder of pictures counts as a file.
func locate(name string) (location string, isFolder bool, err error) {
	advice := "give the folder or file of a data set, or one of mnist, fashion-mnist, cifar10 and " + Sample
	if location = name; name == Sample {
		return name, false, nil
	} else if isFetched(name) {
		location, err = Home()
		location, advice = filepath.Join(location, name), "give the folder that holds its files"
	}
	if _, missing := os.Stat(location); err != nil || missing != nil {
		return "", false, fmt.Errorf("%w; %s", cmp.Or(err, missing), advice)
	}
	if location, err = filepath.Abs(location); !utf8.ValidString(location) {
		return "", false, fmt.Errorf("%q is not UTF-8; rename it, or give the absolute path of a link to it", location)
	}
	_, isFolder = disk.Stat(os.DirFS(filepath.Dir(location)), filepath.Base(location))
	return location, isFolder || location == "/", err
}

// readFolder takes IDX files or binary batches in the folder itself as the set that is meant, so
// whatever else is put beside or below them changes nothing. Otherwise it searches.
func (r Reading) readFolder(folder fs.FS) (*Source, error) {
	files, err := disk.List(folder, 0)
	if err != nil {
		return nil, err
	}
	loose := slices.DeleteFunc(r.candidatesAmong(files), func(c candidate) bool {
		return c.form() != idxForm && c.form() != recordsForm || c.confidence != certain
	})
	if slices.ContainsFunc(loose, func(c candidate) bool { return isComplete(c.members) }) {
		return r.readOnlySet(loose, files, false)
	}
	if files, err = disk.List(folder, searchLevels); err != nil {
		return nil, err
	}
	return r.readOnlySet(r.candidatesAmong(files), files, false)
}

// readFile reads an archive, or the set that the file forms with its neighbours.
func (r Reading) readFile(location string) (*Source, error) {
	parent, name := filepath.Dir(location), filepath.Base(location)
	file, _ := disk.Stat(os.DirFS(parent), name)
	if file == nil {
		return nil, fmt.Errorf("%s changed while it was read; try again", location)
	}
	files := []*disk.File{file}
	switch form := r.classify(file).form; {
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
	candidates := slices.DeleteFunc(r.candidatesAmong(files), func(c candidate) bool { return !c.holds(name) })
	if len(candidates) == 0 {
		return nil, fmt.Errorf("%s is not one of the files of the set in its folder; "+
			"give one of those, or move its set to a folder of its own", location)
	}
	source, err := r.readOnlySet(candidates, nil, false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", parent, err)
	}
	return source, nil
}
