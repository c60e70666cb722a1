package dataset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"genbound/internal/expect"
)

// hubTable has pictures of one pixel, which count from first. Its labels are a ClassLabel if it has names.
func hubTable(first uint8, names string, labels ...int32) []byte {
	type row struct {
		Image struct {
			Bytes []byte `parquet:"bytes"`
		} `parquet:"image"`
		Kind int64 `parquet:"kind"`
	}
	rows := make([]row, len(labels))
	for i, label := range labels {
		rows[i].Image.Bytes, rows[i].Kind = encoded([]uint8{first + uint8(i)}, Shape{1, 1, 1})[0], int64(label)
	}
	features := `{"info": {"features": {"kind": {"_type": "ClassLabel", "names": ["` +
		strings.ReplaceAll(names, " ", `", "`) + `"]}, "image": {"_type": "Image"}}}}`
	if names == "" {
		features = ""
	}
	var file strings.Builder
	_ = parquet.Write(&file, rows, parquet.KeyValueMetadata("huggingface", features))
	return []byte(file.String())
}

func TestHuggingFacesLabelsAndSplits(t *testing.T) {
	const names = "zebra ant moth"
	train, test, other := hubTable(10, names, 0, 1, 2), hubTable(20, names, 2), hubTable(30, names, 1)
	for name, c := range map[string]struct {
		files         folder
		classes, want string // the classes, then each split's pixels and labels; or a part of the error
	}{
		"names":         {folder{}, "", "[zebra ant moth] [10 11 12] [0 1 2] [20] [2]"},
		"another order": {folder{"test.parquet": hubTable(20, "ant moth zebra", 2)}, "", "[0 1 2] [20] [0]"},
		"numbers alone": {folder{"test.parquet": hubTable(20, "", 1, -1)}, "", "[0 1 2] [20] [1]"},
		"other names":   {folder{"test.parquet": hubTable(20, "emu", 0)}, "", `the test set has the label "emu"`},
		"no such class": {folder{"test.parquet": hubTable(20, names, 3)}, "", "has the class 3, and names only 3"},
		"a name twice": {folder{"train.parquet": hubTable(10, "crane crane", 0, 1),
			"test.parquet": hubTable(20, "crane crane", 1)}, "", "[crane crane (1)] [10 11] [0 1] [20] [1]"},
		"chosen":    {folder{}, "moth,0", "[moth zebra] [10 12] [1 0] [20] [0]"},
		"no label":  {folder{"train.parquet": hubTable(10, names, 0, -1, 1, 2)}, "", "[10 12 13] [0 1 2] [20]"},
		"no labels": {folder{"test.parquet": hubTable(20, names, -1)}, "", "--test-share 0.2"},
		"validation for an unlabelled test set": {folder{"test.parquet": hubTable(20, names, -1),
			"validation-00000-of-00001.parquet": other}, "",
			"[30] [1] [test.parquet has no labels the validation split"},
		"validation alone": {folder{"test.parquet": nil, "val/0000.parquet": other}, "",
			"[30] [1] [the validation split"},
		"another split": {folder{"unsupervised.parquet": other}, "", `are not used: "unsupervised.parquet"`},
		"secret labels without names": {folder{"train.parquet": hubTable(10, "", 0, 1, 2),
			"test.parquet": hubTable(20, "", -1, -1), "dev.parquet": hubTable(30, "", 1)}, "",
			"[30] [1] [test.parquet has no labels"},
		"validation too": {folder{"dev.parquet": other}, "", `[20] [2] [these files are not used: "dev.parquet"`},
		"a copy": {folder{"train (1).parquet": train}, "",
			`[10 11 12] [0 1 2] [20] [2] [these files are not used: "train (1).parquet"`},
		"two configurations": {folder{"train.parquet": nil, "train-full.parquet": train,
			"train-small.parquet": hubTable(10, names, 0, 1)}, "", "train-small.parquet (Parquet tables)"},
		"two sizes": {folder{"train.parquet": nil, "train-100.parquet": train, "train-1000.parquet": other}, "",
			"not the shards of one split"},
		"a split beside its shards": {folder{"train_1.parquet": other}, "", "not the shards of one split"},
		"two uploads": {folder{"train.parquet": nil, "train-00000-of-00002-ab.parquet": train,
			"train-00000-of-00002-cd.parquet": other}, "", "not the shards of one split"},
		"shards in their own orders": {folder{"train.parquet": nil, "train_1.parquet": train,
			"train_2.parquet": hubTable(13, "moth zebra", 1)}, "", "[10 11 12 13] [0 1 2 0]"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := folder{"train.parquet": train, "test.parquet": test}.with(c.files).
				loadAs(t, Reading{Classes: c.classes}, "")
			if err != nil {
				expect.Error(t, err, c.want)
				return
			}
			expect.Contains(t, fmt.Sprint(s.Labels, s.Train.Images.Data(), s.Train.Labels, s.Test.Images.Data(),
				s.Test.Labels, s.Notes), c.want)
		})
	}
	shards := folder{"train-00000-of-00002.parquet": train, "train-00001-of-00002.parquet": other, "test.parquet": test}
	source, err := shards.loadAs(t, Reading{TestShare: 0.25}, "train-00000-of-00002.parquet")
	expect.Success(t, err)
	expect.Equal(t, "one shard stands for its split", len(source.Train.Labels)+len(source.Test.Labels), 4)

	copied := folder{"train.parquet": train, "train (1).parquet": train, "test.parquet": hubTable(20, "a b c", 2)}
	source, err = copied.loadAs(t, Reading{Lenient: true, LabelColumn: "kind"}, "")
	expect.Success(t, err)
	expect.Equal(t, "an older run's", fmt.Sprint(source.Labels, source.Train.Labels), "[0 1 2] [0 1 2 0 1 2]")
}

func TestSeveralColumnsOfPicturesAreNamed(t *testing.T) {
	type picture struct {
		Bytes []byte `parquet:"bytes"`
	}
	type row struct {
		Mask  picture `parquet:"mask"`
		Image picture `parquet:"image"`
		Fine  int64   `parquet:"fine_label"`
		Other int64   `parquet:"coarse_label"`
	}
	p := encoded([]uint8{5, 6, 7}, Shape{1, 1, 1})
	table := parquetOf(t, []row{{picture{p[0]}, picture{p[1]}, 1, 0}, {picture{p[0]}, picture{p[2]}, 0, 0}})
	_, err := Reading{}.alone(t, "all.parquet", table)
	expect.Error(t, err, `["mask" "image"]`, "--drop-column")
	source, err := Reading{DropColumn: "mask"}.alone(t, "all.parquet", table)
	expect.Success(t, err)
	expect.Equal(t, "pixels", source.Train.Images.Float32s(), []float32{6, 7})
	expect.Contains(t, source.Account(), `labels from column "fine_label"; pictures from column "image"`,
		`"mask" (by --drop-column), "coarse_label" (beside the pictures)`)
	got, err := folder{"new.parquet": table}.inputs(t, stored(t, source), "", "")
	expect.Success(t, err)
	expect.Equal(t, "new pixels", got.Images.Float32s(), []float32{6, 7})
}
