package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"genbound/internal/config"
	"genbound/internal/guarantee"
	"genbound/internal/progress"
	"genbound/internal/run"
	"genbound/internal/store"
)

func trainCommand() *cli.Command {
	return &cli.Command{
		Name:        "train",
		Usage:       "train one model and log its bounds; the same command resumes it",
		Description: "For example:\n" + config.Example,
		Flags:       runFlags(func(s config.Setting) (config.Setting, bool) { return s, s.In(false) }),
		Action:      train,
	}
}

func marginCommand() *cli.Command {
	return &cli.Command{
		Name:        "margin",
		Usage:       "train without noise far past zero error, and log the normalised margin; the same command resumes it",
		Description: "For example:\n" + config.MarginExample,
		Flags:       runFlags(func(s config.Setting) (config.Setting, bool) { return s.ForMargin(), s.In(true) }),
		Action:      train,
	}
}

// runFlags are --config and the settings that choose keeps.
func runFlags(choose func(config.Setting) (config.Setting, bool)) []cli.Flag {
	flags := []cli.Flag{&cli.StringFlag{Name: "config", Category: "Run", Usage: "TOML `FILE` with the same keys; flags win"}}
	for _, setting := range config.Settings {
		if setting, keep := choose(setting); keep && setting.Key != config.CommandKey {
			flags = append(flags, settingFlag(setting))
		}
	}
	return flags
}

func train(c *cli.Context) error {
	started := time.Now()
	ctx, release := stopOnSignals(c.Context)
	defer release()
	values, err := givenValues(c)
	if err != nil {
		return err
	}
	if values.IsMargin() && c.Command.Name != "margin" {
		return errors.New("--config has the settings of a margin run; give it to genbound margin")
	}
	values[config.CommandKey] = c.Command.Name
	if !c.IsSet("config") {
		values = config.Extending(values)
	}
	settings, err := config.Parse(values)
	if err != nil {
		return err
	}
	job, err := new(run.Inputs).Check(settings)
	if err != nil {
		return err
	}
	saved, err := job.Saved()
	if err == nil && saved != nil {
		err = warnOfLosses(c, saved)
	}
	if err != nil {
		return err
	}
	if saved != nil && saved.Ended(settings) {
		return nothingToDo(ctx, c, job)
	}
	device, err := run.OpenDevice(settings.Device, int(settings.Threads), settings.TF32, c.App.ErrWriter)
	if err != nil {
		return err
	}

	meter := new(progress.Meter)
	prepared, err := job.Setup(ctx, run.Options{
		Version: c.App.Version, Log: c.App.ErrWriter, Device: device, Started: started,
		Deadline: settings.Deadline(started),
		Progress: func(step int64, figures string) { meter.Update(step, figures) },
		Warn: func(text string) {
			meter.Close()
			warn(c, text)
		},
	})
	if err != nil {
		return err
	}
	prepared.Announce(c.App.ErrWriter)
	meter = progress.New(c.App.ErrWriter, settings.Unit(), prepared.From(), settings.Steps)
	summary, err := prepared.Train(ctx)
	meter.Close()
	return failed(errors.Join(err, printSummary(c.App.Writer, summary, settings.Out)))
}

func warnOfLosses(c *cli.Context, saved *config.Saved) error {
	losses, err := saved.Losses()
	if losses != "" {
		warn(c, losses)
	}
	return err
}

func nothingToDo(ctx context.Context, c *cli.Context, job *run.Job) error {
	saved, err := guarantee.Refresh(ctx, job.Settings.Out, job.Loader(), warner(c))
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(c.App.ErrWriter, "nothing to do: this run has already %s\n", saved.Summary.Status)
	err = printSummary(c.App.Writer, &saved.Summary, saved.Path)
	if saved.Summary.Status == store.Diverged {
		err = errors.Join(errors.New(saved.Summary.Error), err)
	}
	return failed(err)
}

func warner(c *cli.Context) func(string) { return func(text string) { warn(c, text) } }

func warn(c *cli.Context, text string) { _, _ = fmt.Fprintln(c.App.ErrWriter, "warning:", text) }

// givenValues are the settings of [runFlags], laid over those of --config.
func givenValues(c *cli.Context) (fromFile config.Values, err error) {
	if c.IsSet("config") {
		if fromFile, err = config.ReadFile(c.String("config")); err != nil {
			return nil, fmt.Errorf("--config: %w", err)
		}
	}
	fromFlags := config.Values{}
	for _, key := range config.Keys() {
		if c.IsSet(key) {
			fromFlags[key] = c.String(key)
		}
	}
	return fromFile.Override(fromFlags), nil
}
