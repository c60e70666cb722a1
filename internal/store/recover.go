package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"genbound/internal/checkpoint"
)

// Save writes a checkpoint of the latest step, after the rows that it vouches for. The one before is kept.
func (f *Folder) Save(c checkpoint.Checkpoint) error {
	if err := f.Sync(); err != nil || c.Step == f.latest {
		return err
	}
	c.Log = f.log.before(c.Step)
	content, err := c.Encode()
	if err != nil {
		return err
	}
	keptAs := ""
	if f.latest >= 0 {
		keptAs = previousFile
	}
	if err = f.replaceKeeping(checkpointFile, content, keptAs); err == nil {
		f.latest = c.Step
	}
	return err
}

// Recover returns the newest checkpoint that is whole and fits the log, or nil if the run has yet to
// start. It changes nothing, and tells warn of whatever it passes over.
func (f *Folder) Recover(warn func(string)) (*checkpoint.Checkpoint, error) {
	var flaws []string
	for _, name := range []string{checkpointFile, previousFile} {
		content, err := os.ReadFile(f.file(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var c *checkpoint.Checkpoint
		if err == nil {
			c, err = checkpoint.Decode(content)
		}
		if err == nil {
			err = f.matchLog(c)
		}
		switch {
		case errors.Is(err, checkpoint.ErrDamaged) || errors.Is(err, errOtherLog):
			flaws = append(flaws, fmt.Sprintf("%s cannot be used: %v", name, err))
			continue
		case err != nil:
			return nil, fmt.Errorf("%s cannot be resumed: %w", f.file(name), err)
		case name == checkpointFile:
			f.latest = c.Step
		case flaws != nil:
			warn(fmt.Sprintf("%s; going back to %s, of step %d", flaws[0], name, c.Step))
		}
		if !endsInNewline(f.file(f.log.name)) {
			warn(f.log.name + " ends in a half-written row, which will be written again")
		}
		return c, nil
	}
	if flaws != nil {
		return nil, fmt.Errorf("%s cannot be resumed: %s. Nothing was changed; restore its files, or move the folder "+
			"away to start again", f.path, strings.Join(flaws, "; "))
	}
	return nil, f.checkUnstarted()
}

// checkUnstarted allows what a run writes before its first checkpoint: the summary, and after it the
// settings and the log's header.
func (f *Folder) checkUnstarted() error {
	names := matching(f.path, runFile)
	for _, name := range names {
		early := name == SummaryFile || name == ConfigFile || name == f.log.name && !f.hasRows()
		if !early || !slices.Contains(names, SummaryFile) {
			return fmt.Errorf("%s holds a run's %s but no checkpoint to go on from, and a run is never overwritten; "+
				"choose another --out or move that folder", f.path, name)
		}
	}
	return nil
}

func (f *Folder) hasRows() bool {
	info, err := os.Stat(f.file(f.log.name))
	return err != nil || info.Size() > int64(len(strings.Join(f.log.columns, ","))+1)
}
