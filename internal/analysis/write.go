package analysis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"genbound/internal/config"
	"genbound/internal/store"
	"genbound/internal/store/lease"
)

// manifestFile lists the files of the report in a folder, so that the next one removes those and no others.
const manifestFile = ".report-files.json"

// ErrWrite marks a report that could not be written.
var ErrWrite = errors.New("cannot write the report")

// Write reads the runs and replaces the report in the request's folder. Processes take turns at both, so the last
// report is of the latest state.
func Write(ctx context.Context, request Request, warn func(string)) (r *Report, err error) {
	_, missing := os.Stat(request.Out)
	if missing != nil { // unusable input must leave no folder
		if _, err := newReport(request); err != nil {
			return nil, err
		}
	}
	cannot := func(err error) error {
		return fmt.Errorf("%w: %w; `genbound report` takes another --out", ErrWrite, err)
	}
	held, err := awaitTurn(ctx, request.Out, warn)
	if err != nil {
		return nil, cannot(err)
	}
	defer func() { err = errors.Join(err, held.Release()) }()
	if r, err = newReport(request); err != nil {
		return nil, err
	}
	files, err := r.render()
	if err == nil {
		err = replace(request.Out, files)
	}
	if err != nil {
		return nil, cannot(err)
	}
	return r, nil
}

func awaitTurn(ctx context.Context, folder string, warn func(string)) (*lease.Lease, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	for {
		held, err := lease.Acquire(ctx, folder, warn)
		if !errors.Is(err, lease.ErrHeld) {
			return held, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func (r *Report) render() (files map[string][]byte, err error) {
	files = map[string][]byte{"summary.tex": []byte(r.latex())}
	if r.experiments != nil {
		files["summary.csv"], files["curves.csv"] = r.table(lastPoint), r.table(everyPoint)
	}
	for _, table := range r.Tables {
		if table.File != "" {
			files[table.File] = table.csv()
		}
	}
	for i := range r.sheets {
		s := &r.sheets[i]
		var sentences []string
		s.Figure, sentences = s.Finished(r.Bare)
		sentences = slices.DeleteFunc(sentences, func(title string) bool { // that the caption already starts with
			return strings.HasPrefix(s.caption, strings.TrimSuffix(title, ".")+" ")
		})
		if s.caption = strings.TrimSpace(s.caption + " " + strings.Join(sentences, " ")); sentences != nil {
			files[s.name+".txt"] = []byte(s.caption + "\n")
		}
	}
	renderings, errs := inParallel(r.sheets, func(s sheet) (map[string][]byte, error) { return s.Render() })
	for i, s := range r.sheets {
		for format, content := range renderings[i] {
			files[s.name+"."+format] = content
		}
	}
	files[PageFile], err = r.page(files)
	return files, errors.Join(append(errs, err)...)
}

// replace writes each file whole. The manifest always covers what is there, even if the process is killed.
func replace(folder string, files map[string][]byte) error {
	names := slices.Sorted(maps.Keys(files))
	stale := slices.DeleteFunc(written(folder), func(name string) bool {
		return files[name] != nil || name != filepath.Base(name)
	})
	for _, name := range stale {
		if err := os.Remove(filepath.Join(folder, name)); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	files[manifestFile], _ = json.Marshal(names)
	for _, name := range slices.Insert(names, 0, manifestFile) {
		if err := store.ReplaceFile(filepath.Join(folder, name), files[name]); err != nil {
			return err
		}
	}
	return nil
}

// unlistedFile matches what a report wrote that has no manifest.
var unlistedFile = regexp.MustCompile(`^(figure|bounds|robustness|panel-(accuracy|gap|bound|gradient|loss|` +
	`margin|layerwise|stationarity)|` +
	`final-(` + strings.Join(config.Keys(), "|") +
	`)(-bounds)?)(-\d)?\.(png|svg|pdf)$|^(summary|curves|margins|robustness)\.csv$`)

// written names the files of the report that is in a folder.
func written(folder string) (names []string) {
	if manifest, err := os.ReadFile(filepath.Join(folder, manifestFile)); err == nil {
		_ = json.Unmarshal(manifest, &names)
		return names
	}
	page, _ := os.ReadFile(filepath.Join(folder, PageFile))
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if unlistedFile.MatchString(entry.Name()) && strings.Contains(string(page), "<footer>Made by genbound") {
			names = append(names, entry.Name())
		}
	}
	return names
}
