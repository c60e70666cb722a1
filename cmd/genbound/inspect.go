package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/urfave/cli/v2"

	"genbound/internal/config"
	"genbound/internal/dataset"
)

// inspectCommand answers the Python package's questions, in JSON. It writes no file.
func inspectCommand() *cli.Command {
	inspect := &cli.Command{
		Name: "inspect", Usage: "answer the Python package's questions, in JSON",
		Subcommands: []*cli.Command{
			{Name: "settings", Usage: "list the settings of each command that trains", Action: printSettings},
			{Name: "shape", Usage: "give the shape of an example", Action: printShape,
				Flags: readingFlags(sharedFlag("data"))},
		},
	}
	for _, command := range config.Commands() {
		inspect.Subcommands = append(inspect.Subcommands, &cli.Command{
			Name: command.About().Name, Usage: "check this command's flags without reading any data",
			Flags: runFlags(command.Settings()), Action: checkFlags,
		})
	}
	return inspect
}

type settingJSON struct {
	Switch bool     `json:"switch"`
	Words  []string `json:"words,omitempty"` // that it takes as values
}

func printSettings(c *cli.Context) error {
	commands := map[string]map[string]settingJSON{}
	for _, command := range config.Commands() {
		settings := map[string]settingJSON{"config": {}}
		for _, setting := range command.Settings() {
			settings[setting.Key] = settingJSON{setting.Switch, wordsTakenBy(setting)}
		}
		commands[command.About().Name] = settings
	}
	return failed(json.NewEncoder(c.App.Writer).Encode(commands))
}

var lowerCaseWord = regexp.MustCompile(`[a-z][a-z-]*`)

// wordsTakenBy are the words of a setting's help that it accepts. One that accepts any text has none.
func wordsTakenBy(setting config.Setting) []string {
	if setting.Field.Parse("any text") == nil {
		return nil
	}
	return slices.DeleteFunc(lowerCaseWord.FindAllString(setting.Usage, -1),
		func(word string) bool { return setting.Field.Parse(word) != nil })
}

func printShape(c *cli.Context) error {
	values, err := givenValues(c)
	if err != nil {
		return err
	}
	reading, err := config.ParseReading(values)
	if err != nil {
		return err
	}
	reading.TestOptional = true
	source, err := reading.Load(c.String("data"))
	if err == nil {
		source, err = source.Encoded(dataset.Options{})
	}
	if err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	shape := []int{source.Shape.Channels, source.Shape.Height, source.Shape.Width}
	if source.IsVector {
		shape = []int{source.Shape.Size()}
	}
	return failed(json.NewEncoder(c.App.Writer).Encode(shape))
}

func checkFlags(c *cli.Context) error {
	values, err := givenValues(c)
	if err != nil {
		return err
	}
	values[config.CommandKey] = c.Command.Name
	_, err = config.Parse(values)
	return err
}
