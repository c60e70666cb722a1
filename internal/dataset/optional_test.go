package dataset

import (
	"testing"

	"genbound/internal/expect"
)

func TestTheTestSetMayBeOptional(t *testing.T) {
	optional := Reading{TestOptional: true}
	whole, err := tables(csvRows).loadAs(t, optional, "train.csv")
	expect.Success(t, err)
	expect.Equal(t, "with a test set", whole.Fingerprint, fingerprintOf(t, tables(csvRows)))

	arrays := arrayFolder().with(folder{"x_test.npy": nil, "y_test.npy": nil})
	for at, files := range map[string]folder{
		"all.csv":   tables(csvRows).with(folder{"all.csv": []byte(csvRows)}),
		"train.csv": {"train.csv": []byte(csvRows)},
		"":          arrays, "x_train.npy": arrays, "a.npz": {"a.npz": arrays.zip(0)},
	} {
		source, err := files.loadAs(t, optional, at)
		expect.Success(t, err)
		prepared, err := source.Prepare(Options{N: 1, Holdout: 1, Corrupt: 0.5, Seed: 3})
		expect.Success(t, err)
		expect.Equal(t, at, []int{len(prepared.Train.Labels), len(prepared.Holdout.Labels), len(prepared.Test.Labels)},
			[]int{1, 1, 0})
		expect.Success(t, source.CheckRepeats())
	}
	_, err = arrayFolder().with(folder{"y_test.npy": nil}).loadAs(t, optional, "")
	expect.Error(t, err, "test labels are missing")
}
