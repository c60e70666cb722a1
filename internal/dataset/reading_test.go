package dataset

import (
	"archive/zip"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

func (f folder) loadAs(t *testing.T, r Reading, at string) (*Source, error) {
	t.Helper()
	t.Chdir(f.write(t))
	return r.Load(filepath.Join(".", at))
}

// labelledBy has images of 1×2 whose first pixel is their place. The first label is also the test image's.
func labelledBy(labels ...int64) folder {
	var pixels []uint8
	for i := range labels {
		pixels = append(pixels, uint8(i), 200)
	}
	return folder{
		"x_train.npy": npy("|u1", pixels, len(labels), 1, 2), "y_train.npy": npy("<i8", labels, len(labels)),
		"x_test.npy": npy("|u1", []uint8{9, 9}, 1, 1, 2), "y_test.npy": npy("<i8", labels[:1], 1),
	}
}

func TestHowLabelsAreNumbered(t *testing.T) {
	texts := labelledBy(0, 0, 0).with(folder{
		"y_train.npy": npy("<U3", []rune("dogé\x00\x00cat"), 3), "y_test.npy": npy("|S4", []byte("cat\x00"), 1),
	})
	digits := texts.with(folder{"y_train.npy": npy("|S2", []byte("109\x00-1"), 3),
		"y_test.npy": npy("<i8", []int64{9}, 1)})
	for _, c := range []struct {
		files         folder
		classes, want string
	}{
		{labelledBy(1, -1, 1), "", "[-1 1] [1 0 1] [0 1 2]"},
		{labelledBy(2, 1, 2), "", "[0 1 2] [2 1 2] [0 1 2]"},
		{labelledBy(2, 1, 3), "1..3", "[1 2 3] [1 0 2] [0 1 2]"},
		{labelledBy(7, 3, 9, 7), "9, 07", "[9 7] [1 0 1] [0 2 3]"},
		{labelledBy(20240101, -5, 0), "20240101,-5", "[20240101 -5] [0 1] [0 1]"},
		{texts, "", "[cat dog é] [1 2 0] [0 1 2]"}, {texts, "é,cat", "[é cat] [0 1] [1 2]"},
		{digits, "", "[-1 9 10] [2 1 0] [0 1 2]"},
		{labelledBy(0, 1, 1).with(folder{"y_train.npy": npy("<i8", []int64{0, 1, 1}, 1, 3)}), "",
			"[0 1] [0 1 1] [0 1 2]"},
	} {
		source, err := c.files.loadAs(t, Reading{Classes: c.classes}, "")
		expect.Success(t, err)
		places := slices.DeleteFunc(slices.Clone(source.Train.Images.Uint8s()),
			func(pixel uint8) bool { return pixel == 200 })
		expect.Equal(t, "classes, labels and examples",
			fmt.Sprintf("%v %v %d", source.Labels, source.Train.Labels, places), c.want)
	}
}

func TestLabelsThatCannotBeMeantAreRefused(t *testing.T) {
	unlabelled := labelledBy(0, 1).with(folder{"y_test.npy": npy("<i8", []int64{-1}, 1)})
	for _, c := range []struct {
		files            folder
		classes, message string
	}{
		{labelledBy(3, 3), "", `every label of the training set is "3"`},
		{labelledBy(1, 2), "1,3", `--classes has "3", which no training example has; theirs are ["1" "2"]`},
		{labelledBy(1, 2, 3), "2,3", "no test example"},
		{unlabelled, "", "examples without a label"},
	} {
		_, err := c.files.loadAs(t, Reading{Classes: c.classes}, "")
		expect.Error(t, err, c.message)
	}
	for _, text := range []string{"7", "7,7", "7,07", "1,,2", "0..2000000000", ""} {
		_, err := ParseClasses(text)
		expect.Error(t, err, "must list 2 to")
	}
}

func TestAnAbsentClassIsNeverDrawnAndBinaryKeepsTwoClasses(t *testing.T) {
	labelsOf := func(r Reading, options Options, labels ...int64) ([]int32, error) {
		source, err := labelledBy(slices.Repeat(labels, 50)...).loadAs(t, r, "")
		expect.Success(t, err)
		expect.Contains(t, strings.Join(source.Notes, ""), "give --classes ")
		if _, err := source.ClassesFor(options.Binary); err != nil {
			return nil, err
		}
		options.N = len(source.Train.Labels)
		prepared, err := source.Prepare(options)
		return prepared.Train.Labels, err
	}
	for _, options := range []Options{{Corrupt: 1}, {Corrupt: 1, CoinFlips: true}} {
		for r, want := range map[Reading][]int32{{}: {1, 2, 4}, {Unchecked: true}: {0, 1, 2, 3, 4}} {
			labels, _ := labelsOf(r, options, 1, 2, 4)
			expect.Equal(t, "labels that are drawn", slices.Compact(slices.Sorted(slices.Values(labels))), want)
		}
	}
	for _, pair := range [][]int64{{9, 7}, {2, 1}, {8, 3}} {
		labels, err := labelsOf(Reading{}, Options{Binary: true}, pair...)
		expect.Success(t, err)
		expect.Equal(t, "two classes", labels[:2], []int32{1, 0})
	}
	for _, three := range [][]int64{{5, 7, 9}, {1, 2, 4}} {
		_, err := labelsOf(Reading{}, Options{Binary: true}, three...)
		expect.Error(t, err, "leaves one class", "--classes")
	}
}

func TestRealValuesAreKeptAsTheyAre(t *testing.T) {
	for _, width := range []int{1, 5, 48, 65, 768} { // the last three would be doubted as pixels
		values := make([]float32, 3*width)
		for i := range values {
			values[i] = float32(1e4 * math.Sin(float64(i+1)))
		}
		files := arrayFolder().with(folder{
			"x_train.npy": npy("<f4", values[:2*width], 2, width), "x_test.npy": npy("<f4", values[2*width:], 1, width),
		})
		_, err := files.read()
		expect.Error(t, err, "--normalize none")
		source, err := files.loadAs(t, Reading{AsIs: true}, "")
		expect.Success(t, err)
		prepared, err := source.Prepare(Options{N: 2})
		expect.Success(t, err)
		expect.Equal(t, "values", slices.Concat(prepared.Train.Images.Float32s(), prepared.Test.Images.Float32s()),
			values)
		expect.Equal(t, "shape", source.Shape, Shape{Channels: 1, Height: 1, Width: width})
	}
	source, err := labelledBy(0, 1).loadAs(t, Reading{AsIs: true}, "")
	expect.Success(t, err)
	expect.Equal(t, "bytes", source.Train.Images.Float32s(), []float32{0, 200, 1, 200})
	_, err = arrayFolder().with(folder{"x_test.npy": npy("<f8", []float64{0, 1e39}, 1, 1, 2)}).loadAs(t,
		Reading{AsIs: true}, "")
	expect.Error(t, err, "1e+39, which is not finite")
}

func TestTheTestSetMayBeAnotherFileOrTheLastRows(t *testing.T) {
	const testRow = "1,255,0,0,51\n"
	pixels := []uint8{0, 51, 102, 255, 204, 0, 0, 153, 0, 0, 255, 51, 255, 0, 0, 51}
	labels := []int64{2, 0, 1, 1}
	arrays := func(from, to int) folder {
		return folder{"X.npy": npy("|u1", pixels[4*from:4*to], to-from, 2, 2),
			"y.npy": npy("<i8", labels[from:to], to-from)}
	}
	want := fingerprintOf(t, tables(csvRows))
	for name, c := range map[string]struct {
		files folder
		at    string
		Reading
	}{
		"two tables": {folder{"a.csv": []byte(csvRows), "val.csv": []byte(testRow)}, "a.csv",
			Reading{TestData: "val.csv"}},
		"one table":       {folder{"all.csv": []byte(csvRows + testRow)}, "all.csv", Reading{TestCount: 1}},
		"a training file": {tables(csvRows + testRow), "train.csv", Reading{TestCount: 1}},
		"two arrays":      {arrays(0, 4), "X.npy", Reading{TestCount: 1}},
		"their folder":    {arrays(0, 4), "", Reading{TestCount: 1}},
		"an npz for each": {folder{"a.npz": arrays(0, 3).zip(zip.Store), "b.npz": arrays(3, 4).zip(zip.Store)},
			"a.npz", Reading{TestData: "b.npz"}},
		"another set's tests": {tables(csvRows).with(folder{"test.csv": []byte("0,9,9,9,9\n")}).under("a/").
			with(arrays(3, 4).under("b/")), "a", Reading{TestData: "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			source, err := c.files.loadAs(t, c.Reading, c.at)
			expect.Success(t, err)
			expect.Equal(t, "fingerprint", source.Fingerprint, want)
			expect.Equal(t, "an absolute path", filepath.IsAbs(source.TestLocation), c.TestData != "")
		})
	}
	for message, c := range map[string]struct {
		files folder
		Reading
	}{
		"leaves none of the 4":  {arrays(0, 4), Reading{TestCount: 4}},
		"a test set of its own": {tables(csvRows), Reading{TestCount: 1}},
		"are identical":         {arrays(0, 4), Reading{TestData: "."}},
		"may be in any of":      {folder{"a.csv": []byte(csvRows), "b.csv": []byte(csvRows)}, Reading{TestCount: 1}},
		"call those x and y":    {arrays(0, 4).with(folder{"y.npy": nil}), Reading{TestCount: 1}},
		"is for tables":         {arrays(0, 4), Reading{TestCount: 1, LabelColumn: "last"}},
	} {
		_, err := c.files.loadAs(t, c.Reading, "")
		expect.Error(t, err, message)
	}
}

func TestArraysWithAPrefixOrQMNISTsLabels(t *testing.T) {
	expect.Equal(t, "prefixed", fingerprintOf(t, arrayFolder().renamed(strings.ToUpper).under("mnist_")),
		fingerprintOf(t, arrayFolder()))
	qmnist := idxFolder().with(folder{trainLabels: nil, testLabels: nil}).with(folder{
		"train-labels-idx2-int": idx([]byte{0, 7, 7, 2, 0, 1}, 2, 3),
		"test-labels-idx2-int":  idx([]byte{4, 0, 0}, 1, 3),
	})
	expect.Equal(t, "QMNIST", fingerprintOf(t, qmnist.under("qmnist-")), fingerprintOf(t, idxFolder()))
}

func TestOtherFormatsAreNamedWithAWayToConvertThem(t *testing.T) {
	for content, parts := range map[string][]string{
		"\x89HDF\r\n": {"HDF5", "h5py.File"}, "MATLAB 5.0": {"MATLAB", "loadmat"},
		"% digits\n@RELATION digits\n":                                {"ARFF", "loadarff"},
		"5 153:3 154:18\n":                                            {"LIBSVM", "load_svmlight_files"},
		string(zipped([]byte("\x80\x02]."))):                          {"pickle", "pickle.load"},
		string(folder{"training/data.pkl": {0x80, 2}}.zip(zip.Store)): {"PyTorch", "torch.load"},
	} {
		for _, at := range []string{"", "digits"} {
			_, err := folder{"digits": []byte(content)}.loadAs(t, Reading{}, at)
			expect.Error(t, err, append(parts, "numpy.savez")...)
			expect.Equal(t, "it speaks of CIFAR", strings.Contains(err.Error(), "CIFAR"), false)
		}
	}
}

func TestAPickleMayHoldEmptyBytes(t *testing.T) {
	batch := func(label byte) []byte {
		return slices.Insert(pickled([]byte{label, 9}, 2, slices.Repeat([]byte{label}, 2*3072)), 4,
			[]byte("U\x04notec__builtin__\nbytes\n)R")...)
	}
	source, err := folder{"data_batch_1": batch(2), "test_batch": batch(3)}.read()
	expect.Success(t, err)
	expect.Equal(t, "labels", source.Train.Labels, []int32{2, 9})
}
