package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"genbound/internal/analysis"
	"genbound/internal/store"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "make figures, tables and one HTML page from runs and sweeps, finished or not",
		ArgsUsage: "FOLDER...",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "`FOLDER` for the report's files",
				DefaultText: "report inside the folder given; for several, inside the current one"},
			&cli.StringSliceFlag{Name: "x", Usage: "also plot the final figures against a swept setting, the `KEY` " +
				"such as n, sigma or p, or against weights"},
			&cli.StringSliceFlag{Name: "y", Usage: "also plot a logged `COLUMN`, against the step and each --x"},
			&cli.BoolFlag{Name: "bare", Usage: "leave titles and notes out of the figures, and write a caption " +
				"beside each", DisableDefaultText: true},
			&cli.BoolFlag{Name: "watch", Usage: "redraw until the runs have ended; the page reloads itself",
				DisableDefaultText: true},
		},
		Action: func(c *cli.Context) error {
			if !c.Args().Present() {
				return errors.New("report needs the --out folder of a run or a sweep. For example:\n  genbound " +
					"report runs/demo")
			}
			return writeReport(c, analysis.Request{
				Paths: c.Args().Slice(), Out: c.String("out"), X: c.StringSlice("x"), Y: c.StringSlice("y"),
				Bare: c.Bool("bare"), Watch: c.Bool("watch"),
			})
		},
	}
}

func writeReport(c *cli.Context, request analysis.Request) error {
	switch request.Version = c.App.Version; {
	case request.Out != "":
	case len(request.Paths) == 1:
		request.Out = filepath.Join(request.Paths[0], "report")
	default:
		request.Out = "report"
	}
	write := analysis.Write
	if request.Watch {
		write = watch
	}
	r, err := write(c.Context, request, warner(c))
	if errors.Is(err, analysis.ErrWrite) {
		return failed(err)
	} else if err != nil {
		return err
	}
	for _, warning := range r.Warnings {
		warn(c, warning)
	}
	var lines []string
	for _, table := range r.Tables {
		for _, row := range table.Rows {
			lines = append(lines, strings.Join(row, "\t"))
		}
		lines = append(lines, "")
	}
	for _, note := range r.Notes {
		lines = append(lines, "Note: "+note+".")
	}
	lines = slices.Concat(lines, r.Remarks, []string{"The report is " + filepath.Join(request.Out, analysis.PageFile)})
	if r.Statement != "" {
		lines = append(lines, "", r.Statement)
	}
	return failed(printTable(c.App.Writer, lines))
}

// watch redraws until no run is under way, or a signal comes. It takes at most a fifth of the time from the runs.
func watch(parent context.Context, request analysis.Request, warn func(string)) (*analysis.Report, error) {
	ctx, release := stopOnSignals(parent)
	defer release()
	for round := 0; ; round++ {
		started := time.Now()
		r, err := analysis.Write(context.WithoutCancel(ctx), request, warn)
		// Until its runs have begun, a sweep may have nothing to show, or nothing that varies.
		isEarly := slices.ContainsFunc(request.Paths, func(path string) bool { return len(store.Unstarted(path)) > 0 })
		if !request.Watch || err == nil && !r.IsUnderWay || err != nil &&
			(!isEarly || errors.Is(err, analysis.ErrWrite)) {
			return r, err
		}
		if round == 0 {
			warn(fmt.Sprintf("runs are under way, and %s follows them until they end or you press Ctrl-C",
				filepath.Join(request.Out, analysis.PageFile)))
		}
		select {
		case <-ctx.Done():
			request.Watch = false // for a last page that no longer reloads
		case <-time.After(max(2*time.Second, 4*time.Since(started))):
		}
	}
}
