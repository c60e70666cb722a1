package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image/png"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/urfave/cli/v2"

	"genbound/internal/dataset"
	"genbound/internal/dataset/sheet"
)

// Longer tables end in a line that says how many rows were left out.
const mostInfoRows = 100

func dataInfoCommand() *cli.Command {
	return &cli.Command{
		Name:      "info",
		Usage:     "say what a folder, a file or a set's name holds",
		ArgsUsage: "PATH",
		Flags: readingFlags(&cli.StringFlag{Name: "sheet",
			Usage: "draw some images of each class, with their labels, into `FILE.png`"}),
		Action: printDataInfo,
	}
}

func printDataInfo(c *cli.Context) error {
	sheetPath := c.String("sheet")
	switch {
	case c.NArg() != 1:
		return errors.New("data info takes one path, or a set's name; try `genbound data info sample`")
	case c.IsSet("sheet") && !strings.EqualFold(filepath.Ext(sheetPath), ".png"):
		return fmt.Errorf("--sheet writes a PNG picture, so its name must end in .png, which %q does not", sheetPath)
	}
	source, err := loadRawData(c, c.Args().First())
	if err != nil {
		return err
	}
	tables := [][]string{overview(source), classBalance(source)}
	if !source.NeedsEncoding() {
		tables = append(tables, channelStatistics(source))
	} else if sheetPath != "" {
		return errors.New("--sheet draws pictures, and this is a table with categories or gaps; drop it")
	}
	for _, table := range tables {
		if err := printTable(c.App.Writer, table); err != nil {
			return failed(err)
		}
	}
	if sheetPath == "" {
		return nil
	}
	var picture bytes.Buffer
	if err = png.Encode(&picture, sheet.Draw(source)); err == nil {
		err = renameio.WriteFile(sheetPath, picture.Bytes(), 0o666)
	}
	if err != nil {
		return failed(fmt.Errorf("--sheet: cannot write %s (%w); choose a folder that exists and that you can write to",
			sheetPath, err))
	}
	return nil
}

func overview(source *dataset.Source) []string {
	counts := source.Train.ClassCounts(source.Classes)
	lines := []string{
		"location\t" + source.Location,
		"format\t" + source.Format,
		"files\t" + strings.Join(source.Files, ", "),
		"read\t" + source.Account(),
		"name\t" + cmp.Or(source.Name, "not a known set"),
		fmt.Sprintf("images\t%d training, %d test", len(source.Train.Labels), len(source.Test.Labels)),
		fmt.Sprintf("shape\t%v (channels × rows × columns)", source.Shape),
		fmt.Sprintf("classes\t%d, with %d to %d training images each", source.Classes, slices.Min(counts),
			slices.Max(counts)),
		"fingerprint\t" + source.Fingerprint,
	}
	for _, note := range source.Notes {
		lines = append(lines, "note\t"+note)
	}
	return lines
}

func classBalance(source *dataset.Source) []string {
	train, test := source.Train.ClassCounts(source.Classes), source.Test.ClassCounts(source.Classes)
	share := func(count int, split dataset.Split) string {
		return fmt.Sprintf("%d (%.1f%%)", count, 100*float64(count)/float64(len(split.Labels)))
	}
	return shortTable("class\ttraining\ttest", source.Classes, func(class int) string {
		return fmt.Sprintf("%d %s\t%s\t%s", class, source.ClassName(class), share(train[class], source.Train),
			share(test[class], source.Test))
	})
}

func channelStatistics(source *dataset.Source) []string {
	train, test := source.Train.Channels(), source.Test.Channels()
	figures := func(c dataset.Channel) string {
		return fmt.Sprintf("%.4f\t%.4f\t%.3g to %.3g", c.Mean, c.Deviation, c.Min, c.Max)
	}
	return shortTable("channel\ttraining mean\tdeviation\trange\ttest mean\tdeviation\trange", len(train),
		func(channel int) string {
			return fmt.Sprintf("%d\t%s\t%s", channel, figures(train[channel]), figures(test[channel]))
		})
}

func shortTable(heading string, rows int, row func(int) string) []string {
	lines := []string{"", heading}
	for i := range min(rows, mostInfoRows) {
		lines = append(lines, row(i))
	}
	if rows > mostInfoRows {
		lines = append(lines, fmt.Sprintf("and %d more", rows-mostInfoRows))
	}
	return lines
}
