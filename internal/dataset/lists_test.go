package dataset

import (
	"fmt"
	"testing"

	"genbound/internal/expect"
)

func TestListsInCSVAreThoseOfParquet(t *testing.T) {
	type row struct {
		Embedding []float32 `parquet:"embedding,list"`
		Label     string    `parquet:"label"`
	}
	inParquet := parquetOf(t, []row{{[]float32{0, -1.5}, "a"}, {[]float32{1, -1.5}, "b"}, {[]float32{2, -1.5}, "a"}})
	want, err := Reading{}.alone(t, "all.parquet", inParquet)
	expect.Success(t, err)
	for _, pattern := range []string{
		`"[%d, -1.5]"`, "[ %d.  -1.5e+00]", "\"[%d.\n -1.5]\"", `"[np.float32(%d.0), np.float32(-1.5)]"`,
		`"[[%d], [-1.5]]"`,
	} {
		text := lines("embedding,label", 3, func(i int) string { return fmt.Sprintf(pattern+",%c", i, 'a'+i%2) })
		got := Reading{}.table(t, text+",\n[9],\n") // rows without a label are not looked at
		expect.Equal(t, pattern, got.Train.Images.Float32s(), []float32{0, -1.5, 1, -1.5, 2, -1.5})
		expect.Equal(t, pattern, got.Fingerprint, want.Fingerprint)
		inputs, err := folder{"new.csv": []byte(text)}.inputs(t, stored(t, want), "new.csv", "")
		expect.Success(t, err)
		expect.Equal(t, pattern+" as new rows", inputs.Images.Float32s(), want.Train.Images.Float32s())
	}
	_, err = folder{"new.csv": []byte("embedding\n[1 2 3]\n[4 5 6]\n")}.inputs(t, stored(t, want), "new.csv", "")
	expect.Error(t, err, "lists of 3 values, and the run's had 2")
}

func TestBadListsInCSVAreNamed(t *testing.T) {
	for list, message := range map[string]string{
		"[1 2 3]": "a list of 3 values", "[1 ... 3]": "shortened", "[1 nan]": "no list of finite numbers",
		"": "no list of finite numbers",
	} {
		text := "a,v,label\n1,[1 2],0\n2," + list + ",1\n3,[3 4],1\n"
		_, err := Reading{}.alone(t, "all.csv", []byte(text))
		expect.Error(t, err, `line 3, column "v"`, message, `--drop-column "v"`)
		Reading{DropColumn: "v"}.table(t, text)
	}
	ranges := Reading{}.table(t, "a,v,label\n1,[10-20],0\n2,[20-30],1\n")
	expect.Contains(t, ranges.Account(), `categories in "v"`)
}
