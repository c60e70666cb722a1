package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v2"

	"genbound/internal/classifier"
	"genbound/internal/onnx"
	"genbound/internal/store"
)

func predictCommand() *cli.Command {
	return &cli.Command{
		Name:        "predict",
		Usage:       "print a run's labels for new examples, as CSV",
		ArgsUsage:   "RUN",
		Description: "For example:\ngenbound predict runs/patients --data new.csv > labels.csv",
		Flags: append(deviceFlags(),
			&cli.StringFlag{Name: "data",
				Usage: "`PATH` of a file or folder of examples, with or without labels (required)"},
			&cli.StringFlag{Name: "split", Usage: "`WHICH` part of a set that has both: train or test",
				DefaultText: "test"},
			&cli.BoolFlag{Name: "numbers", Usage: "print each class's number, from 0, in place of its label",
				DisableDefaultText: true},
		),
		Action: predict,
	}
}

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:        "export",
		Usage:       "write a run's classifier as one ONNX graph, from raw inputs to logits",
		ArgsUsage:   "RUN",
		Description: "For example:\ngenbound export runs/patients --out classifier.onnx",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "out", Usage: "the `FILE.onnx` to write (required)"}},
		Action:      export,
	}
}

// loadClassifier reads the one argument of a command that also needs a flag.
func loadClassifier(c *cli.Context, flag string) (*classifier.Classifier, error) {
	if c.NArg() != 1 || c.String(flag) == "" {
		return nil, fmt.Errorf("%s takes one run's folder, and --%s. %s", c.Command.Name, flag, c.Command.Description)
	}
	loaded, run, err := classifier.Load(c.Args().First())
	if err == nil && run.Summary.Status != store.Finished {
		warn(c, fmt.Sprintf("the run in %s has not finished; its status is %s", run.Path, run.Summary.Status))
	}
	return loaded, err
}

func predict(c *cli.Context) error {
	loaded, err := loadClassifier(c, "data")
	if err != nil {
		return err
	}
	inputs, err := loaded.Schema.Read(c.String("data"), c.String("split"))
	if err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	for _, note := range inputs.Notes {
		warn(c, note)
	}
	device, err := openDevice(c)
	if err != nil {
		return err
	}
	classes, err := loaded.Predict(c.Context, device, inputs.Images)
	if err != nil {
		return failed(err)
	}
	rows, unlabelled := csv.NewWriter(c.App.Writer), 0
	if inputs.Files == nil {
		_ = rows.Write([]string{"index", "label"})
	} else {
		_ = rows.Write([]string{"index", "label", "file"})
	}
	for i, class := range classes {
		label := ""
		switch {
		case class == classifier.NoClass:
			unlabelled++
		case c.Bool("numbers"):
			label = fmt.Sprint(class)
		default:
			label = labelCell(loaded.Labels[class])
		}
		row := []string{strconv.Itoa(i), label}
		if inputs.Files != nil {
			row = append(row, store.Inert(inputs.Files[i]))
		}
		_ = rows.Write(row)
	}
	if unlabelled > 0 {
		warn(c, fmt.Sprintf("%d examples have no label, since their values overflow in the model", unlabelled))
	}
	rows.Flush()
	return failed(rows.Error())
}

// labelCell keeps a spreadsheet from taking a label for a formula. A number such as −1 is none.
func labelCell(label string) string {
	if _, err := strconv.ParseFloat(label, 64); err == nil {
		return label
	}
	return store.Inert(label)
}

func export(c *cli.Context) error {
	loaded, err := loadClassifier(c, "out")
	if err != nil {
		return err
	}
	path := c.String("out")
	if !onnx.IsPath(path) {
		return errors.New("--out must name a file that ends in .onnx")
	}
	content, err := loaded.Export(c.App.Version)
	if err != nil {
		return fmt.Errorf("%s cannot be exported: %w", c.Args().First(), err)
	}
	if exists(path) && !onnx.IsOurs(path) {
		return fmt.Errorf("%s exists, and is no export of genbound's; choose another --out", path)
	}
	return failed(store.ReplaceFile(path, content))
}
