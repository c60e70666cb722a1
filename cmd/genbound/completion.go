package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"genbound/internal/sweep"
)

// The scripts are lists of words. urfave/cli's own for bash calls the program at each Tab, and after `--` that would
// start the run.

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print the script that completes commands and flags in a shell",
		ArgsUsage: "bash|zsh|fish",
		Action: func(c *cli.Context) (err error) {
			var script string
			switch shell := strings.Join(c.Args().Slice(), " "); shell {
			case "bash":
				script = bashCompletion(c.App)
			case "zsh":
				script = "autoload -U +X compinit bashcompinit\n(( $+functions[compdef] )) || " +
					"compinit\nbashcompinit\n" + bashCompletion(c.App)
			case "fish":
				script, err = c.App.ToFishCompletion()
			default:
				return fmt.Errorf("completion needs bash, zsh or fish, not %q", shell)
			}
			if err == nil {
				_, err = io.WriteString(c.App.Writer, script)
			}
			return failed(err)
		},
	}
}

func bashCompletion(app *cli.App) string {
	return `_genbound() {
  local words typed= i
  for ((i = 1; i < COMP_CWORD; i++)); do typed+="${COMP_WORDS[i]} "; done
  [[ ${COMP_WORDS[COMP_CWORD]} != -* ]] || typed+=-
  case $typed in
` + completionCases("", app.Commands, app.Flags) + `  esac
  COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _genbound genbound
`
}

// completionCases gives a command's flags for a word that starts with a dash, and else what may come first after it.
func completionCases(path string, inner []*cli.Command, flags []cli.Flag) (cases string) {
	var first, options []string
	for _, command := range inner {
		first = append(first, command.Name)
		cases += completionCases(path+command.Name+" ", command.Subcommands, command.Flags)
	}
	if path == "sweep " {
		first = sweep.Presets()
	}
	for _, flag := range flags {
		options = append(options, "--"+flag.Names()[0])
	}
	return cases + fmt.Sprintf("    '%s'*-) words='%s' ;;\n    '%[1]s') words='%[3]s' ;;\n", path,
		strings.Join(options, " "), strings.Join(first, " "))
}
