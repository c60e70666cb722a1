package dataset

import (
	"fmt"
	"slices"

	"genbound/internal/dataset/disk"
)

// form is a way of storing a set.
type form int

const (
	noForm form = iota
	idxForm
	npyForm
	recordsForm
	pickleForm
	csvForm
	parquetForm
	picturesForm
	archiveForm
)

func (f form) String() string {
	return [...]string{
		"", "IDX files", "NumPy arrays", "binary batches", "pickled batches", "CSV files", "Parquet tables",
		"folders of pictures", "an archive",
	}[f]
}

func (f form) isArrays() bool { return f == idxForm || f == npyForm }

// slots lists the files that a complete set needs.
func (f form) slots() []slot {
	if f.isArrays() {
		return []slot{{trainRole, imagesPart}, {trainRole, labelsPart}, {testRole, imagesPart}, {testRole, labelsPart}}
	}
	return []slot{{trainRole, examplesPart}, {testRole, examplesPart}}
}

// namingAdvice says how the files of a set are called.
func (c candidate) namingAdvice() string {
	switch f := c.form(); {
	case f == idxForm:
		return "a set has four IDX files, named as train-images-idx3-ubyte and t10k-labels-idx1-ubyte are"
	case f == npyForm:
		return "a set has the arrays x_train, y_train, x_test and y_test, so load them with numpy.load and " +
			disk.SaveAsNPZ +
			". Arrays called x and y go with --test-data, --test-share or --test-count"
	case f == csvForm && len(c.members) >= 4:
		return "a set is two CSV files with train and test in their names, " +
			"so join any labels to their rows with `paste -d, LABELS IMAGES`"
	case f == csvForm || f == parquetForm || f == picturesForm:
		return fmt.Sprintf("a set has %v with train and test in their names; "+
			"or else give --test-data, --test-share or --test-count", f)
	case f == pickleForm && !slices.ContainsFunc(c.members, func(m member) bool { return m.usual }):
		return fromPickle
	}
	return "CIFAR-10 has data_batch_1 and test_batch, so unpack the whole archive"
}

// slot is a file's place in a set.
type slot struct{ role, part string }

func (s slot) String() string { return s.role + " " + s.part }

const (
	trainRole, testRole, validationRole = "training", "test", "validation"

	imagesPart, labelsPart, examplesPart = "images", "labels", "examples"
	axisPart                             = "data_format"
)
