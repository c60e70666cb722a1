package main

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

func TestGraph(t *testing.T) {
	table, _ := genbound(t, exitFinished, "graph --model alexnet")
	expect.Contains(t, table, "conv 5×5 stride 1 pad 0, bias, relu, pool 3×3 stride 3 pad 0", "64×8×8", "307392",
		"459018")
	before, _ := genbound(t, exitFinished, "graph --data sample --dot fc:4")
	after, _ := genbound(t, exitFinished, "graph fc:4 --dot --data sample")
	expect.Equal(t, "flags before and after the argument", after, before)
	expect.Contains(t, after, "digraph", `"fc1 ∂W\n[4 784]"`, "->")
}

func TestDevicesAndAuto(t *testing.T) {
	list, _ := genbound(t, exitFinished, "devices")
	expect.Contains(t, list, "cpu (", "\ncuda")
	expect.Contains(t, trainInto(t, exitFinished, small+" --sigma 1 --steps 0 --device auto").stderr, ", chosen ")
}

func TestSelftestAndBench(t *testing.T) {
	report, _ := genbound(t, exitFinished, "selftest --device cpu --shapes 0 --checks core")
	expect.Contains(t, report, "ok    step, conv", "ok    halt on non-finite values", " passed, 0 failed")
	table, _ := genbound(t, exitFinished, "bench --device cpu --workload alexnet-clip --seconds 0.001 --runs 2")
	if !regexp.MustCompile(`^workload,ms_per_step,[a-z_,]+\nalexnet-clip(,\d+\.\d+){6}\n$`).MatchString(table) {
		t.Errorf("bench printed %q", table)
	}

	table, _ = genbound(t, exitFinished,
		"bench --device cpu --workload mlp-sgld --n 600 --batch 600 --seconds 0.001 --breakdown")
	rows, shares := parseTable(t, table), 0.0
	for _, r := range rows[:len(rows)-2] {
		shares += r.number("share")
	}
	expect.Near(t, "shares", shares, 1, 0.01)
	const first, later = 784 * 512, 2*512*512 + 512*10 // weights; the first layer has no backward product
	products := rows[len(rows)-2]
	expect.Near(t, "operations", products.number("gflop_per_s")*products.number("ms_per_step")*1e6,
		600*2*(2*first+3*later), 0.05)
}

func TestWrongUsage(t *testing.T) {
	expectUsageErrors(t, map[string]string{
		"fit":                             `no command "fit"`,
		"--fast":                          "not defined",
		"train --lr":                      "needs an argument: --lr",
		"graph mlp alexnet":               "one model",
		"completion csh":                  "bash, zsh or fish",
		"graph vgg":                       "use mlp",
		"selftest --device tpu":           "--device must be",
		"selftest --shapes -1":            "--shapes must be",
		"bench --workload resnet":         "mlp-gld",
		"selftest --checks some":          "--checks must be",
		"bench --runs 0":                  "--runs must be",
		"bench --runs 2 --breakdown":      "goes with neither",
		"bench --seconds NaN":             "--seconds must be",
		"bench --device cpu --threads -2": "threads must be",
	})
}

func TestBashCompletesCommandsFlagsAndPresets(t *testing.T) {
	script, _ := genbound(t, exitFinished, "completion bash")
	for typed, want := range map[string]string{
		"tr": "train", "--ver": "--version", "data ''": "fetch info", "data info x --she": "--sheet",
		"sweep fig4":        "fig4-valid fig4",
		"sweep fig2 --spee": "--speedup", "train --out fig": "", "report --wa": "--watch",
	} {
		got, err := exec.CommandContext(t.Context(), "bash", "-c", script+"COMP_WORDS=(genbound "+typed+`)
			COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _genbound; echo -n "${COMPREPLY[*]}"`).Output()
		expect.Success(t, err)
		expect.Equal(t, typed, slices.Sorted(strings.FieldsSeq(string(got))), slices.Sorted(strings.FieldsSeq(want)))
	}
	script, _ = genbound(t, exitFinished, "completion fish")
	expect.Contains(t, script, "complete -c genbound", "-l speedup")
}

func TestOutputThatIsLostIsAFailure(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	expect.Success(t, err)
	defer func() { _ = full.Close() }()
	for _, line := range []string{
		"bench --device cpu --workload mlp-sgld --n 20 --batch 10 --seconds 0.001", "graph mlp", "devices",
		"data info sample",
		"sweep --list", "sweep demo --count", "sweep demo --print", "bound --weights 10 --sigma 1", "completion zsh",
		"--help",
	} {
		var log strings.Builder
		expect.Equal(t, line, execute(t.Context(), strings.Fields("genbound "+line), full, &log), exitFailed)
		expect.Contains(t, log.String(), "no space left")
	}
}
