package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"

	"genbound/internal/expect"
	"genbound/internal/sweep"
)

const smallSweep = `seeds = 2
[train]
device = "cpu"
threads = 1
model = "pool:4,fc:6"
n = 60
batch = 10
steps = 20
lr = 0.05
sigma-ratio = 0.1
eval-every = 10
`

func sweepFile(t *testing.T, content string) string {
	t.Helper()
	f := folder{t: t, path: t.TempDir()}
	f.write("my sweep.toml", content)
	return filepath.Join(f.path, "my sweep.toml")
}

func (f folder) inner(name string) folder { return folder{t: f.t, path: filepath.Join(f.path, name)} }

func runNames(t *testing.T, content, flags string) string {
	t.Helper()
	stdout, _ := genbound(t, exitFinished, "sweep --dry-run --seeds 1 "+flags, sweepFile(t, content))
	var names []string
	for i, line := range strings.Split(strings.TrimSpace(stdout), "\n") {
		expect.Equal(t, "index", strings.Fields(line)[0], fmt.Sprint(i))
		names = append(names, strings.TrimSuffix(strings.Fields(line)[1], "_seed=0"))
	}
	return strings.Join(names, " ")
}

func TestWhichRunsASweepHas(t *testing.T) {
	const cases = "[grid]\ncorrupt = [0, 0.50]\n[[case]]\nlr = 0.1\nsigma = 0.5\n[[case]]\nlr = 0.2\n"
	for _, c := range []struct{ more, flags, want string }{
		{"", "--seed 3 --seeds 2 --device cuda:99", "seed=3 seed=4"},
		{cases, "", "corrupt=0_lr=0.1_sigma=0.5 corrupt=0.5_lr=0.1_sigma=0.5 corrupt=0_lr=0.2 corrupt=0.5_lr=0.2"},
		{cases, "--corrupt 1", "lr=0.1_sigma=0.5 lr=0.2"},
		{cases, "--corrupt 1 --beta 10", "lr=0.1 lr=0.2"},
		{cases, "--lr 1 --beta 10", "corrupt=0 corrupt=0.5"},
		{"[grid]\nsigma = [1, 2]\n", "--sigma-ratio 1", "seed=0"},
		{"[grid]\nmethod = ['langevin', 'momentum']\nmomentum = [0.5, 0.9]\n", "",
			"method=langevin method=momentum_momentum=0.5 method=momentum_momentum=0.9"},
		{"relaxed = true\n[grid]\nbatch = [10, 'full', 60]\n", "", "batch=10 batch=full"},
		{"[grid]\nbinary = [false, true]\nsave-at = [[1, 2]]\n", "", "binary=false binary=true"},
		{"[grid]\nmodel = ['mlp', 'fc:4,fc:5']\n", "", "model=mlp model=2d34a95f~fc-4-fc-5"},
	} {
		expect.Equal(t, c.more+c.flags, runNames(t, smallSweep+c.more, c.flags), c.want)
	}

	windows := strings.ReplaceAll("\ufeff"+smallSweep+cases, "\n", "\r\n")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
	printed, _ := genbound(t, exitFinished, "sweep --print", sweepFile(t, smallSweep+cases))
	for _, same := range []string{windows, string(wide), printed} {
		expect.Equal(t, "runs", runNames(t, same, ""), runNames(t, smallSweep+cases, ""))
	}
}

func TestABadSweepStartsNoRun(t *testing.T) {
	many := "[" + strings.Repeat("0.5,", 3000) + "]\n"
	for more, message := range map[string]string{
		"sigma_ration = 1\n": `line 12: there is no setting "sigma_ration"; ` +
			`the nearest is "sigma-ratio"`,
		"\r\n[grid]\r\ncorupt = [0, 1]\r\n": `line 14: there is no setting "corupt"; ` +
			`the nearest is "corrupt"`,
		"[[case]]\nlr = 1\n[[case]]\nlr = 2\nmomentun = 1\n": `line 16: there is no setting "momentun"`,
		"[gird]\n": `line 12: a sweep has no key "gird"; ` +
			`the nearest is "grid"`,
		"[case]\nlr = 1\n":                                              "headed [[case]]",
		"seeds = 3\n":                                                   "seeds belongs at the top",
		"corrupt = [0, 1]\n":                                            `line 12: "corrupt" must be one number`,
		"[grid]\ncorrupt = []\n":                                        "line 13: corrupt has no values",
		"[grid]\ncorrupt = [0, 2]\n":                                    "line 13: corrupt must be a number",
		"[grid]\nthreads = [1, 2]\n":                                    "cannot vary threads",
		"[grid]\nlr = [1]\n[[case]]\nlr = 2\n":                          "line 15: lr is also in [grid]",
		"[grid]\nsigma = [1]\nbeta = [1]\n":                             "give only one",
		"momentum = 0.5\n":                                              "no run of the sweep has a use for momentum",
		"relaxed = true\n[grid]\nbatch = ['full']\n":                    "has a use for relaxed",
		"[grid]\nbatch = [10, 61]\n":                                    "batch=61_seed=0: --batch 61 is larger",
		"[grid]\nmodel = ['out', 'conv:2:40']\n":                        "does not fit images",
		"[grid]\ndata = ['sample', '/nowhere']\n":                       "/nowhere",
		"[grid]\ncorrupt = " + many + "lr = " + many + "clip = " + many: "54000000000 runs, and the limit is 10000",
	} {
		out := filepath.Join(t.TempDir(), "out")
		_, stderr := genbound(t, exitUsage, "sweep --out "+out, sweepFile(t, smallSweep+more))
		expect.Contains(t, stderr, message)
		expect.Equal(t, message+": a folder was made", exists(out), false)
	}
	for line, message := range map[string]string{
		"sweep fig11 --count": `the nearest preset is "fig1"`, "sweep demo": "needs --out",
		"sweep":                          "one preset's name",
		"sweep demo --index 3 --dry-run": "from 0 to 2", "sweep demo --index -1 --dry-run": "from 0 to 2",
		"sweep demo --seeds 0":        "at least 1",
		"sweep demo --count --status": "only one of",
	} {
		_, stderr := genbound(t, exitUsage, line)
		expect.Contains(t, stderr, message)
	}
}

func TestPresets(t *testing.T) {
	list, _ := genbound(t, exitFinished, "sweep --list")
	counts := map[string]string{"certify": "1", "twins-mnist-mlp": "1", "demo": "3", "fig2": "1", "margin": "10",
		"margin-small": "2", "slides-binary": "10", "full-mnist-alexnet": "10", "full-cifar10-alexnet": "10"}
	for _, name := range []string{"fig1", "fig3-mnist-mlp", "fig3-mnist-alexnet", "fig3-cifar10-mlp", "fig4",
		"fig4-valid", "slides-cifar10-alexnet"} {
		counts[name] = "25"
	}
	for name, want := range counts {
		expect.Contains(t, list, name+" ")
		printed, _ := genbound(t, exitFinished, "sweep --print "+name)
		expect.Equal(t, name+" as printed", printed, string(sweep.Preset(name)))
		count, _ := genbound(t, exitFinished, "sweep --count", sweepFile(t, printed))
		expect.Equal(t, name, count, want+"\n")
	}
	for name, condition := range map[string]string{"fig4": "violated", "fig4-valid": "holds"} {
		out := trainInto(t, exitFinished, "sweep "+name+" --data sample --steps 2 --index 0 --device cpu")
		expect.Equal(t, name, out.inner("corrupt=0_seed=0").last()["condition"], condition)
	}
}

func TestASweepDoesOnlyWhatIsLeft(t *testing.T) {
	file := sweepFile(t, smallSweep+"[grid]\ncorrupt = [0, 1]\n")
	out := trainInto(t, exitFinished, "sweep --corrupt 1 --seeds 1", file)
	expect.Contains(t, out.stderr, "1 are left to do, in about")
	first := out.inner("seed=0").files()

	out = out.again(exitFinished, "sweep --index 2", file)
	status := out.again(exitFinished, "sweep --status").stdout
	expect.Equal(t, "status", strings.Join(strings.Fields(status), " "),
		"index run status step 0 corrupt=0_seed=0 not started 0/20 1 seed=0 finished 20/20 2 corrupt=0_seed=1 "+
			"finished 20/20 3 corrupt=1_seed=1 not started 0/20 2 of 4 runs have finished")
	expect.Equal(t, "unfinished", out.again(exitFinished, "sweep --prepare", file).stdout, "0\n3\n")

	expect.Contains(t, out.again(exitFinished, "sweep --per-device 2", file).stderr, "4, of which 2 are left")
	expect.Contains(t, out.again(exitFinished, "sweep --seeds 3", file).stderr, "6, of which 2 are left")
	expect.Contains(t, out.again(exitFinished, "sweep --seeds 3", file).stderr, "6, of which 0 are left")
	expect.Equal(t, "the first run", out.inner("seed=0").files(), first)
	expect.Contains(t, out.again(exitUsage, "sweep --lr 0.1", file).stderr, "--lr was 0.05 and is now 0.1")

	out.again(exitFinished, "sweep --steps 33", file)
	alone := out.inner("corrupt=1_seed=1")
	expectSameRun(t, alone, trainInto(t, exitFinished, "train --config", filepath.Join(alone.path, "config.toml")))
	expect.Equal(t, "last step", alone.last()["step"], "33")
}

func TestOneFailedRunDoesNotStopTheRest(t *testing.T) {
	file := sweepFile(t, smallSweep+"[grid]\nlr = [1e30, 0.01, 0.02]\n")
	out := folder{t: t, path: t.TempDir()}
	out.write("lr=0.01_seed=0", "a file in the way")
	out = out.again(exitFailed, "sweep --seeds 1", file)
	expect.Contains(t, out.stderr, "lr=1e+30_seed=0: FAILED: the run diverged", "lr=0.01_seed=0: FAILED: cannot write",
		"2 of 3 runs did not finish")
	expect.Equal(t, "the last run", out.inner("lr=0.02_seed=0").summary()["status"], "finished")
	expect.Contains(t, out.file("report/index.html"), "seed 0 is diverged", "have not started: lr=0.01_seed=0")

	expect.Success(t, os.Remove(filepath.Join(out.path, "lr=0.01_seed=0")))
	expect.Contains(t, out.again(exitFailed, "sweep --seeds 1", file).stderr, "of which 1 are left",
		"1 of 3 runs did not finish")
}

func TestAStoppedSweepGoesOn(t *testing.T) {
	file := sweepFile(t, smallSweep+"[grid]\ncorrupt = [0, 1]\n")
	out := folder{t: t, path: t.TempDir()}
	expect.Contains(t, out.again(exitStopped, "sweep --time-limit 1ns", file).stderr, "time limit")
	p := start(t, "", "sweep --steps 1e9 --per-device 2", file, "--out", out.path).await("violated")
	expect.Success(t, p.Process.Signal(syscall.SIGUSR2))
	status, _ := p.finish()
	expect.Equal(t, "status", status, exitStopped)
	expect.Equal(t, "a third run began", exists(out.inner("corrupt=0_seed=1").path), false)

	steps := int64(20)
	for _, name := range []string{"corrupt=0_seed=0", "corrupt=1_seed=0"} {
		if run := out.inner(name); exists(run.path) {
			steps = max(steps, run.header().Reached())
		}
	}
	line := fmt.Sprint("sweep --steps ", steps)
	expect.Equal(t, "summary", out.again(exitFinished, line, file).file("report/summary.csv"),
		trainInto(t, exitFinished, line, file).file("report/summary.csv"))
}
