package dataset

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// No row, picture or value is lost or changed in silence.

func TestTheTopLineOfATableIsARowOrTheHeaderOrRefused(t *testing.T) {
	rowsOf := func(labels ...string) (text string) {
		for i := range 40 {
			text += fmt.Sprintf("%s,%d,%d,9,%d,3\n", labels[i%2], 5*i, 200-i, i%7*30)
		}
		return text
	}
	pets, digits, answers := rowsOf("cat", "dog"), rowsOf("0", "1"), rowsOf("y", "n")
	for _, c := range []struct {
		top, rows, flag string
		want            any // the number of examples, or a part of the error
	}{
		{"cat,1,2,3,4,5", pets, "", 41}, {"cat,0,1,2,3,4", pets, "first", 41}, {"y,7,3,9,2,8", answers, "", 41},
		{"kind,a,b,c,d,e\nemu,1,2,3,4,5", pets, "kind", 41}, {"label,a,b,c,d,e\ncat,1,2,3,4,5", pets, "", 41},
		{"label,400,450,500,550,600", pets, "", 40}, {"Class,400,450,500,550,600", digits, "", 40},
		{"tree,400,450,500,550,600", pets, "tree", 40}, {"label,1,2,3,4,5", pets, "", 40},
		{"Ziffer,1,2,3,4,5", digits, "", 40},
		{"y,a,b,c,d,e", answers, "", 40}, {"Spectra\nlabel,400,450,500,550,600", pets, "", 40},
		{"tree,400,450,500,550,600", pets, "", `--label-column "tree"`},
		{"emu,1,2,3,4,5", pets, "first", "put a header above it"},
		{"0,1,NA,NA,NA,NA", digits, "first", "line 1, column 4"}, {"cat,NA,NA,NA,NA,NA", pets, "", "line 1"},
		{"emu,?,?,1,?,?", pets, "", "line 1"}, {"label,a,b,c,d,e\n0,NA,NA,NA,NA", digits, "", "line 2"},
		{"cat,7,3", pets, "", "line 1 has 3"}, {"cat,,,,,", pets, "", "line 1 has a label"},
	} {
		source, err := Reading{LabelColumn: c.flag, TestCount: 1, OrAsIs: true}.readTableText(t, c.top+"\n"+c.rows)
		if message, isRefused := c.want.(string); isRefused {
			expect.Error(t, err, message)
		} else if expect.Success(t, err); len(source.Train.Labels)+1 != c.want || source.AsIs {
			t.Errorf("%q gives %d examples, as they are: %t", c.top, len(source.Train.Labels)+1, source.AsIs)
		}
	}
	source, err := Reading{TestCount: 1, Lenient: true}.readTableText(t, "cat,1,2,3,4,5\n"+pets)
	expect.Success(t, err)
	expect.Equal(t, "an older run's examples", len(source.Train.Labels)+1, 40)
}

func (r Reading) readTableText(t *testing.T, text string) (*Source, error) {
	t.Helper()
	return folder{"all.csv": []byte(text)}.loadAs(t, r, "all.csv")
}

func TestAPictureIsReadWhateverItsNameAndOtherFilesAreNamed(t *testing.T) {
	shape := Shape{Channels: 1, Height: 2, Width: 2}
	pixels, _ := madeUp(0, 5, shape)
	pictures := encoded(pixels, shape)
	var photo bytes.Buffer
	expect.Success(t, jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 2, 2)), nil))
	files := folder{
		"train/cat/a.png": pictures[0], "train/cat/b": pictures[1], "train/dog/a.png": pictures[2],
		"train/dog/b.jfif": photo.Bytes(), "train/loose.png": pictures[3], "train/dog/notes.txt": []byte("BM"),
		"train/dog/.DS_Store": {1}, "test/cat/a.png": pictures[4],
	}
	for r, want := range map[Reading][]any{
		{}:              {[]int32{0, 0, 1, 1}, `left out (2): ["dog/notes.txt" "loose.png"]`},
		{Lenient: true}: {[]int32{0, 1}, `left out (4): ["dog/notes.txt" "loose.png" "cat/b" "dog/b.jfif"]`},
	} {
		source, err := files.loadAs(t, r, "")
		expect.Success(t, err)
		expect.Equal(t, "labels", any(source.Train.Labels), want[0])
		expect.Contains(t, strings.Join(source.Notes, ""), want[1].(string))
	}
}

func TestValuesThatAreNoBytesAreScaledOnlyIfTheyArePixels(t *testing.T) {
	for _, c := range []struct {
		values         []float32
		dims           []int
		want           float32 // for the first
		asIs, isVector bool
	}{
		{[]float32{127.5, 3, 0, 255}, []int{2, 2}, 0.5, false, false},
		{[]float32{127.5, 3, -1, 255}, []int{2, 2}, 127.5, true, false},
		{[]float32{127.5, 3, 0, 256}, []int{2, 2}, 127.5, true, false},
		{[]float32{1.01, 0.3, 0, 1}, []int{2, 2}, 1.01, true, false},
		{[]float32{5.1, 3.5, 1.4, 0.2}, []int{4}, 5.1, true, true},
		{[]float32{0.3, 0.5, 1, 0.2}, []int{4}, 0.3, false, true},
	} {
		values := c.values
		train := []float32{values[0], values[1], values[2], values[3], values[3], values[2], values[1], values[0]}
		files := arrayFolder().with(folder{
			"x_train.npy": npy("<f4", train, append([]int{2}, c.dims...)...),
			"x_test.npy": npy("<f4", []float32{values[1], values[0], values[3], values[2]},
				append([]int{1}, c.dims...)...),
		})
		source, err := files.loadAs(t, Reading{OrAsIs: true}, "")
		expect.Success(t, err)
		expect.Equal(t, fmt.Sprint(values), []any{source.Train.Images.Float32s()[0], source.AsIs, source.IsVector},
			[]any{c.want, c.asIs, c.isVector})
		explicit, err := files.loadAs(t, Reading{AsIs: c.asIs}, "")
		expect.Success(t, err)
		expect.Equal(t, "what the run's own settings read", explicit.Fingerprint, source.Fingerprint)
	}
}

func TestASquareTableIsAPictureOnlyIfItsColumnsCanBePixels(t *testing.T) {
	header := func(pattern string) (line string) {
		for i := range 64 {
			line += "," + fmt.Sprintf(pattern, i)
		}
		return "label" + line + "\n"
	}
	for top, want := range map[string]bool{
		"": false, header("pixel%d"): false, header("%d"): false, header("gene%d"): true,
		"shape (8, 8)\n" + header("p%d"): false,
	} {
		source, err := Reading{TestCount: 1}.readRowsOf(top + labelled(40, 64, 0))
		expect.Success(t, err)
		expect.Equal(t, fmt.Sprintf("%.20q is a vector", top), source.IsVector, want)
		expect.Equal(t, fmt.Sprintf("%.20q is one row", top), source.Shape.Height == 1, want)
	}
}
