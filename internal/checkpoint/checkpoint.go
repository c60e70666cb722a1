// Package checkpoint defines all that a run needs to go on, and its form as a file: a safetensors
// file followed by its own SHA-256.
//
// Its metadata "checkpoint" is JSON with the version, the step, the settings as TOML, the data's fingerprint, the
// audit, a GPU's choices, and the length and CRC-32 of the log's earlier rows. The weights and the method's other
// vectors are float32, laid out as the parameter vector, and the sums are float64. Batches and noise follow from the
// seed and the step, so there is no generator state. A resumed run cuts the log back to that length and writes its own
// row again.
package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nlpodyssey/safetensors"

	"genbound/internal/plan"
)

// Version is that of the file's layout.
const Version = 1

// ErrDamaged marks a file that is not what was written.
var ErrDamaged = errors.New("it is cut off or damaged, since its checksum does not match")

// State is a trainer after a step and before that step's row, so that the row can be written again as
// the last of a run or as one in its middle. Batches and noise follow from the seed and the step.
type State struct {
	Step         int64  `json:"step"`
	PendingSteps int    `json:"pending_steps"` // since the row before
	Condition    string `json:"condition"`
	Reason       string `json:"reason"`
	// PlannedStep is where a run with certificates was first planned to end.
	PlannedStep *int64 `json:"planned_step,omitempty"`
	// Choices are the GPU's, which a resumed run follows so as to give the same bytes.
	Choices *plan.Choices `json:"choices,omitempty"`

	Vectors map[string][]float32 `json:"-"` // laid out as the parameter vector, which all devices share
	Totals  map[string][]float64 `json:"-"`
}

// Checkpoint is a state, and the run that it belongs to.
type Checkpoint struct {
	State
	Version       int    `json:"version"`
	Settings      string `json:"settings"` // as in config.toml
	Fingerprint   string `json:"fingerprint"`
	Digest        string `json:"digest,omitempty"`         // of the files that gave the model or its initial weights
	LabelsChecked bool   `json:"labels_checked,omitempty"` // as in the summary
	Edition       int    `json:"edition,omitempty"`        // as in the summary
	Log           Prefix `json:"log"`                      // the rows before the state's step
	// EarlierLog is the same rows before they were restated. A process that is killed meanwhile leaves either.
	EarlierLog *Prefix `json:"earlier_log,omitempty"`
}

// Prefix is the start of a file.
type Prefix struct {
	Bytes int64  `json:"bytes"`
	CRC32 uint32 `json:"crc32"`
}

const headerKey = "checkpoint"

// Encode returns the content of a file.
func (c Checkpoint) Encode() ([]byte, error) {
	c.Version = Version
	views := map[string]safetensors.TensorView{}
	header, err := json.Marshal(c)
	if err := errors.Join(err, addViews(views, safetensors.F32, c.Vectors),
		addViews(views, safetensors.F64, c.Totals)); err != nil {
		return nil, err
	}
	content, err := safetensors.Serialize(views, map[string]string{headerKey: string(header)})
	digest := sha256.Sum256(content)
	return append(content, digest[:]...), err
}

func addViews[T any](views map[string]safetensors.TensorView, kind safetensors.DType, arrays map[string][]T) error {
	for name, values := range arrays {
		if len(values) == 0 {
			continue
		}
		data, err := binary.Append(nil, binary.LittleEndian, values)
		if err != nil {
			return err
		}
		if views[name], err = safetensors.NewTensorView(kind, []uint64{uint64(len(values))}, data); err != nil {
			return err
		}
	}
	return nil
}

// Decode undoes [Checkpoint.Encode].
func Decode(content []byte) (*Checkpoint, error) {
	end := max(0, len(content)-sha256.Size)
	if digest := sha256.Sum256(content[:end]); !bytes.Equal(digest[:], content[end:]) {
		return nil, ErrDamaged
	}
	c := &Checkpoint{State: State{Vectors: map[string][]float32{}, Totals: map[string][]float64{}}}
	_, metadata, err := safetensors.ReadMetadata(content[:end])
	if err == nil {
		err = json.Unmarshal([]byte(metadata.Metadata()[headerKey]), c)
	}
	if err != nil || c.Version != Version {
		return nil, fmt.Errorf("it is whole, but not of format version %d; resume it with the genbound that wrote "+
			"it, or a later one", Version)
	}
	file, err := safetensors.Deserialize(content[:end])
	if err != nil {
		return nil, err
	}
	for _, named := range file.Tensors() {
		if view := named.TensorView; view.DType() == safetensors.F32 {
			c.Vectors[named.Name], err = values[float32](view)
		} else {
			c.Totals[named.Name], err = values[float64](view)
		}
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func values[T any](view safetensors.TensorView) ([]T, error) {
	array := make([]T, view.DataLen()/view.DType().Size())
	_, err := binary.Decode(view.Data(), binary.LittleEndian, array)
	return array, err
}
