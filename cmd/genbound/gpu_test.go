//go:build gpu

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
	"genbound/internal/sweep"
)

func init() { testedDevices = append(testedDevices, "cuda") }

func TestResumingOnGPUs(t *testing.T) {
	data := tinyData(t)
	for name, method := range methods {
		t.Run(name, func(t *testing.T) {
			on := func(device string, steps int) string {
				return fmt.Sprint(stateful, method, " --model fc:4 --n 30 --data ", data, " --device ", device,
					" --steps ", steps)
			}
			whole := func(like folder) folder {
				return plannedAs(like, on("cuda", 14)).again(exitFinished, on("cuda", 14))
			}
			extended := trainInto(t, exitFinished, on("cuda", 5)).again(exitFinished, on("cuda", 14))
			expectSameRun(t, extended, whole(extended))

			moved := trainInto(t, exitFinished, on("cuda", 4)).again(exitFinished, on("cpu", 8))
			expectNearlySameRun(t, moved.again(exitFinished, on("cuda", 14)), whole(moved))
			segments := moved.header().Summary.Segments
			expect.Equal(t, "devices", segments[0].Device[:4]+segments[1].Device[:4]+segments[2].Device[:4],
				"cudacpu cuda")
		})
	}
}

func TestASweepSpreadsOnGPUs(t *testing.T) {
	file, flags := sweepFile(t, smallSweep), "sweep --device auto --seeds 4 --model fc:4 --n 30 --data "+tinyData(t)
	shared := folder{t: t, path: t.TempDir()}
	status, log := start(t, "export STANDIN_CARDS=2", flags+" --per-device 2", file, "--out", shared.path).finish()
	if status != exitFinished {
		t.Fatal(log)
	}
	alone := trainInto(t, exitFinished, flags, file)
	for seed := range 4 {
		name := fmt.Sprint("seed=", seed)
		expect.Contains(t, shared.inner(name).header().Summary.Segments[0].Device, fmt.Sprint("cuda:", seed%2))
		expectSameRun(t, shared.inner(name), alone.inner(name))
	}
}

func TestTF32IsOptInAndRecordedOnGPUs(t *testing.T) {
	line := "train --model fc:5 --batch full --steps 3 --lr 0.1 --sigma 0.01 --data " + tinyData(t) + " --device "
	exact, rounded := trainInto(t, exitFinished, line+"cuda"), trainInto(t, exitFinished, line+"cuda --tf32")
	expect.Contains(t, rounded.file("config.toml")+rounded.file("summary.json"), "tf32 = true", "with TF32")
	expect.Equal(t, "it changes the result", rounded.last()["term_sum"] != exact.last()["term_sum"], true)
	expect.Near(t, "term_sum", rounded.last().number("term_sum"), exact.last().number("term_sum"), 1e-2)
	expect.Contains(t, exact.again(exitUsage, line+"cuda --tf32").stderr, "--tf32 was not set")

	onCPU := trainInto(t, exitFinished, line+"cpu --tf32")
	expect.Contains(t, onCPU.stderr, "no TF32")
	expectSameRun(t, onCPU, trainInto(t, exitFinished, line+"cpu"))
}

func TestARunKeepsItsKernelsWhenTheCacheIsGoneOnGPUs(t *testing.T) {
	data := " --device cuda --data " + tinyData(t)
	for line, log := range map[string]string{
		"train --model conv:4:2,pool:2,fc:8 --n 30 --batch 8 --lr 0.1 --sigma 0.01 --clip 1" + data +
			" --steps ": "steps.csv",
		"margin --model fc:8:bias=false --n 30 --batch 8 --eval-every 1" + data +
			" --epochs ": "epochs.csv",
	} {
		newCache := func(fastest string) {
			t.Setenv("XDG_CACHE_HOME", t.TempDir())
			t.Setenv("STANDIN_FASTEST", fastest)
		}
		newCache("tile_32x32")
		whole, resumed := trainInto(t, exitFinished, line+"6"), trainInto(t, exitFinished, line+"0")
		newCache("cublas")
		expect.Success(t, os.Remove(filepath.Join(resumed.path, "summary.json"))) // the checkpoint has the record
		resumed.again(exitFinished, line+"3").again(exitFinished, line+"6")
		expect.Equal(t, log, resumed.file(log), whole.file(log))
		expect.Equal(t, "choices", resumed.header().Summary.Segments[1].Choices,
			whole.header().Summary.Segments[0].Choices)
		expect.Equal(t, "a new run is the same", trainInto(t, exitFinished, line+"6").file(log) == whole.file(log),
			false)
	}
}

func TestFormat1ResumesOnGPUs(t *testing.T) {
	run, line := folder{t: t, path: t.TempDir()},
		"train --steps 12 --time-limit 1h --config testdata/format-1/interrupted/config.toml"
	expect.Success(t, os.CopyFS(run.path, os.DirFS("testdata/format-1/interrupted")))
	t.Setenv("GENBOUND_CUDA_KERNELS", "fused") // trials on a test set of 1,000 take the stand-in long
	expect.Contains(t, run.again(exitFinished, line+" --device cuda").stderr, "resuming at step 8")
	expectNearlySameRun(t, run, trainInto(t, exitFinished, line))
}

func TestABusyCardIsPassedOverOnGPUs(t *testing.T) {
	t.Setenv("STANDIN_CARDS", "2")
	t.Setenv("STANDIN_BUSY_0", "1")
	const why = "the card is busy or in exclusive mode"
	list, _ := genbound(t, exitFinished, "devices")
	expect.Contains(t, list, "cuda:0 is unavailable", why, "\ncuda:1 (stand-in")

	flags := " --model fc:4 --n 30 --data " + tinyData(t)
	log := trainInto(t, exitFinished, "sweep --device cuda --seeds 6"+flags, sweepFile(t, smallSweep)).stderr
	expect.Contains(t, log, "warning: cuda:0 is left out", why, "[6/6]")
	line := "train --batch 5 --steps 1 --lr 0.1 --sigma 0.1" + flags + " --device "
	expect.Contains(t, trainInto(t, exitFinished, line+"auto").stderr, "device: cuda:1")
	expect.Contains(t, trainInto(t, exitUsage, line+"cuda:0").stderr, why)

	t.Setenv("STANDIN_MEMORY_1", "0")
	expect.Contains(t, trainInto(t, exitFinished, line+"auto").stderr, "device: cpu", why, "the card is full")
	expect.Contains(t, trainInto(t, exitUsage, line+"cuda").stderr, why, "the card is full", "--device cpu")
}

// The trials believe the plain way, so they drop its sound rivals. Only the self-check can tell.
func TestAWrongCardIsStoppedBeforeAnythingIsWrittenOnGPUs(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("STANDIN_CARDS", "2")
	t.Setenv("STANDIN_WRONG_KERNEL_0", "conv_norms")
	flags := " --model conv:3:2,fc:4 --n 30 --data " + tinyData(t)
	line := "train --batch 5 --steps 2 --lr 0.1 --sigma 0.1" + flags + " --device "
	stopped := trainInto(t, exitFailed, line+"cuda:0")
	expect.Contains(t, stopped.stderr, "cuda:0", "disagrees with the CPU", "squared gradient norm up to conv1 is",
		"on the card and", "Use another card or --device cpu")
	files, _ := os.ReadDir(stopped.path)
	expect.Equal(t, "files", len(files), 0)
	stopped.again(exitFinished, line+"cuda:1")
	trainInto(t, exitFinished, line+"cpu")

	swept := trainInto(t, exitFinished, "sweep --device cuda --seeds 3"+flags, sweepFile(t, smallSweep))
	for seed := range 3 {
		segments := swept.inner(fmt.Sprint("seed=", seed)).header().Summary.Segments
		expect.Equal(t, "the devices of a run", len(segments), 1)
		expect.Contains(t, segments[0].Device, "cuda:1")
	}

	t.Setenv("STANDIN_WRONG_KERNEL_0", "cublasSgemm")
	expect.Contains(t,
		trainInto(t, exitFailed, "margin --epochs 1 --batch 5 --device cuda:0 --model fc:8:bias=false --data",
			tinyData(t)).stderr, "disagrees with the CPU")
}

func TestTheStubLibraryIsNamedOnGPUs(t *testing.T) {
	_, log := start(t, "export STANDIN_STUB=1", "bench --device cuda").finish()
	expect.Contains(t, log, "CUDA error 34: libcuda.so.1 is the toolkit's stub")
}

// With cuBLAS for every product, each of these runs needs a little more than its workspace of 32 MB.
func TestRunsShareACardWithinItsMemoryOnGPUs(t *testing.T) {
	t.Setenv("GENBOUND_CUDA_KERNELS", "products")
	file, line := sweepFile(t, smallSweep), "sweep --device cuda --seeds 10 --model fc:4 --n 30 --data "+tinyData(t)
	log := trainInto(t, exitStopped, line+" --steps 1e9 --time-limit 1s", file).stderr
	expect.Equal(t, "runs at once", len(regexp.MustCompile(`seed=\d: stopped`).FindAllString(log, -1)),
		sweep.RunsPerGPU)
	t.Setenv("STANDIN_MEMORY", "140000000")
	expect.Equal(t, "runs that finish on a small card",
		strings.Count(trainInto(t, exitFinished, line, file).stderr, ": finished;"), 10)
}

// fewDigits is a folder with the first 20 training and 10 test images of the MNIST sample.
func fewDigits(t *testing.T) string {
	t.Helper()
	path := t.TempDir()
	for split, count := range map[string]int{"train": 20, "t10k": 10} {
		for name, sizes := range map[string][2]int{"-images-idx3-ubyte": {16, 28 * 28}, "-labels-idx1-ubyte": {8, 1}} {
			packed, err := os.ReadFile("../../internal/dataset/sample/" + split + name + ".gz")
			expect.Success(t, err)
			reader, err := gzip.NewReader(bytes.NewReader(packed))
			expect.Success(t, err)
			content := make([]byte, sizes[0]+count*sizes[1])
			_, err = io.ReadFull(reader, content)
			binary.BigEndian.PutUint32(content[4:], uint32(count))
			expect.Success(t, errors.Join(err, os.WriteFile(filepath.Join(path, split+name), content, 0o644)))
		}
	}
	return path
}

func TestThePapersSweepsAgreeWithTheCPUOnGPUs(t *testing.T) {
	t.Setenv("GENBOUND_CUDA_KERNELS", "fused") // the stand-in is too slow for trials of these models
	for _, preset := range []string{"fig2", "fig4"} {
		line := "sweep " + preset +
			" --index 0 --seeds 1 --corrupt 0.5 --n 20 --steps 3 --log-every 1 --examples --data " +
			fewDigits(t)
		onGPU := trainInto(t, exitFinished, line+" --device cuda").inner("seed=0")
		expectNearlySameRun(t, onGPU, trainInto(t, exitFinished, line+" --device cpu").inner("seed=0"))
		ways := onGPU.header().Summary.Segments[0].Choices.Ways
		expect.Equal(t, "a task is done the plain way", len(ways) < 7 ||
			slices.Contains(slices.Collect(maps.Values(ways)), "plain"), false)
	}
}

// The stand-in is slow, so these have few of the real files' examples.
func TestTheFullPresetsAgreeWithTheCPUOnGPUs(t *testing.T) {
	data := fullSizeData(t)
	t.Setenv("GENBOUND_CUDA_KERNELS", "fused")
	for preset, files := range map[string]string{
		"full-mnist-alexnet":   "mnist/train-images-idx3-ubyte.gz",
		"full-cifar10-alexnet": "cifar10-jpeg/test-00000-of-00001.parquet",
	} {
		line := "sweep " + preset + " --index 0 --seeds 1 --corrupt 0 --n 12 --test-count 4 --batch 6 --steps 3 " +
			"--log-every 1 --examples --data " + filepath.Join(data, files)
		onGPU := trainInto(t, exitFinished, line+" --device cuda").inner("seed=0")
		expectNearlySameRun(t, onGPU, trainInto(t, exitFinished, line+" --device cpu").inner("seed=0"))
	}
}

func TestAFrozenBodyOnGPUs(t *testing.T) {
	line := "train --batch 6 --lr 0.1 --sigma 0.01 --steps 3 --examples --normalize unit --freeze body,gate.2 " +
		"--model " +
		mobile + " --data " + fewDigits(t) + " --device "
	expectNearlySameRun(t, trainInto(t, exitFinished, line+"cuda"), trainInto(t, exitFinished, line+"cpu"))
}

func TestCertifyOnGPUs(t *testing.T) {
	for _, flags := range []string{"--features orientations", "--model conv:2:5:stride=4,norm:1,fc:6"} {
		data := fewDigits(t)
		line := "certify --steps 45 --batch 6 --log-every 5 --data " + data + " " + flags + " --device "
		whole, onCPU := trainInto(t, exitFinished, line+"cuda"), trainInto(t, exitFinished, line+"cpu")
		expectSameRun(t, trainInto(t, exitStopped, line+"cuda --time-limit 1ns").again(exitFinished, line+"cuda"),
			whole)
		expect.Equal(t, "scales", whole.header().Summary.Scales, onCPU.header().Summary.Scales)
		expect.Near(t, "Λ", whole.last().number("log_ratio"), onCPU.last().number("log_ratio"), 1e-3)
		expect.Equal(t, "labels", whole.predict("--device cuda --data "+data), whole.predict("--data "+data))
	}
}
