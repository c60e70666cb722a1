package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"genbound/internal/analysis"
	"genbound/internal/config"
	"genbound/internal/run"
	"genbound/internal/store"
	"genbound/internal/stored"
	"genbound/internal/sweep"
)

const maxPerDevice = 256

// sweepQueries are the flags that print something instead of training.
var sweepQueries = []struct {
	name, usage string
	answer      func(*cli.Context, *sweep.Sweep) error
}{
	{"list", "name the presets", nil},
	{"print", "print the sweep as a file to edit", nil},
	{"count", "print the number of runs", printCount},
	{"dry-run", "list and check the runs, and say how long they would take", dryRun},
	{"status", "say how far each run is", printStatus},
	{"prepare", "check the runs, write the resolved sweep into --out, and print the indices of the unfinished runs",
		prepare},
}

func sweepCommand() *cli.Command {
	const group = "Sweep"
	flags := []cli.Flag{
		&cli.IntFlag{Name: "seeds", Category: group, Usage: "`COUNT` of seeds, from --seed up",
			DefaultText: "the file's"},
		&cli.StringFlag{Name: "index", Category: group,
			Usage: "do only run `I`, counted from 0, or a list such as 0,4-7; makes no report"},
		&cli.IntFlag{Name: "per-device", Category: group, Usage: "`COUNT` of runs at once on each GPU, or on the CPU",
			DefaultText: fmt.Sprintf("up to %d on a GPU, as memory allows, and 1 on the CPU", sweep.RunsPerGPU)},
	}
	for _, query := range sweepQueries {
		flags = append(flags, &cli.BoolFlag{Name: query.name, Category: group, Usage: query.usage,
			DisableDefaultText: true})
	}
	return &cli.Command{
		Name:      "sweep",
		Usage:     "train a grid of runs over several seeds, and report on them; the same command resumes it",
		ArgsUsage: "NAME|FILE.toml",
		Description: "For example:\n" + sweepExample +
			"\nAny flag of its command overrides the file. Without a name, the sweep is the one last run in --out.",
		Flags:  append(flags, runFlags(config.AllSettings())...),
		Action: runSweep,
	}
}

const sweepExample = "genbound sweep demo --out runs/demo"

func runSweep(c *cli.Context) error {
	started := time.Now()
	var asked []string
	answer := func(c *cli.Context, s *sweep.Sweep) error { return trainSweep(c, s, started) }
	for _, query := range sweepQueries {
		if c.Bool(query.name) {
			asked, answer = append(asked, "--"+query.name), query.answer
		}
	}
	if len(asked) > 1 {
		return fmt.Errorf("give only one of %s", strings.Join(asked, " and "))
	}
	if c.Bool("list") {
		return listPresets(c)
	}
	file, err := loadSweep(c)
	if err != nil {
		return err
	}
	if c.Bool("print") {
		return printSweep(c, file)
	}
	s, err := file.Expand()
	if err != nil {
		return err
	}
	if s.Out == "" && !c.Bool("count") && !c.Bool("dry-run") {
		return errors.New("sweep needs --out, the folder for its runs. For example:\n  " + sweepExample)
	}
	return answer(c, s)
}

func loadSweep(c *cli.Context) (*sweep.File, error) {
	name := c.Args().First()
	if resolved := filepath.Join(c.String("out"), sweep.ResolvedFile); name == "" && c.IsSet("out") &&
		exists(resolved) {
		name = resolved
	}
	if name == "" || c.NArg() > 1 {
		return nil, errors.New("sweep takes one preset's name or one TOML file; --list names the presets. For " +
			"example:\n  " + sweepExample)
	}
	file, err := sweep.Load(name)
	if err != nil {
		return nil, err
	}
	values, err := givenValues(c)
	if err != nil {
		return nil, err
	}
	file.Override(values)
	if c.IsSet("seeds") {
		file.Seeds = c.Int("seeds")
	}
	switch perDevice := c.Int("per-device"); {
	case file.Seeds < 1:
		return nil, fmt.Errorf("--seeds must be at least 1, not %d", file.Seeds)
	case c.IsSet("per-device") && (perDevice < 1 || perDevice > maxPerDevice):
		return nil, fmt.Errorf("--per-device must be from 1 to %d, not %d", maxPerDevice, perDevice)
	}
	return file, nil
}

func chosenRuns(c *cli.Context, s *sweep.Sweep) ([]*sweep.Run, error) {
	if c.IsSet("index") {
		return s.Select(c.String("index"))
	}
	return s.Runs, nil
}

// checkedRuns checks the whole sweep, and returns the chosen runs and those of them that have work left.
func checkedRuns(c *cli.Context, s *sweep.Sweep) (chosen, left []*sweep.Run, err error) {
	if store.IsRun(s.Out) && s.Out != "" {
		return nil, nil, fmt.Errorf("%s is a single run's folder; give the sweep an --out of its own", s.Out)
	}
	if err := s.Check(warner(c)); err != nil {
		return nil, nil, err
	}
	if chosen, err = chosenRuns(c, s); err != nil {
		return nil, nil, err
	}
	if s.Out == "" {
		return chosen, chosen, nil
	}
	for _, r := range chosen {
		if saved, _ := stored.ReadIfAny(r.Settings.Out); saved != nil {
			if err := warnOfLosses(c, saved); err != nil {
				return nil, nil, err
			}
		}
	}
	left, err = sweep.Unfinished(chosen)
	return chosen, left, err
}

func trainSweep(c *cli.Context, s *sweep.Sweep, started time.Time) error {
	ctx, release := stopOnSignals(c.Context)
	defer release()
	chosen, left, err := checkedRuns(c, s)
	if err != nil {
		return err
	}
	pool, err := announce(ctx, c, chosen, left)
	if err != nil {
		return err
	}
	if err := s.Record(); err != nil {
		return err
	}
	s.Restate(ctx, warner(c))
	if len(left) > 0 {
		if err := pool.Train(ctx, left, c.App.Version, left[0].Settings.Deadline(started),
			c.App.ErrWriter); err != nil {
			return err
		}
	}
	release()

	var unfinished []string
	for _, r := range chosen {
		if state, _ := r.State(); !state.Ended || state.Status != store.Finished {
			unfinished = append(unfinished, r.Name)
		}
	}
	if len(unfinished) > 0 {
		err = fmt.Errorf("%d of %d runs did not finish: %s", len(unfinished), len(chosen),
			strings.Join(unfinished, ", "))
	}
	if !c.IsSet("index") {
		err = errors.Join(writeReport(c, analysis.Request{Paths: []string{s.Out}}), err)
	}
	return failed(err)
}

// announce opens the devices, if there is work for them, and says how long it should take.
func announce(ctx context.Context, c *cli.Context, chosen, left []*sweep.Run) (pool *sweep.Pool, err error) {
	line := fmt.Sprintf("runs:   %d, of which %d are left to do", len(chosen), len(left))
	if len(left) > 0 {
		if pool, err = sweep.NewPool(left, c.Int("per-device"), c.App.ErrWriter); err != nil {
			return nil, err
		}
		switch seconds, err := sweep.Estimate(ctx, pool.Devices[0], left); {
		case errors.Is(err, run.ErrStopped):
			return nil, err
		case err != nil: // the run that it concerns will fail alone
			warn(c, fmt.Sprintf("the time cannot be estimated: %v", err))
		default:
			line += ", in about " + sweep.Roughly(seconds/float64(min(len(pool.Devices), len(left))))
		}
	}
	_, _ = fmt.Fprintln(c.App.ErrWriter, line)
	return pool, nil
}
