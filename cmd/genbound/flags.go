package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/devices"
	"genbound/internal/plan"
)

// flagsFirst moves a command's arguments behind its flags, since the parser stops at the first argument.
func flagsFirst(app *cli.App, args []string) []string {
	if len(args) < 2 || app.Command(args[1]) == nil {
		return args
	}
	command, named := app.Command(args[1]), 2
	for named < len(args) && command.Command(args[named]) != nil {
		command, named = command.Command(args[named]), named+1
	}
	takesValue := func(arg string) bool {
		return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
			return slices.Contains(flag.Names(), strings.TrimLeft(arg, "-")) &&
				flag.(cli.DocGenerationFlag).TakesValue()
		})
	}
	flags, arguments := slices.Clone(args[:named]), []string{"--"}
	for i := named; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(flags, arguments, args[i+1:])
		case !strings.HasPrefix(arg, "-"):
			arguments = append(arguments, arg)
		case !takesValue(arg):
			flags = append(flags, arg)
		case i+1 == len(args):
			return append(flags, arg) // the parser reports the missing value
		default:
			flags = append(flags, arg, args[i+1])
			i++
		}
	}
	return append(flags, arguments...)
}

// settingFlag takes its value as text, so that flags and TOML files share one parser.
func settingFlag(setting config.Setting) cli.Flag {
	if setting.Switch {
		return &cli.BoolFlag{Name: setting.Key, Category: setting.Group, Usage: setting.Usage, DisableDefaultText: true}
	}
	if setting.Key == "drop-column" {
		return &cli.GenericFlag{Name: setting.Key, Category: setting.Group, Usage: setting.Usage, Value: new(nameList)}
	}
	return &cli.StringFlag{Name: setting.Key, Category: setting.Group, Usage: setting.Usage, Value: setting.Default,
		DefaultText: setting.Default}
}

// nameList is the value of a flag that may be given several times, and then lists all that it was given.
type nameList []string

func (l *nameList) Set(names string) error { *l = append(*l, names); return nil }
func (l *nameList) String() string         { return strings.Join(*l, ",") }

// sharedFlag is one of train's flags, for another command.
func sharedFlag(key string) cli.Flag {
	setting, _ := config.Lookup(key)
	setting.Group = ""
	return settingFlag(setting)
}

// readingFlags say how a data set's files are read.
func readingFlags(flags ...cli.Flag) []cli.Flag {
	for _, key := range config.ReadingKeys {
		flags = append(flags, sharedFlag(key))
	}
	return flags
}

// loadData follows the [readingFlags], and gives the examples as train has them.
func loadData(c *cli.Context, location string) (*dataset.Source, error) {
	source, err := loadRawData(c, location)
	if err != nil {
		return nil, err
	}
	return source.Encoded(dataset.Options{})
}

func loadRawData(c *cli.Context, location string) (*dataset.Source, error) {
	values, err := givenValues(c)
	if err != nil {
		return nil, err
	}
	reading, err := config.ParseReading(values)
	if err != nil {
		return nil, err
	}
	return reading.Load(location)
}

func deviceFlags() []cli.Flag {
	return []cli.Flag{
		sharedFlag("device"),
		&cli.IntFlag{Name: "threads", Usage: "`COUNT` of CPU threads", DefaultText: "all that the process may use"},
	}
}

// openDevice opens the device that [deviceFlags] name, and says which it is.
func openDevice(c *cli.Context) (plan.Device, error) {
	return devices.Open(c.String("device"), c.Int("threads"), c.Bool("tf32"), c.App.ErrWriter)
}
