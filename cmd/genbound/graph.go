package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"genbound/graph"
	"genbound/internal/dataset"
	"genbound/internal/plan"
)

func graphCommand() *cli.Command {
	return &cli.Command{
		Name:      "graph",
		Usage:     "print a model's layers and sizes, or its graph as DOT",
		ArgsUsage: "[MODEL]",
		Flags: []cli.Flag{
			sharedFlag("model"), sharedFlag("data"),
			&cli.BoolFlag{Name: "dot", Usage: "print the forward and backward graph for Graphviz", DisableDefaultText: true},
		},
		Action: printGraph,
	}
}

func printGraph(c *cli.Context) error {
	layers := c.String("model")
	if c.Args().Present() {
		if c.NArg() > 1 || c.IsSet("model") {
			return errors.New("graph takes one model, as its argument or as --model")
		}
		layers = c.Args().First()
	}
	source, err := dataset.Load(c.String("data"))
	if err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	shape := source.Shape
	model, err := graph.New(graph.Spec{Layers: layers, Channels: shape.Channels, Height: shape.Height, Width: shape.Width, Classes: source.Classes})
	if err != nil {
		return err
	}
	if c.Bool("dot") {
		_, err := io.WriteString(c.App.Writer, model.Network().DOT())
		return failed(err)
	}

	lines := []string{"layer\tkernel\toutput\tweights", fmt.Sprintf("image\t\t%v\t0", shape)}
	for _, layer := range model.Plan().Forward {
		lines = append(lines, describeLayer(layer))
	}
	lines = append(lines, fmt.Sprintf("total\t\t\t%d", model.Plan().Size), "", "--model "+model.String())
	return failed(printTable(c.App.Writer, lines))
}

func describeLayer(layer *plan.Layer) string {
	window := func(kind string, w plan.Window) string {
		return fmt.Sprintf("%s %d×%[2]d stride %d pad %d", kind, w.Size, w.Stride, w.Pad)
	}
	if !layer.HasWeights() {
		kernel := map[plan.Kind]string{plan.Pool: window("pool", layer.Pool), plan.Activation: layer.Function,
			plan.Add: "add"}
		return fmt.Sprintf("%s\t%s\t%v\t0", layer.Name, kernel[layer.Kind], layer.Out)
	}
	kernel, output, weights := "dense", fmt.Sprint(layer.Out.Channels), layer.Out.Channels*layer.FanIn()
	if layer.Kind == plan.Conv {
		kernel, output = window("conv", layer.Filter), layer.Out.String()
	}
	if layer.Bias != plan.NoBias {
		kernel, weights = kernel+", bias", weights+layer.Out.Channels
	}
	if layer.ReLU {
		kernel += ", relu"
	}
	if layer.Pool != plan.NoPool {
		kernel += ", " + window("pool", layer.Pool)
	}
	return fmt.Sprintf("%s\t%s\t%s\t%d", layer.Name, kernel, output, weights)
}
