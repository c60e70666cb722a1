package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"genbound/internal/dataset/disk"
)

// noSetError marks files that turn out to hold no data set, so that other files may.
type noSetError struct{ error }

// incompleteError marks files that are a part of a set.
type incompleteError struct{ error }

// readOnlySet reads the one set among the candidates. Several are fine if all hold the same examples.
// inArchive says that their names are no paths that the user could give.
func (r Reading) readOnlySet(candidates []candidate, files []*disk.File, inArchive bool) (*Source, error) {
	var (
		first                *Source
		firstErr, passedOver error
		sets                 []candidate
		differ               bool
	)
	for _, c := range withoutUnpacked(candidates) {
		if sets != nil && c.confidence < sets[0].confidence {
			break
		}
		if differ { // the rest are only listed
			sets = append(sets, c)
			continue
		}
		source, err := c.read(r, inArchive)
		switch {
		case errors.As(err, &noSetError{}):
			passedOver = cmp.Or(passedOver, err)
			continue
		case sets == nil:
			first, firstErr = source, err
		default:
			differ = err != nil || firstErr != nil || source.Fingerprint != first.Fingerprint
		}
		sets = append(sets, c)
	}
	switch {
	case differ:
		return nil, severalSets(sets, inArchive)
	case sets == nil:
		return nil, cmp.Or(passedOver, nothingFound(files))
	}
	if firstErr == nil {
		first.Notes = append(first.Notes, noteLoosePictures(sets[0].members, files)...)
	}
	return first, firstErr
}

func (c candidate) read(r Reading, inArchive bool) (source *Source, err error) {
	if c.form() != archiveForm {
		switch err := c.checkComplete(); {
		case err != nil && c.confidence == stray:
			return nil, noSetError{err}
		case err != nil:
			return nil, incompleteError{err}
		}
		return r.readMembers(c)
	}
	archive := c.members[0]
	if inArchive {
		return nil, noSetError{fmt.Errorf("%s is an archive within an archive; unpack the outer one", archive.Name)}
	}
	r.Sketch = false // its files cannot be read again
	err = archive.Unpack(func(files []*disk.File) error {
		if err := checkIsPlainArchive(files); err != nil {
			return err
		}
		source, err = r.readOnlySet(r.candidatesAmong(files), files, true)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", archive.Name, err)
	}
	source.Format, source.Files = archive.Description+" of "+source.Format, []string{archive.Name}
	return source, nil
}

// checkIsPlainArchive names the formats that are zip archives within.
func checkIsPlainArchive(files []*disk.File) error {
	for _, file := range files {
		switch {
		case file.Name == "xl/workbook.xml" || file.Name == "content.xml":
			return noSetError{errors.New("it is a spreadsheet's workbook; save its sheet as CSV, " +
				"or its training and test sheets as two CSV files")}
		case strings.HasSuffix(file.Name, "/data.pkl"):
			return noSetError{errors.New("it is a PyTorch file; " + disk.FromPyTorch)}
		}
	}
	return nil
}

// severalSets names each set by the shortest path that picks it.
func severalSets(sets []candidate, inArchive bool) error {
	sharing := map[string]int{}
	for _, c := range sets {
		sharing[c.members[0].folder()]++
	}
	var names []string
	for _, c := range sets {
		name := c.members[0].folder()
		if name == "." || sharing[name] > 1 || c.form() == archiveForm {
			name = c.members[0].Name
		}
		names = append(names, fmt.Sprintf("%s (%v)", name, c.form()))
	}
	advice := "which one do you mean? Add its name to the path"
	if inArchive {
		advice = "unpack it, and give the path of one"
	}
	return fmt.Errorf("it holds %d sets: %s; %s", len(sets), listed(names), advice)
}

const wantedForms = "IDX files, CIFAR batches or their archive, an npz with x_train, y_train, x_test and y_test, or " +
	"CSV files, Parquet tables or folders of pictures called train and test"

// nothingFound says what is there in place of a set.
func nothingFound(files []*disk.File) error {
	if len(files) == 0 {
		return noSetError{errors.New("it holds no data set, and no file at all; give " + wantedForms)}
	}
	var found []string
	advice := "give " + wantedForms
	for _, file := range files {
		found, advice = append(found, fmt.Sprintf("%s is %s", file.Name, file.Description)), file.Advice(advice)
	}
	return noSetError{fmt.Errorf("it holds no data set: %s; %s", listed(found), advice)}
}
