package main

import "github.com/urfave/cli/v2"

func commands() []*cli.Command {
	return append(trainingCommands(),
		sweepCommand(),
		reportCommand(),
		boundCommand(),
		dataCommand(),
		robustnessCommand(),
		graphCommand(),
		devicesCommand(),
		selftestCommand(),
		benchCommand(),
		completionCommand(),
	)
}
