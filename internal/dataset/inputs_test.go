package dataset

import (
	"archive/zip"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"genbound/internal/expect"
)

func (f folder) inputs(t *testing.T, schema Schema, at, split string) (Inputs, error) {
	t.Helper()
	return schema.Read(filepath.Join(f.write(t), at), split)
}

func TestARunsOwnFilesGiveItsOwnExamples(t *testing.T) {
	shape := Shape{Channels: 3, Height: 4, Width: 6}
	pixels, labels := madeUp(0, 9, shape)
	pictures := encoded(pixels, shape)
	folders := asFolders(pictures[:6], labels[:6]).under("set/train/").
		with(asFolders(pictures[6:], labels[6:]).under("set/val/"))
	pair := func(train, test string) folder { return folder{"train.csv": []byte(train), "test.csv": []byte(test)} }
	header := "label"
	for i := range 64 {
		header += fmt.Sprint(",pixel", i)
	}
	for name, c := range map[string]struct {
		files folder
		Reading
	}{
		"IDX": {files: idxFolder()}, "CIFAR": {files: cifarFolder()}, "255ths": {files: arrayFolder()},
		"npz":               {files: folder{"a.npz": arrayFolder().zip(zip.Store)}},
		"bytes as they are": {idxFolder(), Reading{AsIs: true}},
		"resized arrays":    {cifarFolder(), Reading{Resize: 5}}, "folders": {files: folders},
		"resized folders": {folders, Reading{Resize: 3}},
		"older folders":   {folders, Reading{Lenient: true, TestData: "set/val"}},
		"Parquet": {files: folder{"train.parquet": asParquet(pictures[:6], labels[:6]),
			"test.parquet": asParquet(pictures[6:], labels[6:])}},
		"no header":      {files: tables(csvRows)},
		"the label last": {pair(labelled(40, 9, 9), labelled(3, 9, 9)), Reading{LabelColumn: "last"}},
		"named pixels":   {files: pair(header+"\n"+labelled(9, 64, 0), header+"\n"+labelled(2, 64, 0))},
		"zeros and ones": {files: pair("a,b,label\n0,1,0\n1,1,1\n", "a,b,label\n0,0,1\n")},
		"small numbers":  {files: pair("a,b,label\n0,7,0\n1,1,1\n", "b,a,label\n2,0,1\n")},
		"mixed": {pair(lines(mixedHeader, 12, mixedRow), mixedHeader+"\n,pink,3,1\n"),
			Reading{OrAsIs: true, DropColumn: "square"}},
		"a stated mark": {pair("a;label\n1.151;0\n2;1\n", "a;label\n3.250;0\n"),
			Reading{OrAsIs: true, DecimalMark: "comma"}},
	} {
		t.Run(name, func(t *testing.T) {
			source, err := c.files.loadAs(t, c.Reading, "")
			expect.Success(t, err)
			source, err = source.Encoded(Options{Holdout: 1})
			expect.Success(t, err)
			for split, want := range map[string]Split{"train": source.Train, "test": source.Test, "": source.Test} {
				got, err := c.files.inputs(t, stored(t, source), "", split)
				expect.Success(t, err)
				expect.Equal(t, split, []any{got.Images.Shape(), got.Images.Data()},
					[]any{want.Images.Shape(), want.Images.Data()})
			}
		})
	}
}

func TestNewRowsAreMatchedByName(t *testing.T) {
	source, err := Reading{TestOptional: true}.readTableText(t, "id,a,b,label\n1,10,20,0\n2,30,40,1\n")
	expect.Success(t, err)
	schema := stored(t, source)
	for text, want := range map[string]string{
		"b,a\n2,1\n1,0\n": "[1 2 0 1]", "Title\n,label,b,id,a\n0,,2,x,1\n1,?,2,y,1\n": "[1 2 1 2]",
		"a,b\n510,-255\n": "[2 -1]", // beyond what the run's had, on its scale
		"a\n1\n":          `lacks the run's columns ["b"]`, "a,b,c\n1,2,3\n": `has the columns ["c"]`,
		"a,B\n1,2\n": `lacks the run's columns ["b"], and has others, ["B"]`, "1,2\n3,4\n": "no header",
		"a,b\n1,2\n3,\n": `line 3, column "b" has a missing value`, "a,b\n1,2\n1,2\n3,x\n": `column "b" has "x"`,
		"a,b\n1,inf\n": `column "b" has "inf", which is not finite`, "a,b,a\n1,2,3\n": "two of its columns",
		"a;b\n1,151;2\n": "a fourth decimal",
	} {
		got, err := folder{"new.csv": []byte(text)}.inputs(t, schema, "new.csv", "")
		if err != nil {
			expect.Error(t, err, want)
		} else {
			expect.Equal(t, text, fmt.Sprint(got.Images.Data()), want)
		}
	}
	rows := []struct {
		B float64 `parquet:"b"`
		A int32   `parquet:"a"`
	}{{2, 1}}
	got, err := folder{"new.parquet": parquetOf(t, rows)}.inputs(t, schema, "new.parquet", "")
	expect.Success(t, err)
	expect.Equal(t, "from Parquet", got.Images.Uint8s(), []uint8{1, 2})
	_, err = folder{"train.csv": []byte("a,b\n1,2\n")}.inputs(t, schema, "", "test")
	expect.Error(t, err, "no test examples")

	german := Reading{}.table(t, "a;b;label\n0,5;1;0\n1,5;2;1\n")
	got, err = folder{"new.csv": []byte("a;b\n1,151;2.000\n")}.inputs(t, stored(t, german), "", "")
	expect.Success(t, err)
	expect.Equal(t, "with the run's decimal mark", got.Images.Float32s(), []float32{1.151, 2000})
}

func TestExamplesWithoutNamesGoByTheirOrder(t *testing.T) {
	schema := Schema{Shape: Shape{Channels: 1, Height: 2, Width: 2}}
	values := []uint8{0, 51, 102, 255, 204, 0, 0, 153}
	for name, content := range map[string][]byte{
		"plain.csv":    []byte("0,51,102,255\n204,0,0,153\n"),
		"named.csv":    []byte("id,a,b,c,d\n1,0,51,102,255\n2,204,0,0,153\n"),
		"labelled.csv": []byte("a,b,c,d,label\n0,51,102,255,7\n204,0,0,153,7\n"),
		"any.npy":      npy("|u1", values, 2, 2, 2),
		"flat.npy":     npy("<f4", []float32{0, .2, .4, 1, .8, 0, 0, .6}, 2, 4),
		"a.npz":        folder{"arr_0.npy": npy("|u1", values, 2, 2, 2, 1)}.zip(zip.Store),
	} {
		got, err := folder{name: content}.inputs(t, schema, name, "")
		expect.Success(t, err)
		expect.Equal(t, name, got.Images.Data(), any(values))
	}
	for message, content := range map[string][]byte{
		"are 1×1×8, and the run's are 1×2×2": npy("|u1", values, 1, 1, 8),
		"go from -3 to 9":                    npy("<f4", []float32{-3, 0, 0, 9}, 1, 2, 2),
		"not finite":                         npy("<f2", []uint16{0, 0x7c00, 0, 0}, 1, 2, 2),
		"its rows have 3 values":             []byte("7,8,200\n9,9,9\n"),
	} {
		_, err := folder{"new": content}.inputs(t, schema, "new", "")
		expect.Error(t, err, message)
	}
}

func TestNewPicturesNeedNoClasses(t *testing.T) {
	grey, colour := Shape{Channels: 1, Height: 1, Width: 2}, Shape{Channels: 3, Height: 1, Width: 2}
	pictures := encoded([]uint8{1, 0, 3, 4, 5, 6}, grey)
	files := folder{"b.png": pictures[1], "a": pictures[0], "more/c.png": pictures[2], "notes.txt": {1}}
	got, err := files.inputs(t, Schema{Shape: grey, White: 255}, "", "")
	expect.Success(t, err)
	expect.Equal(t, "grey", fmt.Sprint(got.Images.Data(), got.Files), "[1 0 3 4 5 6] [a b.png more/c.png]")
	expect.Contains(t, got.Notes[0], "notes.txt")
	got, err = files.inputs(t, Schema{Shape: colour, White: 255}, "a", "")
	expect.Success(t, err)
	expect.Equal(t, "one dark picture, for a run in colour", got.Images.Uint8s(), slices.Repeat([]uint8{1, 0}, 3))

	files = folder{"test/a.png": encoded([]uint8{7, 8, 7, 8, 7, 8}, colour)[0], "train/cat/a.png": pictures[0]}
	got, err = files.inputs(t, Schema{Shape: grey}, "", "")
	expect.Success(t, err)
	expect.Equal(t, "grey that is saved in colour", got.Images.Uint8s(), []uint8{7, 8})
	_, err = folder{"a.png": encoded([]uint8{1, 2, 3, 4, 5, 6}, colour)[0]}.inputs(t, Schema{Shape: grey}, "", "")
	expect.Error(t, err, "are 3×1×2, and the run's are 1×1×2")
	_, err = files.inputs(t, Schema{Shape: mnistShape}, "", "train")
	expect.Error(t, err, "train/cat/a.png: it is 1×1×2, and the run's pictures are 1×28×28")
}
