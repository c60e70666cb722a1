package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"genbound/internal/bench"
	"genbound/internal/plan"
)

// maxBenchExamples keeps generated images within a few GB.
const maxBenchExamples = 200000

func benchCommand() *cli.Command {
	var names []string
	for _, workload := range bench.Workloads {
		names = append(names, workload.Name)
	}
	return &cli.Command{
		Name:  "bench",
		Usage: "time a training step, norms included; prints CSV",
		Flags: append(deviceFlags(), sharedFlag("tf32"),
			&cli.StringSliceFlag{Name: "workload", Usage: "time only `NAME`: " + strings.Join(names, ", ")},
			&cli.Float64Flag{Name: "seconds", Value: 2, Usage: "`TIME` to spend on each workload"},
			&cli.IntFlag{Name: "n", Usage: "`N` generated examples", DefaultText: "the workload's"},
			&cli.IntFlag{Name: "batch", Usage: "batch size `B`", DefaultText: "the workload's"},
			&cli.BoolFlag{Name: "certify", Usage: "also sum the log ratio Λ", DisableDefaultText: true},
			&cli.IntFlag{Name: "twins", Usage: "also track `COUNT` twins, at most one for each example",
				DefaultText: "none"},
			&cli.IntFlag{Name: "runs", Value: 1,
				Usage: "`COUNT` of runs at once; the time is the device's, for a step of any of them"},
			&cli.BoolFlag{Name: "choices", Usage: "a row for each task, with the kernel that the GPU chose for it",
				DisableDefaultText: true},
			&cli.BoolFlag{Name: "breakdown", Usage: "a row for each kernel, in place of one for each workload",
				DisableDefaultText: true}),
		Action: func(c *cli.Context) error { return runBench(c, names) },
	}
}

func runBench(c *cli.Context, names []string) error {
	chosen, seconds := c.StringSlice("workload"), c.Float64("seconds")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--workload must be one of %s, not %q", strings.Join(names, ", "), name)
		}
	}
	if inRange := seconds > 0 && seconds <= 3600; !inRange {
		return fmt.Errorf("--seconds must be above 0 and at most 3600, not %g", seconds)
	}
	for _, flag := range []string{"n", "batch", "twins"} {
		if c.IsSet(flag) && (c.Int(flag) < 1 || c.Int(flag) > maxBenchExamples) {
			return fmt.Errorf("--%s must be from 1 to %d, not %d", flag, maxBenchExamples, c.Int(flag))
		}
	}
	options := bench.Options{Budget: time.Duration(seconds * float64(time.Second)), Runs: c.Int("runs"),
		Breakdown: c.Bool("breakdown")}
	switch {
	case options.Runs < 1 || options.Runs > maxPerDevice:
		return fmt.Errorf("--runs must be from 1 to %d, not %d", maxPerDevice, options.Runs)
	case options.Breakdown && (options.Runs > 1 || c.Bool("choices")):
		return errors.New("--breakdown goes with neither --runs nor --choices")
	}
	device, err := openDevice(c)
	if err != nil {
		return err
	}
	header, printResult := "workload,ms_per_step,gflop_per_s,evaluation_gflop_per_s,peak_gflop_per_s,"+
		"setup_seconds,busy_cores",
		printWorkload
	if c.Bool("choices") {
		header, printResult = "workload,task,kernel", printChoices
	}
	if options.Breakdown {
		header, printResult = "workload,kernel,layer,ms_per_step,share,gflop_per_s,peak_gflop_per_s", printKernels
	}
	_, _ = fmt.Fprintln(c.App.Writer, header)
	for _, w := range bench.Workloads {
		if len(chosen) > 0 && !slices.Contains(chosen, w.Name) {
			continue
		}
		w.Batch = cmp.Or(c.Int("batch"), min(w.Batch, cmp.Or(c.Int("n"), w.N)))
		w.N = max(w.Batch, cmp.Or(c.Int("n"), w.N))
		w.Certify, w.Twins = c.Bool("certify"), min(c.Int("twins"), w.N)
		result, err := bench.Time(c.Context, device, w, options)
		if err != nil {
			return failed(fmt.Errorf("%s: %w", w.Name, err))
		}
		printResult(c.App.Writer, w.Name, result, peak(device, options.Budget/10))
	}
	return nil
}

// peak is empty for a device that cannot measure it.
func peak(device plan.Device, budget time.Duration) string {
	if processor, can := device.(interface{ Peak(time.Duration) float64 }); can {
		return giga(processor.Peak(budget), time.Second)
	}
	return ""
}

func giga(operations float64, took time.Duration) string {
	if operations == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f", operations/took.Seconds()/1e9)
}

func printWorkload(out io.Writer, name string, r bench.Result, peak string) {
	_, _ = fmt.Fprintf(out, "%s,%.4f,%s,%s,%s,%.2f,%.2f\n",
		name, 1000*r.Step.Seconds(), giga(r.Operations, r.Step), giga(r.EvaluationRate, time.Second), peak,
		r.Setup.Seconds(), r.BusyCores)
}

func printChoices(out io.Writer, name string, r bench.Result, _ string) {
	if r.Choices != nil {
		for _, task := range slices.Sorted(maps.Keys(r.Choices.Ways)) {
			_, _ = fmt.Fprintf(out, "%s,%s,%s\n", name, task, r.Choices.Ways[task])
		}
	}
}

// printKernels ends with two totals: the kernels that multiply, and the norms.
func printKernels(out io.Writer, name string, r bench.Result, peak string) {
	var whole time.Duration
	products, norms := bench.Kernel{Name: "products", Layer: "all"}, bench.Kernel{Name: plan.NormsCall, Layer: "all"}
	for _, k := range r.Kernels {
		whole += k.Time
		if k.Operations > 0 {
			products.Time, products.Operations = products.Time+k.Time, products.Operations+k.Operations
		} else if k.Name == plan.NormsCall {
			norms.Time += k.Time
		}
	}
	for _, k := range append(r.Kernels, products, norms) {
		_, _ = fmt.Fprintf(out, "%s,%s,%s,%.4f,%.4f,%s,%s\n",
			name, k.Name, k.Layer, 1000*k.Time.Seconds(), k.Time.Seconds()/whole.Seconds(), giga(k.Operations, k.Time),
			peak)
	}
}
