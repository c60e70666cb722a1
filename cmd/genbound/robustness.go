package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"genbound/internal/analysis"
	"genbound/internal/config"
	"genbound/internal/margin/robustness"
	"genbound/internal/progress"
	"genbound/internal/run"
	"genbound/internal/store"
)

func robustnessCommand() *cli.Command {
	return &cli.Command{
		Name:      "robustness",
		Usage:     "attack saved models, and give robust accuracy against ε; the same command resumes it",
		ArgsUsage: "RUN|WEIGHTS.safetensors...",
		Description: "The folder of a run or a sweep stands for all the weights in it. For example:\n" +
			robustnessExample,
		Flags: append(deviceFlags(), sharedFlag("time-limit"),
			&cli.StringFlag{Name: "out", Usage: "`FOLDER` for the results",
				DefaultText: "robustness, inside a single run's folder"},
			&cli.StringFlag{Name: "data", Usage: "`PATH` or name of the data set", DefaultText: "the run's"},
			&cli.StringFlag{Name: "model", Usage: "`MODEL` that the weights are for", DefaultText: "the file's"},
			&cli.StringFlag{Name: "normalize", Usage: "`KIND` of input scaling: unit or standard",
				DefaultText: "the file's"},
			&cli.IntFlag{Name: "n", Value: 1000, Usage: "attack the first `N` test images"},
			&cli.IntFlag{Name: "rounds", Value: 9, Usage: "`ROUNDS` of the search for c"},
			&cli.IntFlag{Name: "iterations", Value: 1000, Usage: "`STEPS` of Adam in a round"}),
		Action: attackModels,
	}
}

const robustnessExample = "genbound robustness runs/margin --n 100"

func robustnessRequest(c *cli.Context) (robustness.Request, error) {
	request := robustness.Request{
		Paths: c.Args().Slice(), Out: c.String("out"), Data: c.String("data"), Layers: c.String("model"),
		Normalize: c.String("normalize"),
		Count:     c.Int("n"), Rounds: c.Int("rounds"), Iterations: c.Int("iterations"),
	}
	if request.Out == "" && c.NArg() == 1 && store.IsRun(c.Args().First()) {
		request.Out = filepath.Join(c.Args().First(), robustness.InRun)
	}
	switch {
	case !c.Args().Present():
		return request, errors.New("robustness needs a run's folder, or files of weights. For example:\n  " +
			robustnessExample)
	case request.Out == "":
		return request, errors.New("robustness needs --out, unless it is given one run's folder")
	case min(request.Count, request.Rounds, request.Iterations) < 1 || request.Rounds > 30:
		return request, errors.New("--n, --rounds and --iterations must be at least 1, and --rounds at most 30")
	case !slices.Contains([]string{"", "unit", "standard"}, request.Normalize):
		return request, fmt.Errorf("--normalize must be unit or standard, not %q", request.Normalize)
	}
	return request, nil
}

func attackModels(c *cli.Context) (err error) {
	started, limit := time.Now(), time.Duration(0)
	ctx, release := stopOnSignals(c.Context)
	defer release()
	if c.IsSet("time-limit") {
		if limit, err = config.ParseTime(c.String("time-limit")); err != nil {
			return fmt.Errorf("--time-limit %w", err)
		}
	}
	request, err := robustnessRequest(c)
	if err != nil {
		return err
	}
	job, err := robustness.Check(request)
	if err != nil {
		return err
	}
	device, err := openDevice(c)
	if err != nil {
		return err
	}

	var meter *progress.Meter
	err = job.Run(ctx, device, robustness.Observer{
		Warn: func(text string) { warn(c, text) },
		Progress: func(done, total int64, model string) {
			if meter == nil {
				meter = progress.New(c.App.ErrWriter, "image-round", done, total)
				return
			}
			meter.Update(done, model)
		},
		Saved: func() error {
			if limit > 0 && time.Since(started) > limit {
				return run.ErrTimeLimit
			}
			return nil
		},
	})
	if meter != nil {
		meter.Close()
	}
	if err != nil {
		return failed(err)
	}
	return failed(writeReport(c, analysis.Request{Paths: []string{request.Out}}))
}
