package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"genbound/internal/dataset"
	"genbound/internal/dataset/fetch"
)

const mirrorVariable = "GENBOUND_MIRROR"

func dataCommand() *cli.Command {
	return &cli.Command{
		Name:        "data",
		Usage:       "download a data set, or say what a path holds",
		Subcommands: []*cli.Command{dataFetchCommand(), dataInfoCommand()},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("there is no command `data %s`; use `data fetch NAME` or `data info PATH`",
					c.Args().First())
			}
			return cli.ShowSubcommandHelp(c)
		},
	}
}

func dataFetchCommand() *cli.Command {
	return &cli.Command{
		Name:      "fetch",
		Usage:     "download a data set, check it, and print its folder",
		ArgsUsage: strings.Join(fetch.Names(), "|"),
		Flags: []cli.Flag{
			&cli.StringFlag{
				Name: "dir", Usage: "`FOLDER` in which the set gets a folder of its name",
				DefaultText: "$" + dataset.HomeVariable + ", or genbound in the user's cache folder",
			},
			&cli.StringSliceFlag{
				Name: "mirror", Usage: "`URL` of a folder with the set's files, in place of the built-in mirrors",
				DefaultText: "$" + mirrorVariable,
			},
			&cli.DurationFlag{Name: "stall-timeout", Value: time.Minute,
				Usage: "`TIME` for which a server may send nothing, such as 90s"},
			&cli.IntFlag{Name: "retries", Value: 5,
				Usage: "`COUNT` of further rounds of the mirrors for a file that gets no further"},
		},
		Action: fetchData,
	}
}

func fetchData(c *cli.Context) error {
	mirrors := c.StringSlice("mirror")
	if listed := os.Getenv(mirrorVariable); len(mirrors) == 0 && listed != "" {
		mirrors = strings.Split(listed, ",")
	}
	options := fetch.Options{Mirrors: mirrors, Stall: c.Duration("stall-timeout"), Retries: c.Int("retries"),
		Log: c.App.ErrWriter}
	switch {
	case c.NArg() != 1:
		return fmt.Errorf("data fetch takes the name of one set: %s", strings.Join(fetch.Names(), ", "))
	case options.Stall <= 0:
		return fmt.Errorf("--stall-timeout must be positive, such as 90s, not %v", options.Stall)
	case options.Retries < 0:
		return fmt.Errorf("--retries must be 0 or more, not %d", options.Retries)
	}
	name := c.Args().First()
	set, err := fetch.Lookup(name)
	if err != nil {
		return err
	}
	usualHome, err := dataset.Home()
	home := usualHome
	if c.String("dir") != "" {
		home, err = filepath.Abs(c.String("dir"))
	}
	if err != nil {
		return err
	}
	folder := filepath.Join(home, name)
	downloader, err := fetch.New(set, folder, options)
	if err != nil {
		return fmt.Errorf("--mirror: %w", err)
	}
	ctx, release := stopOnSignals(c.Context)
	defer release()
	if err := downloader.Run(ctx); err != nil {
		return failed(err)
	}
	if home != usualHome {
		_, _ = fmt.Fprintf(c.App.ErrWriter, "give --data this folder, or set %s=%s and give it the name %s\n",
			dataset.HomeVariable, home, name)
	}
	_, err = fmt.Fprintln(c.App.Writer, folder)
	return failed(err)
}
