// Command genbound trains neural networks with noisy gradient methods and logs generalization bounds.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"genbound/cpu"
	"genbound/internal/hostmem"
	"genbound/internal/run"
	"genbound/internal/selfcheck"
)

// Exit statuses.
const (
	exitFinished = 0
	exitFailed   = 1
	exitUsage    = 2  // wrong usage or unusable input
	exitStopped  = 75 // interrupted and resumable
)

// version is set by the build script.
var version string

// failure marks an error that arose after the input was accepted. Any other is one of usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// watched keeps the first error of any write, so that no command succeeds whose output was lost.
type watched struct {
	io.Writer
	err error
}

func (w *watched) Write(content []byte) (int, error) {
	written, err := w.Writer.Write(content)
	w.err = cmp.Or(w.err, err)
	return written, err
}

func main() {
	cpu.SpareProcessors()
	hostmem.CollectInTime()
	os.Exit(execute(context.Background(), os.Args, os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	output := &watched{Writer: stdout}
	app := &cli.App{
		Name:     "genbound",
		Usage:    "train with noisy gradient methods and log generalization bounds",
		Version:  buildVersion(),
		Commands: commands(),
		Writer:   output, ErrWriter: stderr,
		OnUsageError:   explainUsage,
		ExitErrHandler: func(*cli.Context, error) {}, // the status is set below
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("there is no command %q; `genbound help` lists them", c.Args().First())
			}
			return cli.ShowAppHelp(c)
		},
	}
	checkUsage(app.Commands)
	err := app.RunContext(ctx, flagsFirst(app, args))
	if err = cmp.Or(err, failed(output.err)); err == nil {
		return exitFinished
	}
	_, _ = fmt.Fprintf(stderr, "genbound: %s\n", shortened(err.Error()))
	switch {
	case errors.Is(err, run.ErrStopped):
		_, _ = fmt.Fprintln(stderr, "The same command goes on from here.")
		return exitStopped
	case errors.As(err, &failure{}) || errors.As(err, new(*selfcheck.MismatchError)):
		return exitFailed
	}
	return exitUsage
}

// shortened cuts the middle out of any line that repeats far too much of its input.
func shortened(message string) string {
	const start, end = 700, 400
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		if len(line) > start+end {
			lines[i] = strings.ToValidUTF8(line[:start]+" … "+line[len(line)-end:], "")
		}
	}
	return strings.Join(lines, "\n")
}

func checkUsage(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError, command.HideHelpCommand = explainUsage, true
		if command.ArgsUsage == "" && command.Subcommands == nil {
			command.Before = refuseArguments
		}
		checkUsage(command.Subcommands)
	}
}

func explainUsage(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%s; `%s --help` lists the flags", strings.Replace(err.Error(), ": -", ": --", 1),
		c.Command.HelpName)
}

func refuseArguments(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("%s takes only flags, not %q; `%s --help` lists them", c.Command.Name, c.Args().First(),
			c.Command.HelpName)
	}
	return nil
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
