package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"genbound/bounds"
	"genbound/internal/analysis"
)

// constantGroups head the constants in the help, by whether they may be given with runs.
var constantGroups = map[bool]string{
	true: "Constants, with run folders or without", false: "Constants, without run folders",
}

func boundCommand() *cli.Command {
	flags := []cli.Flag{
		&cli.StringFlag{Name: "format", Value: "text", Usage: "`FORMAT`: text, csv, json or latex"},
		&cli.BoolFlag{Name: "relaxed", Category: constantGroups[false], Usage: "the 84.4 form of Theorem 11",
			DisableDefaultText: true},
	}
	for _, c := range bounds.AllConstants() {
		flags = append(flags, &cli.StringFlag{Name: c.Name, Category: constantGroups[c.ForRuns], Usage: c.Usage})
	}
	return &cli.Command{
		Name:      "bound",
		Usage:     "list every bound of finished runs, or evaluate the closed forms from constants",
		ArgsUsage: "[FOLDER...]",
		Flags:     flags,
		Action:    bound,
	}
}

func bound(c *cli.Context) error {
	printer, known := analysis.Printers[c.String("format")]
	if !known {
		return fmt.Errorf("--format must be text, csv, json or latex, not %q", c.String("format"))
	}
	values := map[string]float64{}
	for _, constant := range bounds.AllConstants() {
		if c.IsSet(constant.Name) {
			value, err := constant.Parse(c.String(constant.Name))
			if err != nil {
				return err
			}
			values[constant.Name] = value
		}
	}

	var err error
	tables := make([]*analysis.BoundTable, 1)
	switch {
	case !c.Args().Present():
		if c.Bool("relaxed") {
			values["relaxed"] = 1
		}
		tables[0], err = analysis.Calculate(values)
	case c.IsSet("relaxed"):
		err = errors.New("--relaxed is a setting of the run, since its audit follows every step; give it to train")
	default:
		tables, err = analysis.ForRuns(c.Args().Slice(), bounds.NewConstants(values), warner(c))
	}
	if err != nil {
		return err
	}
	return failed(printer(c.App.Writer, tables))
}
