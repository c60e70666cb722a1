package main

import (
	"context"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"genbound/internal/dataset"
	"genbound/internal/dataset/fetch"
	"genbound/internal/expect"
)

const dataFixtures = "../../internal/dataset/testdata"

func TestEveryFormTrainsToTheSameBytes(t *testing.T) {
	for _, family := range []string{"grey", "colour", "cifar"} {
		forms, err := os.ReadDir(filepath.Join(dataFixtures, family))
		expect.Success(t, err)
		results := map[string][]string{}
		for _, form := range forms {
			run := trainInto(t, exitFinished, "train --device cpu --model conv:2:3,fc:4 --batch 2 --steps 5 --lr "+
				"0.05 --sigma 0.01 --corrupt 0.3 --data", filepath.Join(dataFixtures, family, form.Name()))
			result := run.summary()["data"].(map[string]any)["fingerprint"].(string) + run.file("steps.csv")
			results[result] = append(results[result], form.Name())
		}
		if len(results) != 1 {
			t.Errorf("%s has %d results: %v", family, len(results), results)
		}
	}
}

func TestDataInfo(t *testing.T) {
	sheet := filepath.Join(t.TempDir(), "a sheet.png")
	report, log := genbound(t, exitFinished, "data info", filepath.Join(dataFixtures, "cifar", "binary.tar.gz"),
		"--sheet", sheet)
	expect.Contains(t, strings.Join(strings.Fields(report), " "), "a tar archive of binary batches",
		"2 training batches", "not a known set", "4 training, 2 test", "3×32×32", "classes 3, with 1 to 2",
		"1 2 (50.0%) 0 (0.0%)", "fingerprint bbb6e9")
	expect.Equal(t, "standard error", log, "")
	file, err := os.Open(sheet)
	expect.Success(t, err)
	defer func() { _ = file.Close() }()
	_, err = png.Decode(file)
	expect.Success(t, err)

	report, _ = genbound(t, exitFinished, "data info sample")
	expect.Contains(t, strings.Join(strings.Fields(report), " "), "name mnist-sample", "2000 training, 1000 test",
		"0 0.1239 0.2998 0 to 1 0.1317 0.3096 0 to 1")
	_, log = genbound(t, exitFailed, "data info sample --sheet", filepath.Join(sheet, "below.png"))
	expect.Contains(t, log, "--sheet: cannot write")
}

// localMirror serves a folder, and is the only mirror for the rest of the test.
func localMirror(t *testing.T, folder string) (address string) {
	t.Helper()
	server := httptest.NewServer(http.FileServer(http.Dir(folder)))
	t.Cleanup(server.Close)
	t.Setenv(mirrorVariable, server.URL)
	t.Setenv(dataset.HomeVariable, t.TempDir())
	return server.URL
}

func TestDataUsage(t *testing.T) {
	localMirror(t, t.TempDir())
	expectUsageErrors(t, map[string]string{
		"data list":                           "no command `data list`",
		"data --sheet x":                      "not defined",
		"data info":                           "one path",
		"data info sample sample":             "one path",
		"data info nowhere":                   "no such file",
		"data info sample --sheet":            "needs an argument: --sheet",
		"data info --sheet a.jpg sample":      "must end in .png",
		"data fetch":                          "mnist, fashion-mnist, cifar10",
		"data fetch svhn":                     "choose from mnist",
		"data fetch mnist --mirror /a/folder": "no http or https address",
		"data fetch mnist --retries -1":       "--retries must be",
		"data fetch --stall-timeout 0 mnist":  "--stall-timeout must be",
	})
	for _, name := range fetch.Names() {
		expect.Contains(t, trainInto(t, exitUsage, small+" --sigma 1 --data "+name).stderr,
			"run `genbound data fetch "+name+"`")
	}
}

func TestFetchRefusesLookAlikes(t *testing.T) {
	address := localMirror(t, "../../internal/dataset/sample")
	stdout, stderr := genbound(t, exitFailed, "data fetch mnist --retries 0")
	expect.Contains(t, stderr, address, "not 9912422")
	left, err := filepath.Glob(filepath.Join(os.Getenv(dataset.HomeVariable), "mnist", "*.gz*"))
	expect.Success(t, err)
	expect.Equal(t, "output and files", len(stdout)+len(left), 0)
}

func TestAnInterruptedFetchIsResumable(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	}))
	defer server.Close()
	args := []string{"genbound", "data", "fetch", "mnist", "--mirror", server.URL, "--dir", t.TempDir()}
	expect.Equal(t, "status", execute(ctx, args, io.Discard, io.Discard), exitStopped)
}

func TestFetchFullMNISTAndUseItByName(t *testing.T) {
	address, home := localMirror(t, filepath.Join(fullSizeData(t), "mnist")), t.TempDir()
	stdout, _ := genbound(t, exitFinished, "data fetch mnist")
	expect.Equal(t, "the folder", stdout, filepath.Join(os.Getenv(dataset.HomeVariable), "mnist")+"\n")
	report, _ := genbound(t, exitFinished, "data info mnist")
	expect.Contains(t, strings.Join(strings.Fields(report), " "), "name mnist", "60000 training", "0.1307 0.3081")

	stdout, stderr := genbound(t, exitFinished, "data fetch mnist --mirror "+address+"/none --mirror "+address+" --dir",
		home)
	expect.Equal(t, "the folder", stdout, filepath.Join(home, "mnist")+"\n")
	expect.Contains(t, stderr, "404", dataset.HomeVariable+"="+home)
}
