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

	"genbound/internal/dataset"
	"genbound/internal/expect"
)

// clinic has 200 rows, whose outcome is that of the ward unless the dose is missing. The cells come from spell.
func clinic(t *testing.T, header string, spell func(i int, ward, dose, outcome string) string) string {
	t.Helper()
	files, text := folder{t: t, path: t.TempDir()}, header+"\n"
	for i := range 200 {
		dose, isIll := fmt.Sprint(i*37%200, ".5"), i%3 == 0
		if i%4 == 1 {
			dose, isIll = "", true
		}
		outcome := map[bool]string{true: "ill", false: "well"}[isIll]
		text += spell(i, []string{"east", "west", "north"}[i%3], dose, outcome) + "\n"
	}
	files.write("clinic.csv", text)
	return filepath.Join(files.path, "clinic.csv")
}

func plainClinic(t *testing.T) string {
	t.Helper()
	return clinic(t, "patient_id,ward,dose,age,outcome", func(i int, ward, dose, outcome string) string {
		return fmt.Sprintf("%d,%s,%s,%d,%s", 500+i, ward, dose, i*i%211+i/106*300, outcome)
	})
}

const certifyClinic = "certify --device cpu --threads 1 --label-column outcome --seed 3 --steps 300 --data"

func TestAMixedTableIsCertifiedAndApplied(t *testing.T) {
	data := plainClinic(t)
	run := trainInto(t, exitFinished, certifyClinic, data)
	expect.Contains(t, run.stderr, `read:   labels from column "outcome"; left out "patient_id" (an id); `+
		`categories in "ward", encoded by the set-aside examples; missing values in "dose" (50), filled with the `+
		`set-aside examples' medians; classes in order "ill", "well"`+"\n")

	fromR := clinic(t, `"";"ward";"dose";"age";"outcome"`, func(i int, ward, dose, outcome string) string {
		dose = map[bool]string{true: "NA", false: strings.Replace(dose, ".", ",", 1)}[dose == ""]
		return fmt.Sprintf(`"%d";%q;%s;%d;%q`, i+1, ward, dose, i*i%211+i/106*300, outcome)
	})
	other := trainInto(t, exitFinished, certifyClinic, fromR)
	expect.Equal(t, "the certificate of R's file", other.summary()["certificate"], run.summary()["certificate"])

	source, err := dataset.Reading{LabelColumn: "outcome", AsIs: true, TestOptional: true}.Load(data)
	expect.Success(t, err)
	summary := run.header().Summary.Data
	rows, err := source.Raw().Prepare(dataset.Options{N: summary.Train, Holdout: summary.SetAside, Seed: 3})
	expect.Success(t, err)
	var ages []float32
	for row := range slices.Chunk(rows.Holdout.Images.Float32s(), 3) {
		ages = append(ages, row[2])
	}
	slices.Sort(ages)
	expect.Equal(t, "the fill is the set-aside examples' median", *summary.Schema.Columns[2].Fill, ages[len(ages)/2])

	run.write("new.csv", "age,dose,ward\n90,70.5,east\n90,70.5,west\n90,,west\n,,south\n")
	labels, _ := genbound(t, exitFinished, "predict --device cpu --data", filepath.Join(run.path, "new.csv"), run.path)
	expect.Equal(t, "labels", labels, "index,label\n0,ill\n1,well\n2,ill\n3,ill\n")
}

func TestOtherCommandsHashCategories(t *testing.T) {
	flags := " --device cpu --threads 1 --model out --label-column outcome --test-share 0.2 --data " + plainClinic(t)
	for _, line := range []string{"train --batch full --lr 1e-5 --sigma 0.01 --holdout 20 --steps", "margin --epochs"} {
		run := trainInto(t, exitFinished, line+" 1"+flags)
		expect.Contains(t, run.stderr, "rows of 66 inputs", `categories in "ward", hashed`, "are taken as 0")
		expect.Equal(t, "categories", run.header().Summary.Data.Schema.Columns[0].Categories, nil)
		expect.Contains(t, run.again(exitFinished, line+" 2"+flags).stderr, "resuming")
	}
	run := trainInto(t, exitFinished, "margin --epochs 1 --drop-column ward --drop-column dose"+flags)
	expect.Equal(t, "inputs", run.header().Summary.Data.Schema.ColumnNames(), []string{"age"})
	run.again(exitFinished, "margin --epochs 2 --config", filepath.Join(run.path, "config.toml"))
}

func TestAdviceOnTablesAndPicturesWorks(t *testing.T) {
	files := folder{t: t, path: t.TempDir()}
	for i := range 12 {
		picture, content := image.NewGray(image.Rect(0, 0, 4+i%3, 4)), new(bytes.Buffer)
		picture.Pix[2] = uint8(20 * i)
		expect.Success(t, png.Encode(content, picture))
		class := files.inner(fmt.Sprint("pictures/", i%2))
		expect.Success(t, os.MkdirAll(class.path, 0o755))
		class.write(fmt.Sprint(i, ".png"), content.String())
	}
	table := func(header, pattern string) string {
		return " --data " + clinic(t, header, func(i int, _, _, outcome string) string {
			return strings.ReplaceAll(fmt.Sprintf(pattern, 100+i, outcome), "150 ", "n.d.")
		})
	}
	expectAdviceWorks(t, oneStep+" --sigma 0.1 --test-share 0.25",
		follow(" --data "+plainClinic(t), "does not say|--label-column", "+--label-column outcome",
			"+--label-column last"),
		follow(table("price;label", "1.%d;%s"), "line 2|thousands|--decimal-mark", "+--decimal-mark point",
			"+--decimal-mark comma"),
		follow(table("a,b,label", "%[1]d,%[1]d ,%s"), `line 52, column "b" has "n.d."|--drop-column "b"`,
			"+--drop-column b"),
		follow(" --data "+filepath.Join(files.path, "pictures"), "--resize 4", "+--resize 4"),
	)
}

func TestUsersNamesStayText(t *testing.T) {
	data := clinic(t, "\"=a\x1a\",\"<b>\nc\",label", func(i int, ward, _, outcome string) string {
		return fmt.Sprintf("%s,%d,%s", ward, i*i, map[string]string{"ill": "=1+1", "well": "<i>\tx"}[outcome])
	})
	run := trainInto(t, exitFinished, "certify --device cpu --threads 1 --steps 50 --data", data)
	expect.Contains(t, run.stderr, `categories in "=a\x1a"`, `classes in order "<i>\tx", "=1+1"`)
	labels, _ := genbound(t, exitFinished, "predict --device cpu --data", data, run.path)
	expect.Equal(t, "a formula", strings.Contains(labels, ",=1+1"), false)
	expect.Contains(t, labels, "=1+1")
}
