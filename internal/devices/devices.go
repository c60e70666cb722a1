// Package devices opens what --device names.
package devices

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"genbound/cpu"
	"genbound/cuda"
	"genbound/internal/plan"
)

// Opened are those that --device stands for.
type Opened struct {
	Usable []plan.Device
	// Description names the first and, for auto, says why it was chosen.
	Description string
	// Unusable says why each GPU that was passed over cannot be used.
	Unusable []error
}

// OpenAll opens auto, cpu, cuda or cuda:N. For auto and cuda it takes the usable GPUs in their order, up to so
// many.
func OpenAll(name string, threads int, tf32 bool, most int) (d Opened, err error) {
	reason, openGPU := "", cuda.New
	if tf32 {
		openGPU = cuda.NewTF32
	}
	add := func(device plan.Device, err error) error {
		if err == nil {
			d.Usable = append(d.Usable, device)
		}
		return err
	}
	number, numbered := strings.CutPrefix(name, "cuda:")
	switch ordinal, parseErr := strconv.Atoi(number); {
	case name == "cpu":
		err = add(cpu.New(threads))
	case numbered && parseErr == nil:
		err = add(openGPU(ordinal))
	case name == "auto" || name == "cuda":
		var count int
		count, err = cuda.Count()
		for ordinal := 0; ordinal < count && len(d.Usable) < most; ordinal++ {
			if err := add(openGPU(ordinal)); err != nil {
				d.Unusable = append(d.Unusable, fmt.Errorf("cuda:%d is left out: %w", ordinal, err))
			}
		}
		if d.Usable == nil && err == nil {
			err, d.Unusable = errors.New(strings.ReplaceAll(errors.Join(d.Unusable...).Error(), "\n", ". ")), nil
		}
	default:
		return d, fmt.Errorf("--device must be auto, cpu, cuda or cuda:N, not %q", name)
	}
	switch {
	case name == "auto" && err == nil:
		reason = ", chosen as the first usable GPU"
	case name == "auto":
		reason = fmt.Sprintf(", chosen because %v", err)
		err = add(cpu.New(threads))
	case name != "cpu" && err != nil:
		err = fmt.Errorf("--device %s cannot be used: %w. To run without a GPU, pass --device cpu", name, err)
	}
	if err != nil {
		return d, err
	}
	if tf32 && !strings.Contains(d.Usable[0].String(), "TF32") {
		reason += "; it has no TF32, so all is float32"
	}
	d.Description = d.Usable[0].String() + reason
	return d, nil
}

// Announce prints a line for each device, and a warning for each that was passed over.
func (d Opened) Announce(log io.Writer) {
	for _, err := range d.Unusable {
		_, _ = fmt.Fprintln(log, "warning:", err)
	}
	_, _ = fmt.Fprintln(log, "device:", d.Description)
	for _, device := range d.Usable[1:] {
		_, _ = fmt.Fprintln(log, "device:", device)
	}
}

// Open opens the one device that a name stands for, and announces it.
func Open(name string, threads int, tf32 bool, log io.Writer) (plan.Device, error) {
	d, err := OpenAll(name, threads, tf32, 1)
	if err != nil {
		return nil, err
	}
	d.Announce(log)
	return d.Usable[0], nil
}
