package sgld_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"genbound/cpu"
	"genbound/graph"
	"genbound/sgld"
)

// blobs are points in the plane around (−1, −1) and (1, 1), as images of 1×1×2.
func blobs(count int, seed uint64) sgld.Examples {
	source := rand.New(rand.NewPCG(seed, 0))
	points, labels := make([]float32, 2*count), make([]int32, count)
	for i := range labels {
		labels[i] = source.Int32N(2)
		points[2*i] = float32(2*labels[i]-1) + float32(source.NormFloat64())
		points[2*i+1] = float32(2*labels[i]-1) + float32(source.NormFloat64())
	}
	return sgld.Examples{Images: tensor.New(tensor.WithShape(count, 1, 1, 2), tensor.WithBacking(points)),
		Labels: labels}
}

// Define a model, train it with clipped SGLD, and read the bounds as they grow.
func Example() {
	model, err := graph.New(graph.Spec{Layers: "fc:16", Channels: 1, Height: 1, Width: 2, Classes: 2})
	if err != nil {
		log.Fatal(err)
	}
	device, err := cpu.New(0) // or cuda.New(0)
	if err != nil {
		log.Fatal(err)
	}
	trainer, err := sgld.New(device, model, model.Uniform(1), blobs(5000, 1), blobs(5000, 2), sgld.Settings{
		Batch: 100, Steps: 300, Rate: sgld.Constant(0.01), Sigma: sgld.Constant(0.02), Clip: 1, Relaxed: true,
		Seed: 1, EvalEvery: 100, LogEvery: 100,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = trainer.Close() }()

	err = trainer.Run(context.Background(), sgld.Observer{Row: func(row sgld.Row) error {
		fmt.Printf("step %d: accuracy %.2f, Theorem 11 %.2f (%s), mixture bound %.3f\n",
			row.Step, row.Evaluation.TestAccuracy, row.Bound, row.Audit.Condition, row.BoundMixture)
		return nil
	}})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// step 0: accuracy 0.32, Theorem 11 0.00 (holds), mixture bound 0.000
	// step 100: accuracy 0.92, Theorem 11 0.08 (holds), mixture bound 0.004
	// step 200: accuracy 0.92, Theorem 11 0.11 (holds), mixture bound 0.005
	// step 300: accuracy 0.92, Theorem 11 0.13 (holds), mixture bound 0.006
}
