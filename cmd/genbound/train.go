package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	_ "genbound/internal/commands"
	"genbound/internal/config"
	"genbound/internal/devices"
	"genbound/internal/guarantee"
	"genbound/internal/progress"
	"genbound/internal/run"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// trainingCommands are those of package commands.
func trainingCommands() (commands []*cli.Command) {
	for _, command := range config.Commands() {
		about := command.About()
		commands = append(commands, &cli.Command{
			Name: about.Name, Usage: about.Usage, Description: "For example:\n" + about.Example,
			Flags: runFlags(command.Settings()), Action: train,
		})
	}
	return commands
}

// runFlags are --config and some settings.
func runFlags(settings []config.Setting) []cli.Flag {
	flags := []cli.Flag{
		&cli.StringFlag{Name: "config", Category: "Run", Usage: "TOML `FILE` with the same keys; flags win"},
	}
	for _, setting := range settings {
		if setting.Key != config.CommandKey {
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
	if other, isNamed := values[config.CommandKey]; isNamed && other != c.Command.Name {
		return fmt.Errorf("--config has the settings of a %s run; give it to genbound %[1]s", other)
	}
	values[config.CommandKey] = c.Command.Name
	if !c.IsSet("config") {
		values = run.Extending(values)
	}
	request, err := config.Parse(values)
	if err != nil {
		return err
	}
	spec, err := new(run.Resolver).Resolve(request)
	if err != nil {
		return err
	}
	settings := spec.Settings
	saved, err := spec.Saved()
	if err == nil && saved != nil {
		err = warnOfLosses(c, saved)
	}
	if err != nil {
		return err
	}
	if saved != nil && run.Ended(saved, settings) {
		return nothingToDo(ctx, c, spec)
	}
	device, err := devices.Open(settings.Device, int(settings.Threads), settings.TF32, c.App.ErrWriter)
	if err != nil {
		return err
	}

	meter := new(progress.Meter)
	prepared, err := spec.Setup(ctx, run.Options{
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
	return failed(errors.Join(err, printTable(c.App.Writer, run.Describe(settings, summary, settings.Out))))
}

func warnOfLosses(c *cli.Context, saved *stored.Saved) error {
	losses, err := saved.Losses()
	if losses != "" {
		warn(c, losses)
	}
	return err
}

func nothingToDo(ctx context.Context, c *cli.Context, spec *run.Spec) error {
	saved, err := guarantee.Refresh(ctx, spec.Settings.Out, spec.Loader(), warner(c))
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(c.App.ErrWriter, "nothing to do: this run has already %s\n", saved.Summary.Status)
	err = printTable(c.App.Writer, run.Describe(saved.Settings, &saved.Summary, saved.Path))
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
