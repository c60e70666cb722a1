package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"genbound/internal/dataset/disk"
)

// Reading has the options for loading a set. Most fields are the flags of the same names.
type Reading struct {
	TestData             string
	TestCount            int64
	TestShare            float64
	LabelColumn, Classes string
	DropColumn           string
	DecimalMark          string // [DecimalPoint], [DecimalComma], or empty if the numbers are to show it
	Resize               int64
	Repeats              string // [DropRepeats], [IndependentRepeats], or empty if the user has not said
	AsIs                 bool   // keep the values as they are, not as pixels from black to white
	OrAsIs               bool   // keep them as they are if they turn out not to be pixels
	TestOptional         bool   // accept a location that has no test set
	// Sketch keeps pictures small, for [Source.Mapped].
	Sketch bool
	// Unchecked is for a run that began before labels and scales were checked, and must keep those that it had.
	Unchecked bool
	// Lenient is for a run that began under the first rules of reading, and must keep its examples.
	Lenient bool

	visit *func([]disk.Picture) error // if not nil, takes the pictures in place of their decoding
	// The values were not pixels, and are read as they are to see if rescaling helps.
	isSecondTry bool
	hasNoTest   bool // the location turned out to have none

	inputsOf      *Schema // if not nil, new examples for that run are read, which need no labels
	splitIsStated bool
}

// isOneFile reports whether there is only one split, of which any test set is a part.
func (r Reading) isOneFile() bool { return r.TestCount > 0 || r.TestShare > 0 || r.hasNoTest }

var errHasTestSet = errors.New("it has a test set of its own; " +
	"drop --test-count and --test-share, or give the training file alone")

// loadWithoutTest reads a location that holds no whole set, for the given reason. That stands if it has test files.
func (r Reading) loadWithoutTest(location string, reason error) (*Source, error) {
	r.hasNoTest = true
	source, err := r.loadSplitsSeparately(location)
	if errors.Is(err, errHasTestSet) {
		return nil, reason
	}
	return source, err
}

// loadSplitsSeparately reads a set whose test examples are elsewhere, or are a part of its only split.
func (r Reading) loadSplitsSeparately(location string) (source *Source, err error) {
	train, err := r.readSplitAt(location, trainRole)
	if err != nil {
		return nil, err
	}
	test := train
	if !r.isOneFile() {
		if test, err = r.readSplitAt(r.TestData, testRole); err != nil {
			return nil, fmt.Errorf("--test-data: %w", err)
		}
	}
	return r.assemble(train, test)
}

func (r Reading) readSplitAt(location, role string) (split *rawSplit, err error) {
	parent, name := os.DirFS(filepath.Dir(location)), filepath.Base(location)
	file, isFolder := disk.Stat(parent, name)
	files := []*disk.File{file}
	switch {
	case location == Sample:
		files, err = disk.List(sampleFiles, 1)
	case isFolder:
		files, err = disk.List(os.DirFS(location), searchLevels)
	case r.inputsOf != nil: // the file alone
	case classify(file).form == parquetForm && countedShard.MatchString(plainBase(name)) && !r.Lenient:
		own := r.classify(file)
		files, err = disk.List(parent, 0)
		files = slices.DeleteFunc(files, func(other *disk.File) bool {
			m := r.classify(other)
			return m.form != parquetForm || m.role != own.role || m.stem != own.stem
		})
	case classify(file).form.isArrays(): // the images and the labels are a file each
		files, err = disk.List(parent, 0)
		files = slices.DeleteFunc(files, func(other *disk.File) bool {
			return classify(other).role != classify(file).role
		})
	}
	if err == nil {
		split, err = r.readSplit(files, role)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	return split, nil
}

// readSplit takes the files whose names have the role, or else those whose names have none, or else the rest.
func (r Reading) readSplit(files []*disk.File, role string) (split *rawSplit, err error) {
	all := r.membersAmong(files)
	if r.inputsOf != nil && !slices.ContainsFunc(all, func(m member) bool { return m.part == imagesPart }) {
		for i := range all { // an array of new examples may have any name
			all[i].part = cmp.Or(all[i].part, imagesPart)
		}
	}
	all = keep(all, func(m member) bool { return m.part != "" })
	chosen, roles := all, []string{"", role}
	if role == testRole {
		roles = []string{"", validationRole, role}
	}
	for _, wanted := range roles {
		if fitting := withRole(all, wanted); len(fitting) > 0 {
			chosen = preferUsual(fitting)
		}
	}
	groups := groupBy(chosen, func(m member) string { return fmt.Sprint(m.folder(), m.form, m.stem) })
	switch {
	case len(groups) == 0:
		return nil, nothingFound(files)
	case len(groups) > 1 && chosen[0].isPartition():
		return nil, fmt.Errorf("it is one table, divided by a column into %s; read the folder with "+
			"pandas.read_parquet, and save it as one file", listed(namesOf(chosen)))
	case len(groups) > 1:
		return nil, fmt.Errorf("its %s examples may be in any of %s; give the path of one",
			role, listed(namesOf(chosen)))
	case r.isOneFile() && chosen[0].role != testRole && len(withRole(all, testRole)) > 0:
		return nil, errHasTestSet
	case r.splitIsStated && !slices.Contains(roles, chosen[0].role):
		return nil, fmt.Errorf("it has no %s examples, only %s; drop --split", role, listed(namesOf(chosen)))
	case chosen[0].form == archiveForm:
		r.Sketch = false // its files cannot be read again
		err = chosen[0].Unpack(func(inside []*disk.File) (err error) {
			if err := checkIsPlainArchive(inside); err != nil {
				return err
			}
			isArchive := func(file *disk.File) bool { return classify(file).form == archiveForm }
			split, err = r.readSplit(slices.DeleteFunc(inside, isArchive), role)
			return err
		})
		return split, err
	case chosen[0].form.isArrays() &&
		(len(withPart(chosen, imagesPart)) == 0 || len(withPart(chosen, labelsPart)) == 0 && r.inputsOf == nil):
		return nil, fmt.Errorf("%s are not both the examples and their labels; call those x and y",
			listed(namesOf(chosen)))
	}
	for i := 0; i < len(chosen) && !r.Lenient; i++ {
		chosen[i].role = role
	}
	if split, err = r.read(chosen, withPart(all, axisPart)); err == nil {
		split.notes = append(split.notes, noteLoosePictures(chosen, files)...)
	}
	return split, err
}
