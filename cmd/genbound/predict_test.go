package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"genbound/internal/dataset"
	"genbound/internal/expect"
)

func (f folder) predict(flags string) (labels []string) {
	f.t.Helper()
	stdout, _ := genbound(f.t, exitFinished, "predict --device cpu "+flags, f.path)
	for i, r := range parseTable(f.t, stdout) {
		expect.Equal(f.t, "index", r["index"], fmt.Sprint(i))
		labels = append(labels, r["label"])
	}
	return labels
}

// onTheSample has runs of every command, with every way of preparing the inputs.
var onTheSample = []string{
	onPictures, onPictures + "--model pool:4,fc:8", onPictures + "--features orientations --classes 7,3",
	small + " --sigma 0.01 --normalize standard", small + " --sigma 0.01 --model out --features upright",
	"margin --device cpu --model pool:4,fc:8:bias=false --n 100 --epochs 3",
}

func TestPredictMakesTheErrorsOfTheRun(t *testing.T) {
	sample, err := dataset.Reading{}.Load("sample")
	expect.Success(t, err)
	for _, line := range onTheSample {
		run, right, among := trainInto(t, exitFinished, line), 0, 0
		for i, label := range run.predict("--data sample") {
			truth := fmt.Sprint(sample.Test.Labels[i])
			if !strings.Contains(line, "--classes") || truth == "7" || truth == "3" {
				if among++; label == truth {
					right++
				}
			}
		}
		accuracy := run.summary()["last"].(map[string]any)["test_acc"].(float64)
		expect.Equal(t, line+": right answers", right, int(math.Round(accuracy*float64(among))))
	}
}

func TestPredictMakesTheCountedErrors(t *testing.T) {
	rows := drawRows(3, 300, 4, overlapping)
	for i, row := range rows {
		rows[i] = map[byte]string{'0': "ill", '1': "=well"}[row[0]] + row[1:]
	}
	data := writeTable(t, rows)
	run := trainInto(t, exitFinished, planned+"--data", data)
	source, err := run.header().Reading().Load(data)
	expect.Success(t, err)
	drawn, err := source.Prepare(dataset.Options{N: 270, Holdout: 30})
	expect.Success(t, err)
	labels, errors := run.predict("--data "+data), 0
	for _, place := range drawn.Places {
		if truth, _, _ := strings.Cut(rows[place], ","); strings.TrimPrefix(labels[place], "'") != truth {
			errors++
		}
	}
	expect.Equal(t, "errors", errors, run.certificate().Errors)
	expect.Equal(t, "labels, which a spreadsheet takes for no formula",
		slices.Compact(slices.Sorted(slices.Values(labels))), []string{"'=well", "ill"})
	expect.Equal(t, "a number stays one", labelCell("-1"), "-1")
}

func TestPredictAndExportRefuseWhatDoesNotFit(t *testing.T) {
	table := writeTable(t, drawRows(1, 100, 3, apart))
	run, other := folder{t: t, path: t.TempDir()}.again(exitFinished, planned+"--data "+table), t.TempDir()
	stopped := folder{t: t, path: t.TempDir()}.again(exitStopped, planned+"--time-limit 1ns --data "+table)
	model := filepath.Join(other, "mine.onnx")
	expect.Success(t, os.WriteFile(model, []byte("the user's own"), 0o644))
	expectUsageErrors(t, map[string]string{
		"predict " + run.path + " --data " + writeTable(t, drawRows(1, 9, 2, apart)): "f2",
		"predict " + run.path + " --data sample":                                     "f0",
		"predict " + run.path + " --data sample --split all":                         "train or test",
		"predict " + stopped.path + " --data " + table:                               "repeat its command",
		"export " + run.path + " --out " + filepath.Join(other, "x.pt"):              "ends in .onnx",
		"export " + run.path + " --out " + model:                                     "choose another --out",
	})
	for range 2 { // an export may replace an earlier one
		genbound(t, exitFinished, "export "+run.path+" --out", filepath.Join(other, "x.onnx"))
	}
}
