package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"genbound/internal/network"
	"genbound/internal/onnx"
	"genbound/internal/plan"
)

func graphCommand() *cli.Command {
	return &cli.Command{
		Name:      "graph",
		Usage:     "print a model's layers and sizes, or its graph as DOT",
		ArgsUsage: "[MODEL]",
		Flags: readingFlags(
			sharedFlag("model"), sharedFlag("data"),
			&cli.BoolFlag{Name: "dot", Usage: "print the forward and backward graph for Graphviz",
				DisableDefaultText: true},
		),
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
	model, err := buildModel(c, layers)
	if err != nil {
		return err
	}
	if c.Bool("dot") {
		_, err := io.WriteString(c.App.Writer, model.Autodiff().DOT())
		return failed(err)
	}

	lines := []string{"layer\tkernel\toutput\tweights", fmt.Sprintf("image\t\t%v\t0", model.Plan().InputShape())}
	for _, layer := range model.Plan().Forward {
		lines = append(lines, describeLayer(layer))
	}
	lines = append(lines, fmt.Sprintf("total\t\t\t%d", model.Plan().Size), "", "--model "+model.String())
	return failed(printTable(c.App.Writer, lines))
}

// buildModel takes the sizes from an ONNX file, or else from the data.
func buildModel(c *cli.Context, layers string) (*network.Network, error) {
	if onnx.IsPath(layers) {
		export, err := onnx.Read(layers)
		if err != nil {
			return nil, err
		}
		return network.FromGraph(export.Graph, plan.CrossEntropy)
	}
	source, err := loadData(c, c.String("data"))
	if err != nil {
		return nil, fmt.Errorf("--data: %w", err)
	}
	shape := source.Shape
	return network.New(network.Spec{
		Layers: layers, Channels: shape.Channels, Height: shape.Height, Width: shape.Width, Classes: source.Classes,
	})
}

func describeLayer(layer *plan.Layer) string {
	kernel := layer.Op.String()
	if layer.HasBias() {
		kernel += ", bias"
	}
	if layer.ReLU {
		kernel += ", relu"
	}
	if layer.FusedPool != nil {
		kernel += ", " + layer.FusedPool.String()
	}
	return fmt.Sprintf("%s\t%s\t%v\t%d", layer.Name, kernel, layer.Out, layer.ParameterCount())
}
