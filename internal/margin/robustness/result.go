package robustness

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"genbound/internal/store"
)

const (
	resultFile = "robustness.json"
	// InRun is the folder for the results inside a run's own.
	InRun = "robustness"
)

// Result is the content of robustness.json.
type Result struct {
	FormatVersion int     `json:"format_version"`
	Fingerprint   string  `json:"fingerprint"`
	Rounds        int     `json:"rounds"`
	Iterations    int     `json:"iterations"`
	Models        []Model `json:"models"`
}

// Model is one saved model's result.
type Model struct {
	Name      string             `json:"name"`
	Path      string             `json:"path"`
	Digest    string             `json:"digest,omitempty"` // of the file's content then
	Figures   map[string]float64 `json:"figures"`          // of [store.SavedFigures], where the file has them
	Images    string             `json:"images"`           // the file of its adversarial images
	Lipschitz float64            `json:"lipschitz"`
	Examples  []Example          `json:"examples"` // the first of the test set
}

// Example brackets one image's robustness. Both ends are 0 for an image that is misclassified.
type Example struct {
	Label      int          `json:"label"`
	Margin     float64      `json:"q"`
	LowerBound float64      `json:"lower_bound"`
	Distance   store.Number `json:"distance"` // infinite where the attack failed
}

// RobustAccuracy is the share of examples that are further than ε from a misclassified image: at most
// the first value, by the attack, and at least the second.
func (m Model) RobustAccuracy(epsilon float64) (attacked, certified float64) {
	for _, e := range m.Examples {
		if float64(e.Distance) > epsilon {
			attacked++
		}
		if e.LowerBound > epsilon {
			certified++
		}
	}
	return attacked / float64(len(m.Examples)), certified / float64(len(m.Examples))
}

// Epsilons are round, even steps from 0 to past every distance found.
func (r *Result) Epsilons() (epsilons []float64) {
	largest := 1e-6
	for _, m := range r.Models {
		for _, e := range m.Examples {
			if !math.IsInf(float64(e.Distance), 1) {
				largest = max(largest, float64(e.Distance))
			}
		}
	}
	perUnit := math.Pow(10, math.Ceil(math.Log10(50/largest)))
	for i := 0.0; i <= largest*perUnit+1; i++ {
		epsilons = append(epsilons, i/perUnit)
	}
	return epsilons
}

// Read returns the result in a folder, or nil if it has none.
func Read(folder string) (*Result, error) {
	path := filepath.Join(folder, resultFile)
	if _, err := os.Stat(path); err != nil {
		return nil, nil //nolint:nilerr // then there is none
	}
	r := &Result{}
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, r)
	}
	if err == nil && (r.FormatVersion != store.FormatVersion || len(r.Models) == 0 || len(r.Models[0].Examples) == 0) {
		err = fmt.Errorf("it is no result of format version %d", store.FormatVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

func (r *Result) write(folder string) error {
	number := func(value float64) string { return store.Number(value).String() }
	distances := [][]string{{"model", "index", "label", "q", "lower_bound", "distance"}}
	accuracies := [][]string{{"model", "epsilon", "robust_accuracy", "certified_accuracy"}}
	epsilons := r.Epsilons()
	for _, m := range r.Models {
		name := store.Inert(m.Name)
		for i, e := range m.Examples {
			distances = append(distances, []string{name, strconv.Itoa(i), strconv.Itoa(e.Label), number(e.Margin),
				number(e.LowerBound), e.Distance.String()})
		}
		for _, epsilon := range epsilons {
			attacked, certified := m.RobustAccuracy(epsilon)
			accuracies = append(accuracies, []string{name, number(epsilon), number(attacked), number(certified)})
		}
	}
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	for name, rows := range map[string][][]string{"distances.csv": distances, "robust-accuracy.csv": accuracies} {
		var file bytes.Buffer
		if err := errors.Join(csv.NewWriter(&file).WriteAll(rows),
			store.ReplaceFile(filepath.Join(folder, name), file.Bytes())); err != nil {
			return err
		}
	}
	return store.ReplaceFile(filepath.Join(folder, resultFile), content)
}

func digestOf(path string) (string, error) {
	content, err := os.ReadFile(path)
	return fmt.Sprintf("%.16x", sha256.Sum256(content)), err
}

// IsStale reports whether the weights that were attacked have changed or gone since. The result is in the given folder.
// Away from its run it may have been moved without them, so there only a change counts.
func (m Model) IsStale(folder string) bool {
	path, isInRun := m.Path, store.IsRun(filepath.Dir(folder))
	if isInRun {
		path = filepath.Join(filepath.Dir(folder), filepath.Base(m.Path))
	}
	digest, err := digestOf(path)
	if err != nil {
		return isInRun
	} else if m.Digest != "" {
		return digest != m.Digest
	}
	_, metadata, _ := store.ReadWeights(path) // an older result has only the epoch, or else its time, to go by
	if epoch, known := m.Figures["epoch"]; known {
		return metadata["epoch"] != strconv.FormatFloat(epoch, 'f', -1, 64)
	}
	weights, weightsErr := os.Stat(path)
	result, err := os.Stat(filepath.Join(folder, resultFile))
	return weightsErr == nil && err == nil && weights.ModTime().After(result.ModTime().Add(time.Second))
}
