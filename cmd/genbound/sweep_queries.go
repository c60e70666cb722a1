package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"genbound/internal/run"
	"genbound/internal/store"
	"genbound/internal/sweep"
)

func listPresets(c *cli.Context) error {
	var lines []string
	for _, name := range sweep.Presets() {
		title, _, _ := strings.Cut(string(sweep.Preset(name)), "\n")
		lines = append(lines, name+"\t"+strings.TrimPrefix(title, "# "))
	}
	return failed(printTable(c.App.Writer, lines))
}

// printSweep keeps a preset's comments, unless a flag changes it.
func printSweep(c *cli.Context, file *sweep.File) (err error) {
	content := sweep.Preset(c.Args().First())
	if content == nil || len(c.LocalFlagNames()) > 1 {
		if _, err = file.Expand(); err == nil {
			content, err = file.TOML()
		}
	}
	if err != nil {
		return err
	}
	_, err = c.App.Writer.Write(content)
	return failed(err)
}

func printCount(c *cli.Context, s *sweep.Sweep) error {
	_, err := fmt.Fprintln(c.App.Writer, len(s.Runs))
	return failed(err)
}

// withoutData lets a query go on where the data is out of reach, as it may be on a login node.
func withoutData(c *cli.Context, err error) error {
	if errors.Is(err, run.ErrData) {
		warn(c, fmt.Sprintf("the runs were not checked against their data or their folders: %v", err))
		return nil
	}
	return err
}

func dryRun(c *cli.Context, s *sweep.Sweep) error {
	chosen, left, err := checkedRuns(c, s)
	if err == nil {
		if _, err := announce(c.Context, c, chosen, left); err != nil { // a login node has no GPU
			warn(c, fmt.Sprintf("the time cannot be estimated: %v", err))
		}
	} else if err = withoutData(c, err); err == nil {
		chosen, err = chosenRuns(c, s)
	}
	if err != nil {
		return err
	}
	var lines []string
	for _, r := range chosen {
		lines = append(lines, fmt.Sprintf("%d\t%s", r.Index, r.Name))
	}
	return failed(printTable(c.App.Writer, lines))
}

func printStatus(c *cli.Context, s *sweep.Sweep) error {
	if err := withoutData(c, s.Check(warner(c))); err != nil {
		return err
	}
	chosen, err := chosenRuns(c, s)
	if err != nil {
		return err
	}
	lines, finished := []string{"index\trun\tstatus\tstep"}, 0
	for _, r := range chosen {
		state, err := r.State()
		status := cmp.Or(string(state.Status), "not started")
		switch {
		case err != nil:
			status = "unusable"
			warn(c, err.Error())
		case state.Status == store.Finished && state.Ended:
			finished++
		case state.Status == store.Finished:
			status = "to be extended"
		case state.Status == store.Running:
			status = "running or killed"
		}
		lines = append(lines, fmt.Sprintf("%d\t%s\t%s\t%d/%d", r.Index, r.Name, status, state.Step, r.Settings.Steps))
	}
	return failed(printTable(c.App.Writer,
		append(lines, "", fmt.Sprintf("%d of %d runs have finished", finished, len(chosen)))))
}

func prepare(c *cli.Context, s *sweep.Sweep) error {
	_, left, err := checkedRuns(c, s)
	if err != nil {
		return err
	}
	if err := s.Record(); err != nil {
		return err
	}
	s.Restate(c.Context, warner(c))
	for _, r := range left {
		if _, err := fmt.Fprintln(c.App.Writer, r.Index); err != nil {
			return failed(err)
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
