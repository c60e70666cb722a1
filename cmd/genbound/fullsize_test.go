package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"genbound/internal/expect"
)

// fullSizeData is the folder that holds mnist/, cifar10-sample/ and cifar10-jpeg/.
func fullSizeData(t *testing.T) string {
	t.Helper()
	path := os.Getenv("GENBOUND_TEST_DATA")
	if path == "" {
		t.Skip("GENBOUND_TEST_DATA is not set")
	}
	return path
}

func TestFullMNIST(t *testing.T) {
	run := trainInto(t, exitFinished,
		"train --device cpu --batch 100 --steps 300 --eval-every 300 --lr 0.1 --sigma-ratio 0.002 --data",
		filepath.Join(fullSizeData(t), "mnist"))
	expect.Contains(t, run.stderr, "(mnist), 60000 training and 10000 test images")
	expect.Near(t, "test accuracy", run.last().number("test_acc"), 0.92, 0.03)
	expect.Equal(t, "notes", run.summary()["notes"], nil)
}

func TestAlexNetLearnsCIFAR(t *testing.T) {
	run := trainInto(t, exitFinished, "train --device cpu --model alexnet --batch 50 --steps 600 --eval-every 600 "+
		"--lr 0.05 --sigma-ratio 0.002 --data", filepath.Join(fullSizeData(t), "cifar10-sample"))
	expect.Contains(t, run.stderr+run.file("summary.json"), "(cifar10)", "0.4914")
	if accuracy := run.last().number("test_acc"); !(accuracy > 0.35) {
		t.Errorf("test accuracy is %g, where chance is 0.1", accuracy)
	}
}

func TestAlexNetOnASetOfCIFARsSize(t *testing.T) {
	fullSizeData(t)
	path, source := t.TempDir(), rand.NewChaCha8([32]byte{})
	for batch := range 6 {
		content := make([]byte, 10000*3073)
		_, _ = source.Read(content)
		for record := range 10000 {
			content[record*3073] %= 10
		}
		name := fmt.Sprintf("data_batch_%d.bin", batch)
		if batch == 0 {
			name = "test_batch.bin"
		}
		expect.Success(t, os.WriteFile(filepath.Join(path, name), content, 0o644))
	}
	run := trainInto(t, exitFinished,
		"train --device cpu --model alexnet --batch 500 --steps 3 --lr 0.01 --sigma-ratio 0.01 --data", path)
	expect.Contains(t, run.stderr, "50000 training and 10000 test images of 3×32×32")
	expect.Near(t, "accuracy on random labels", run.last().number("train_acc"), 0.1, 0.1)
	expect.Near(t, "loss", run.last().number("test_loss"), 2.303, 0.01)
	expect.Equal(t, "the assumptions, on a set that only looks like CIFAR-10", run.last()["assumptions"], "met")
}
