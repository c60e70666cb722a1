package main

import "github.com/urfave/cli/v2"

func commands() []*cli.Command {
	return append(trainingCommands(),
		predictCommand(),
		exportCommand(),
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
		inspectCommand(),
	)
}
