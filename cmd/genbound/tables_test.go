package main

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

const quickCertify = "certify --device cpu --threads 1 --steps 200 --features none --data"

// wideTable has 60 rows of bytes, whose label says whether the first is large. Its columns come in the given order.
func wideTable(namePattern string, order []int) string {
	var text strings.Builder
	for _, column := range order {
		fmt.Fprintf(&text, namePattern+",", column)
	}
	text.WriteString("label\n")
	for i := range 60 {
		for _, column := range order {
			value := 9
			if column == 0 {
				value = i%2*190 + i
			}
			fmt.Fprint(&text, value, ",")
		}
		text.WriteString([]string{"small\n", "large\n"}[i%2])
	}
	return text.String()
}

func upTo(count int) (numbers []int) {
	for i := range count {
		numbers = append(numbers, i)
	}
	return numbers
}

func (f folder) withFile(name, content string) (path string) {
	f.t.Helper()
	path = filepath.Join(f.path, name)
	expect.Success(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
	f.write(name, content)
	return path
}

func TestNamedColumnsAreAVectorWhateverTheirNumber(t *testing.T) {
	files := folder{t: t, path: t.TempDir()}
	for _, c := range []struct {
		names string
		width int
		shape [3]int
	}{
		{"gene%d", 64, [3]int{1, 1, 64}}, {"gene%d", 65, [3]int{1, 1, 65}}, {"gene%d", 192, [3]int{1, 1, 192}},
		{"pixel%d", 64, [3]int{1, 8, 8}},
	} {
		data := files.withFile("all.csv", wideTable(c.names, upTo(c.width)))
		run := trainInto(t, exitFinished, quickCertify, data, "--steps", "2")
		expect.Equal(t, fmt.Sprint(c.width, " of ", c.names), run.header().Summary.Data.Shape, c.shape)
	}
}

func TestPredictMatchesColumnsByNameAndRefusesOthers(t *testing.T) {
	files, order := folder{t: t, path: t.TempDir()}, upTo(4)
	run := trainInto(t, exitFinished, quickCertify, files.withFile("all.csv", wideTable("gene%d", order)))
	predict := func(status int, text string) (stdout, stderr string) {
		return genbound(t, status, "predict --device cpu --data", files.withFile("new.csv", text), run.path)
	}
	slices.Reverse(order)
	labels, _ := predict(exitFinished, wideTable("gene%d", order))
	rows := parseTable(t, labels)
	expect.Equal(t, "rows", len(rows), 60)
	for i, got := range rows {
		expect.Equal(t, "a prediction", got, row{"index": fmt.Sprint(i), "label": []string{"small", "large"}[i%2]})
	}
	for text, message := range map[string]string{
		wideTable("gene%d", []int{0, 1, 3}):    `lacks the run's columns ["gene2"]`,
		wideTable("gene%d", upTo(5)):           `has the columns ["gene4"]`,
		wideTable("gene%d", []int{0, 1, 2, 7}): `["gene3"], and has others, ["gene7"]`,
		"1,2,3,4\n5,6,7,8\n":                   "no header that names the run's columns",
		"gene0,gene1,gene2,gene3\n1,2,low,4\n": `line 2, column "gene2" has "low"`,
	} {
		stdout, stderr := predict(exitUsage, text)
		expect.Contains(t, stderr, message)
		expect.Equal(t, "output", stdout, "")
	}
}

func TestPredictNamesEachPictureAndAnyOtherFile(t *testing.T) {
	files := folder{t: t, path: t.TempDir()}
	plain := func(side, grey int) string {
		var file bytes.Buffer
		expect.Success(t, png.Encode(&file, &image.Gray{Pix: bytes.Repeat([]byte{byte(grey)}, side*side), Stride: side,
			Rect: image.Rect(0, 0, side, side)}))
		return file.String()
	}
	for i := range 60 {
		files.withFile(fmt.Sprint("set/", []string{"night/", "day/"}[i%2], i, ".png"), plain(2, i%2*190+i))
	}
	run := trainInto(t, exitFinished, quickCertify, filepath.Join(files.path, "set"))
	files.withFile("new/=b.png", plain(2, 250))
	files.withFile("new/a.jfif", plain(2, 3))
	files.withFile("new/c.png", plain(2, 4))
	files.withFile("new/notes.txt", "taken in May")
	labels, log := genbound(t, exitFinished, "predict --device cpu --data", filepath.Join(files.path, "new"), run.path)
	expect.Equal(t, "labels", labels, "index,label,file\n0,day,'=b.png\n1,night,a.jfif\n2,night,c.png\n")
	expect.Contains(t, log, "left out", "notes.txt")

	_, log = genbound(t, exitUsage, "predict --device cpu --data", files.withFile("large.png", plain(3, 0)), run.path)
	expect.Contains(t, log, "large.png: it is 1×3×3, and the run's pictures are 1×2×2")
}
