package runfolder

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"genbound/bounds"
	"genbound/internal/config"
)

// Header is a run as its settings and summary describe it.
type Header struct {
	Path     string
	Settings *config.Train
	Summary  Summary
}

// IsRun reports whether a folder holds a run.
func IsRun(path string) bool {
	_, stepsErr := os.Stat(filepath.Join(path, stepsFile))
	_, configErr := os.Stat(filepath.Join(path, configFile))
	return stepsErr == nil || configErr == nil
}

// Peek reads a run's settings and summary. The error is [fs.ErrNotExist] if either is missing.
func Peek(path string) (*Header, error) {
	h := &Header{Path: path}
	if err := h.readSummary(); err != nil {
		return nil, fmt.Errorf("%s in %s: %w", summaryFile, path, err)
	}
	table, err := config.ReadTable(filepath.Join(path, configFile))
	if err == nil {
		h.Settings, err = h.Summary.ParseSettings(table)
	}
	if err == nil && h.Settings.Margin != (h.Summary.Margin != nil) {
		err = fmt.Errorf("it is not of the same run as %s", summaryFile)
	}
	if err != nil {
		return nil, fmt.Errorf("%s in %s: %w", configFile, path, err)
	}
	for i, bound := range h.Summary.Bounds { // a log without the column assumptions has a summary that leaves them out
		audit := h.Assumptions().Lower(bounds.Audit{Condition: bound.Condition, Reason: bound.Reason})
		h.Summary.Bounds[i].Condition, h.Summary.Bounds[i].Reason = audit.Condition, audit.Reason
	}
	return h, nil
}

// Assumptions is the verdict on the run.
func (h *Header) Assumptions() Assumptions { return Assume(h.Settings, h.Summary.Data) }

// PeekIfAny is [Peek], with nil for a run that has not begun.
func PeekIfAny(path string) (*Header, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return nil, nil //nolint:nilerr // whoever makes the folder will say what is in the way
	}
	header, err := Peek(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return header, err
}

func (h *Header) readSummary() error {
	content, err := os.ReadFile(filepath.Join(h.Path, summaryFile))
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &h.Summary)
	}
	if err == nil && h.Summary.FormatVersion != FormatVersion {
		err = fmt.Errorf("it has format version %d, and this genbound reads version %d", h.Summary.FormatVersion, FormatVersion)
	}
	return err
}

// ParseSettings reads the settings of the run that the summary describes.
func (s *Summary) ParseSettings(table config.Table) (*config.Train, error) {
	values, err := table.Settings()
	if err != nil {
		return nil, err
	}
	settings, err := config.Parse(values.Override(config.Values{"out": "."}))
	if err != nil {
		return nil, err
	}
	return settings, settings.Fit(config.Sizes{Train: s.Data.Train, Test: s.Data.Test, Weights: s.Model.Weights})
}

// Ended reports whether training with the given settings could add nothing: the run finished where they
// end, or diverged and would again.
func (h *Header) Ended(settings *config.Train) bool {
	last, _ := h.Summary.LastStep()
	loss, hasLoss := h.Summary.Last["log10_loss"].(float64)
	atEnd := last == settings.Steps || hasLoss && loss <= settings.StopAt()
	lacksSVM := settings.SVM && (h.Summary.Margin == nil || h.Summary.Margin.SVM == nil)
	return h.Summary.Status == Finished && atEnd && !lacksSVM || h.Summary.Status == Diverged
}

// Reached is the step of the last row that was written, by a run that ended or one that has not.
func (h *Header) Reached() int64 {
	if step, ended := h.Summary.LastStep(); ended {
		return step
	}
	tail, _, _ := readTail(filepath.Join(h.Path, logFile(h.Settings.Unit())))
	rows := bytes.Split(tail, []byte("\n"))
	cell, _, _ := bytes.Cut(rows[max(0, len(rows)-2)], []byte(","))
	step, _ := strconv.ParseInt(string(cell), 10, 64)
	return step
}

// readTail returns enough of a log's end to hold its last rows, and where that starts.
func readTail(path string) (tail []byte, start int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	tail = make([]byte, min(info.Size(), 1<<16))
	start = info.Size() - int64(len(tail))
	_, err = file.ReadAt(tail, start)
	return tail, start, err
}
