// Package robustness brackets the L2 distance from a test image to the nearest one in [0, 1] that a saved model
// misclassifies: from above by Carlini and Wagner's attack, and from below by a Lipschitz constant. It keeps the
// results in a folder.
package robustness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"gorgonia.org/tensor"

	"genbound/internal/dataset"
	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/internal/store"
	"genbound/internal/store/lease"
)

// Observer follows the work.
type Observer struct {
	Warn func(string)
	// Progress counts rounds, one for each image.
	Progress func(done, total int64, model string)
	// Saved is called after each batch, while there is work left. An error ends the work.
	Saved func() error
}

// Run attacks what the folder does not yet hold, and writes the results.
func (j *Job) Run(ctx context.Context, device plan.Device, observer Observer) (err error) {
	if err := os.MkdirAll(j.Out, 0o777); err != nil {
		return fmt.Errorf("%w; choose an --out that can be written to", err)
	}
	held, err := lease.Acquire(ctx, j.Out, observer.Warn)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, held.Release()) }()

	result := Result{FormatVersion: store.FormatVersion, Fingerprint: j.source.Fingerprint, Rounds: j.Rounds,
		Iterations: j.Iterations}
	total := int64(len(j.subjects) * j.Count * j.Rounds)
	for i, s := range j.subjects {
		before := int64(i * j.Count * j.Rounds)
		err := j.attack(ctx, device, s, func(rounds int, saved bool) error {
			observer.Progress(before+int64(rounds), total, s.Name)
			if saved && before+int64(rounds) < total {
				return errors.Join(held.Check(), observer.Saved())
			}
			return nil
		})
		if err != nil {
			return err
		}
		result.Models = append(result.Models, s.Model)
	}
	return result.write(j.Out)
}

func (j *Job) attack(ctx context.Context, device plan.Device, s *subject,
	progress func(rounds int, saved bool) error) (err error) {
	net, err := NewNetwork(device, s.graph, s.weights, s.normalization, j.Count)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, net.Close()) }()
	s.Images = "adversarial-" + s.identity[:12] + ".safetensors"
	s.Lipschitz = Lipschitz(s.graph, s.graph.Plan().Flatten(s.weights), s.normalization)
	path, shape := filepath.Join(j.Out, s.Images), j.source.Shape
	found, err := readImages(path, shape)
	if err != nil {
		return err
	}
	for first := len(found) / shape.Size(); first < j.Count; first += net.Count {
		end, rounds := min(first+net.Count, j.Count), first*j.Rounds
		batch, err := net.Run(ctx, j.images[first*shape.Size():end*shape.Size()], s.labels[first:end],
			Effort{Rounds: j.Rounds, Iterations: j.Iterations},
			func() { rounds += end - first; _ = progress(rounds, false) })
		if err != nil {
			return err
		}
		found = append(found, batch...)
		if err = writeImages(path, found, shape); err == nil {
			err = progress(rounds, true)
		}
		if err != nil {
			return err
		}
	}
	return j.confirm(net, s, found)
}

// confirm takes every figure from the images as they were saved, so that none rests on the attack's own account.
func (j *Job) confirm(net *Network, s *subject, found []float32) error {
	size := j.source.Shape.Size()
	for first := 0; first < j.Count; first += net.Count {
		end := min(first+net.Count, j.Count)
		before, beforeErr := net.Logits(j.images[first*size : end*size])
		after, afterErr := net.Logits(found[first*size : end*size])
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		for i := first; i < end; i++ {
			label, image := int(s.labels[i]), found[i*size:][:size]
			q, _ := before[i-first].Margin(label)
			if q-q != 0 {
				return fmt.Errorf("%s gives test image %d an output that is not finite", s.Path, i)
			}
			e := Example{Label: label, Margin: q, Distance: store.Number(math.Inf(1))}
			if q > 0 {
				e.LowerBound = q / s.Lipschitz
			}
			inRange := slices.Min(image) >= 0 && slices.Max(image) <= 1
			switch past, _ := after[i-first].Margin(label); {
			case !before[i-first].Predicts(label):
				e.Distance = 0
			case past < 0 && inRange:
				e.Distance = store.Number(math.Sqrt(SquaredDistance(image, j.images[i*size:][:size])))
			}
			s.Examples = append(s.Examples, e)
		}
	}
	return nil
}

func readImages(path string, shape dataset.Shape) ([]float32, error) {
	tensors, _, err := store.ReadWeights(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil && (tensors["images"] == nil || tensors["images"].Size()%shape.Size() != 0) {
		err = fmt.Errorf("%s holds no images of %v", path, shape)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; delete it, and that model is attacked again", err)
	}
	return tensors["images"].Float32s(), nil
}

func writeImages(path string, pixels []float32, shape dataset.Shape) error {
	images := tensor.New(tensor.WithShape(len(pixels)/shape.Size(), shape.Channels, shape.Height, shape.Width),
		tensor.WithBacking(pixels))
	content, err := store.EncodeWeights(network.Weights{"images": images}, nil)
	if err != nil {
		return err
	}
	return store.ReplaceFile(path, content)
}
