package main

import "github.com/urfave/cli/v2"

func commands() []*cli.Command {
	return []*cli.Command{
		trainCommand(),
		sweepCommand(),
		reportCommand(),
		boundCommand(),
		dataCommand(),
		marginCommand(),
		robustnessCommand(),
		graphCommand(),
		devicesCommand(),
		selftestCommand(),
		benchCommand(),
		completionCommand(),
	}
}
