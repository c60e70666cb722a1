package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// tableOf writes 40 training and 8 test rows, and returns their folder.
func tableOf(t *testing.T, row func(i int) string) string {
	t.Helper()
	path := t.TempDir()
	for name, span := range map[string][2]int{"train.csv": {0, 40}, "test.csv": {40, 48}} {
		var text strings.Builder
		for i := span[0]; i < span[1]; i++ {
			text.WriteString(row(i) + "\n")
		}
		expect.Success(t, os.WriteFile(filepath.Join(path, name), []byte(text.String()), 0o644))
	}
	return path
}

func pixelsOf(i int) string {
	return fmt.Sprintf("%d,%d,%d,%d", 37*i%256, i%2*200, 91*i%256, (7+53*i)%256)
}

func sevensAndNines(i int) string { return fmt.Sprint(7+i%2*2, ",", pixelsOf(i)) }

const onOwnData = "train --device cpu --model out --normalize unit --batch full --lr 0.5 --sigma 0.01 --examples " +
	"--steps 6 "

func usedLabels(f folder) (labels string) {
	for _, example := range f.table("examples.csv") {
		labels += example["used_label"]
	}
	return labels
}

func TestTwoDigitsStayTwoClasses(t *testing.T) {
	data := tableOf(t, sevensAndNines)
	run := trainInto(t, exitFinished, onOwnData+"--binary --data", data)
	expect.Equal(t, "labels", usedLabels(run), strings.Repeat("01", 20))
	expect.Contains(t, run.stderr, "warning: no training example has 8 of the 10 classes", "--classes 7,9")
	expect.Contains(t, trainInto(t, exitUsage, "margin --loss logistic --epochs 1 --model out --data", data).stderr,
		"--classes", "--binary")
	for _, flags := range []string{"--binary", "--classes 9,7"} {
		run := trainInto(t, exitFinished, "margin --device cpu --loss logistic --epochs 2 --model out "+flags+" --data",
			data)
		expect.Contains(t, run.stderr, "2 classes")
	}
}

func TestTheFlagsOfReadingReachEveryCommand(t *testing.T) {
	data := tableOf(t, func(i int) string { return fmt.Sprint(pixelsOf(i), ",", []string{"cat", "dog", "emu"}[i%3]) })
	t.Chdir(data)
	for _, split := range []string{"--test-data test.csv", "--test-count 6"} {
		flags := " --label-column last --classes dog,cat " + split
		info, _ := genbound(t, exitFinished, "data info train.csv"+flags)
		expect.Contains(t, info, `0 "dog"`, `1 "cat"`)
		sizes, _ := genbound(t, exitFinished, "graph out --data train.csv"+flags)
		expect.Contains(t, strings.Join(strings.Fields(sizes), " "), "total 10")

		run := trainInto(t, exitFinished, onOwnData+"--data train.csv"+flags)
		expect.Contains(t, info, run.header().Summary.Data.Fingerprint)
		expect.Equal(t, "labels", run.header().Summary.Data.Labels, []string{"dog", "cat"})
		sweep := folder{t: t, path: t.TempDir()}
		sweep.again(exitFinished, "sweep demo --model out --n 20 --batch 5 --steps 2 --data train.csv"+flags)

		t.Chdir(t.TempDir())
		run.again(exitFinished, "train --steps 9 --config", filepath.Join(run.path, "config.toml"))
		genbound(t, exitFinished, "robustness --device cpu --rounds 1 --iterations 2", run.path)
		sweep.again(exitFinished, "sweep --steps 4")
		t.Chdir(data)
	}
	expectUsageErrors(t, map[string]string{
		"data info train.csv --test-count 3 --test-data test.csv": "give only one",
		"data info train.csv --classes 7":                         "--classes must list",
	})
}

func TestATeachersVectorsAreLearnt(t *testing.T) {
	data := tableOf(t, func(i int) string {
		x, y := float64(37*i%41)-20.5, float64(29*i%43)-21.25
		return fmt.Sprintf("%d,%g,%g,-3.5", map[bool]int{true: 1, false: -1}[x > y], x, y)
	})
	run := trainInto(t, exitFinished, onOwnData+"--normalize none --binary --steps 200 --lr 0.05 --data", data)
	expect.Equal(t, "accuracy and assumptions", [2]string{run.last()["train_acc"], run.last()["assumptions"]},
		[2]string{"1", "met"})
	_, log := genbound(t, exitUsage, "robustness --device cpu", run.path)
	expect.Contains(t, log, "keeps each value from 0 to 1")
}

// The folders are as a release wrote them, with labels that a new run would not get. Never write them again.
func TestStoredRunsKeepTheLabelsThatTheyHad(t *testing.T) {
	for name, c := range map[string]struct {
		flags string
		row   func(int) string
	}{
		"one-class":    {"--binary", sevensAndNines},
		"absent-class": {"--corrupt 1", sevensAndNines},
		"wrong-column": {"", func(i int) string { return fmt.Sprintf("%d,%d,1,%d,%d", i%2, i/2%2, i/8%2, i%3) }},
	} {
		line, run := onOwnData+c.flags+" --data "+tableOf(t, c.row), folder{t: t, path: t.TempDir()}
		expect.Success(t, os.CopyFS(run.path, os.DirFS("testdata/format-1/"+name)))
		stored, last := usedLabels(run), run.last()
		for _, steps := range []string{"8", "10"} {
			expect.Contains(t, run.again(exitFinished, line+" --eval-every 6 --steps "+steps).stderr,
				"resuming at step")
			expect.Equal(t, name+": labels", usedLabels(run), stored)
			expect.Near(t, name+": the loss where it went on", run.rows()[6].number("test_loss"),
				last.number("test_loss"), 1e-4)
		}
		if name == "wrong-column" {
			trainInto(t, exitUsage, line)
		} else {
			expect.Equal(t, name+": a new run's labels are the same",
				usedLabels(trainInto(t, exitFinished, line)) == stored, false)
			expect.Success(t, os.Remove(filepath.Join(run.path, "summary.json")))
			expect.Contains(t, run.again(exitUsage, line+" --eval-every 6 --steps 12").stderr, "labels may differ")
		}
	}
}

func TestAPathThatCannotBeSavedIsRefused(t *testing.T) {
	latin := filepath.Join(t.TempDir(), "caf\xe9")
	expect.Success(t, os.CopyFS(latin, os.DirFS(tableOf(t, sevensAndNines))))
	t.Chdir(latin)
	for _, line := range []string{onOwnData, "sweep demo --n 20 --batch 5 --steps 1 "} {
		_, log := genbound(t, exitUsage, line+"--data . --out run")
		expect.Contains(t, log, `caf\xe9"`, "not UTF-8")
		expect.Equal(t, "something was written", exists("run"), false)
	}
}

func TestNoErrorRepeatsMuchOfItsInput(t *testing.T) {
	for _, flag := range []string{"--model", "--data", "--init", "--lr", "--label-column"} {
		_, log := genbound(t, exitUsage, small+" --sigma 1 --out unused", flag, strings.Repeat("x", 100000))
		expect.Equal(t, flag+": the message is short", len(log) < 1200, true)
	}
}
