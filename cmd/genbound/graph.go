package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"genbound/graph"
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
			&cli.BoolFlag{Name: "dot", Usage: "print the forward and backward graph for Graphviz", DisableDefaultText: true},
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
	spec, err := specFor(c, layers)
	if err != nil {
		return err
	}
	model, err := graph.New(spec)
	if err != nil {
		return err
	}
	if c.Bool("dot") {
		_, err := io.WriteString(c.App.Writer, model.Network().DOT())
		return failed(err)
	}

	lines := []string{"layer\tkernel\toutput\tweights", fmt.Sprintf("image\t\t%v\t0", model.Plan().Buffers[model.Plan().Input])}
	for _, layer := range model.Plan().Forward {
		lines = append(lines, describeLayer(layer))
	}
	lines = append(lines, fmt.Sprintf("total\t\t\t%d", model.Plan().Size), "", "--model "+model.String())
	return failed(printTable(c.App.Writer, lines))
}

// specFor takes the sizes from an ONNX file, or else from the data.
func specFor(c *cli.Context, layers string) (graph.Spec, error) {
	if onnx.IsPath(layers) {
		export, err := onnx.Read(layers)
		if err != nil {
			return graph.Spec{}, err
		}
		return export.Spec(), nil
	}
	source, err := loadData(c, c.String("data"))
	if err != nil {
		return graph.Spec{}, fmt.Errorf("--data: %w", err)
	}
	shape := source.Shape
	return graph.Spec{Layers: layers, Channels: shape.Channels, Height: shape.Height, Width: shape.Width, Classes: source.Classes}, nil
}

func describeLayer(layer *plan.Layer) string {
	window := func(kind string, w plan.Window) string {
		return fmt.Sprintf("%s %d×%[2]d stride %d pad %d", kind, w.Size, w.Stride, w.Pad)
	}
	kernel := map[plan.Kind]string{
		plan.Dense: "dense", plan.Conv: window("conv", layer.Filter), plan.Pool: window("pool", layer.Pool),
		plan.MeanPool: window("mean pool", layer.Pool), plan.Norm: fmt.Sprintf("norm of %d groups", layer.Groups),
		plan.Activation: layer.Function, plan.Add: "add",
	}[layer.Kind]
	output := layer.Out.String()
	if layer.Kind == plan.Dense {
		output = fmt.Sprint(layer.Out.Channels)
	}
	if layer.Bias != plan.NoBias {
		kernel += ", bias"
	}
	if layer.ReLU {
		kernel += ", relu"
	}
	if layer.Kind == plan.Conv && layer.Pool != plan.NoPool {
		kernel += ", " + window("pool", layer.Pool)
	}
	return fmt.Sprintf("%s\t%s\t%s\t%d", layer.Name, kernel, output, layer.ParameterCount())
}
