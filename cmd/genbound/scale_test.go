package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"genbound/internal/expect"
)

const tinyRun = "--device cpu --model pool:14 --n 10 --batch 2 --lr 0.01 --sigma-ratio 0.5 "

// peakMegabytes runs a command line in a process of its own, and returns its largest resident set.
func peakMegabytes(b *testing.B, line string, more ...string) float64 {
	b.Helper()
	command := exec.CommandContext(b.Context(), os.Args[0], append(strings.Fields(line), more...)...)
	command.Env = append(os.Environ(), asProgram+"=1")
	if output, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

func BenchmarkMemoryOverAMillionSteps(b *testing.B) {
	line := "train " + tinyRun +
		"--threads 1 --method momentum --average mean --examples --checkpoint-every 10000 --eval-every 1000 --steps "
	for b.Loop() {
		short, long := peakMegabytes(b, line+"1e5 --out", b.TempDir()), peakMegabytes(b, line+"1e6 --out", b.TempDir())
		b.ReportMetric(short, "MB-1e5-steps")
		b.ReportMetric(long, "MB-1e6-steps")
		b.ReportMetric(long/short, "ratio")
	}
}

// Each of the 25 runs has a row for each of its 100,000 steps.
func BenchmarkReport(b *testing.B) {
	for name, grid := range map[string]string{"5x5": "--seeds 5", "25x1": "--seeds 1 --clip 9"} {
		b.Run(name, func(b *testing.B) {
			file, out := filepath.Join(b.TempDir(), "sweep.toml"), b.TempDir()
			axes := "[grid]\ncorrupt = [0, 0.25, 0.5, 0.75, 1]\n"
			if name == "25x1" {
				axes += "weight-decay = [0, 0.1, 0.2, 0.3, 0.4]\n"
			}
			expect.Success(b, os.WriteFile(file, []byte(axes), 0o644))
			peakMegabytes(b, fmt.Sprint("sweep ", tinyRun, grid, " --steps 1e5 --eval-every 250 --per-device 2"), file,
				"--out", out)
			for b.Loop() {
				b.ReportMetric(peakMegabytes(b, "report --x p", out), "peak-MB")
			}
			page, err := os.Stat(filepath.Join(out, "report", "index.html"))
			expect.Success(b, err)
			b.ReportMetric(float64(page.Size())/1e6, "page-MB")
		})
	}
}
