// Package store keeps a run's files: its log, summary, checkpoints and weights. It knows columns and bytes, and no
// trainer.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/google/renameio/v2"

	"genbound/internal/store/lease"
)

// The files of a run.
const (
	ConfigFile     = "config.toml"
	StepsFile      = "steps.csv"
	EpochsFile     = "epochs.csv"
	WeightsFile    = "weights.safetensors"
	SummaryFile    = "summary.json"
	ExamplesFile   = "examples.csv"
	checkpointFile = "checkpoint"
	previousFile   = "checkpoint.previous"
)

const runFiles = `config\.toml|(steps|epochs)\.csv|summary\.json|examples\.csv|checkpoint(\.previous)?|` +
	`weights(-\d+|-loss-[-.e\d]+)?\.safetensors`

var (
	runFile = regexp.MustCompile(`^(` + runFiles + `)$`)
	// leftover is what a process that was killed had not yet renamed.
	leftover = regexp.MustCompile(`^\.(` + runFiles + `)\d+$`)
)

// Folder is a run's folder, held for writing by this process alone.
type Folder struct {
	path  string
	lease *lease.Lease
	log   stepLog
	// latest is the step of the sound checkpoint that has the name checkpointFile, or −1.
	latest int64
}

// Claim makes the folder if need be, and takes it from any other process that has died.
// Its log has the given columns, of which the first is "step" or "epoch".
func Claim(ctx context.Context, path string, columns []string, warn func(string)) (*Folder, error) {
	f := &Folder{path: path, log: stepLog{name: logFile(columns[0]), columns: columns, lastStep: -1}, latest: -1}
	err := os.MkdirAll(path, 0o777)
	if err == nil {
		f.lease, err = lease.Acquire(ctx, path, warn)
	}
	if errors.As(err, new(*fs.PathError)) {
		return nil, fmt.Errorf("cannot write the run: %w; choose an --out that can be written to", err)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range matching(path, leftover) {
		_ = os.Remove(f.file(name))
	}
	return f, nil
}

func matching(path string, pattern *regexp.Regexp) (names []string) {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if pattern.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (f *Folder) file(name string) string { return filepath.Join(f.path, name) }

// Release lets other processes have the folder.
func (f *Folder) Release() error { return errors.Join(f.log.close(), f.lease.Release()) }

// WriteConfig replaces config.toml.
func (f *Folder) WriteConfig(content []byte) error { return f.replace(ConfigFile, content) }

// WriteSummary replaces summary.json.
func (f *Folder) WriteSummary(summary *Summary) error {
	content, err := json.MarshalIndent(summary, "", "  ")
	if err != nil {
		return err
	}
	return f.replace(SummaryFile, append(content, '\n'))
}

// WeightsNamed is weights-TAG.safetensors.
func WeightsNamed(tag any) string { return fmt.Sprintf("weights-%v.safetensors", tag) }

// WriteWeights writes the [WeightsFile], or one that is [WeightsNamed].
func (f *Folder) WriteWeights(name string, content []byte) error { return f.replace(name, content) }

// KeepWeights copies the [WeightsFile], which is about to be replaced.
func (f *Folder) KeepWeights(name string) error {
	content, err := os.ReadFile(f.file(WeightsFile))
	if err != nil {
		return err
	}
	return f.replace(name, content)
}

// WeightFiles lists the paths of a run's weights.
func WeightFiles(path string) (files []string) {
	for _, name := range matching(path, runFile) {
		if filepath.Ext(name) == ".safetensors" {
			files = append(files, filepath.Join(path, name))
		}
	}
	return files
}

// HasCheckpoint reports whether the run in a folder can go on.
func HasCheckpoint(path string) bool { return slices.Contains(matching(path, runFile), checkpointFile) }

func logFile(unit string) string { return unit + "s.csv" }

// Example is a line of examples.csv.
type Example struct {
	Index                    int // in the source
	OriginalLabel, UsedLabel int
	TermSum, Squares         float64
	Steps                    int64
}

// WriteExamples writes examples.csv. A sum that is not finite tells nothing of its example, and is left empty.
func (f *Folder) WriteExamples(examples []Example) error {
	finite := func(sum float64) string {
		if math.IsInf(sum, 0) || math.IsNaN(sum) {
			return ""
		}
		return Number(sum).String()
	}
	content := []byte("index,original_label,used_label,term_sum,steps,grad_sq_sum\n")
	for _, e := range examples {
		content = fmt.Appendf(content, "%d,%d,%d,%s,%d,%s\n", e.Index, e.OriginalLabel, e.UsedLabel, finite(e.TermSum),
			e.Steps, finite(e.Squares))
	}
	return f.replace(ExamplesFile, content)
}

func (f *Folder) replace(name string, content []byte) error {
	return f.replaceKeeping(name, content, "")
}

// replaceKeeping never leaves a part of the content under the file's name, even if the power fails.
// The old file moves to keptAs, if that is given, once the new one is on the disk.
func (f *Folder) replaceKeeping(name string, content []byte, keptAs string) error {
	pending, err := renameio.NewPendingFile(f.file(name), renameio.WithTempDir(f.path), renameio.WithPermissions(0o666))
	if err != nil {
		return cannotWrite(name, err)
	}
	defer func() { _ = pending.Cleanup() }()
	if _, err = pending.Write(content); err == nil {
		err = errors.Join(pending.Sync(), f.lease.Check())
	}
	if err == nil && keptAs != "" {
		err = os.Rename(f.file(name), f.file(keptAs))
	}
	if err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	if folder, openErr := os.Open(f.path); openErr == nil {
		_, _ = folder.Sync(), folder.Close() // some network file systems cannot sync a folder
	}
	return cannotWrite(name, err)
}

func cannotWrite(name string, err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // only the bare one, whose path is a temporary name
		err = pathErr.Err
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}
