package main

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"genbound/internal/analysis"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "make figures, tables and one HTML page from runs and sweeps, finished or not",
		ArgsUsage: "FOLDER...",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "`FOLDER` for the report's files", DefaultText: "report inside the folder given; for several, inside the current one"},
			&cli.StringFlag{Name: "x", Usage: "also plot the final figures against a swept setting, the `KEY` such as n, sigma or p"},
		},
		Action: func(c *cli.Context) error {
			if !c.Args().Present() {
				return errors.New("report needs the --out folder of a run or a sweep. For example:\n  genbound report runs/demo")
			}
			return writeReport(c, c.Args().Slice(), c.String("out"), c.String("x"))
		},
	}
}

func writeReport(c *cli.Context, paths []string, out, x string) error {
	r, err := analysis.NewReport(paths, x)
	if err != nil {
		return err
	}
	for _, warning := range r.Warnings {
		warn(c, warning)
	}
	switch {
	case out != "":
	case len(paths) == 1:
		out = filepath.Join(paths[0], "report")
	default:
		out = "report"
	}
	if err := r.Write(out, c.App.Version); err != nil {
		return failed(err)
	}
	var lines []string
	for _, table := range r.Tables {
		for _, row := range table.Rows {
			lines = append(lines, strings.Join(row, "\t"))
		}
		lines = append(lines, "")
	}
	lines = append(lines, "The report is "+filepath.Join(out, analysis.PageFile))
	if r.Statement != "" {
		lines = append(lines, "", r.Statement)
	}
	return failed(printTable(c.App.Writer, lines))
}
