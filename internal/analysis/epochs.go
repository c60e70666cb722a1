package analysis

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"genbound/internal/margin"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// epochRow is a row of epochs.csv by column, without its empty cells.
type epochRow map[string]float64

// readEpochs passes the rows of a margin run, finished or not, to visit in their order.
func readEpochs(h *stored.Saved, visit func(epochRow)) error {
	if err := visitEpochs(h, visit); err != nil {
		return fmt.Errorf("%s in %s: %w", store.EpochsFile, h.Path, err)
	}
	return nil
}

func visitEpochs(h *stored.Saved, visit func(epochRow)) error {
	file, err := os.Open(filepath.Join(h.Path, store.EpochsFile))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	names := margin.Columns.Names()
	rows, err := store.NewTable(h.Summary.WholeRows(file), names)
	if err != nil {
		return err
	}
	previous, every := -1.0, float64(h.Settings.LogEvery)
	for rows.Next() {
		row := epochRow{}
		for _, name := range names {
			if rows.Text(name) != "" || slices.Contains([]string{"epoch", "log10_loss"}, name) {
				row[name] = rows.Number(name)
			}
		}
		// Rounded cells would pass for margins.
		if want := row["q_min"] / math.Pow(row["weight_norm"],
			float64(h.Summary.Margin.Order)); row["margin"] != want && !agree(row["margin"], want, 1e-5) {
			rows.Fail("margin is %q, but q_min and weight_norm give %g; it was edited, or saved with too few digits",
				rows.Text("margin"), want)
		}
		if row["epoch"] <= previous || row["epoch"] > (math.Floor(previous/every)+1)*every {
			rows.Fail("epoch %v follows epoch %v; save all rows, in their order", row["epoch"], previous)
		}
		previous = row["epoch"]
		if rows.Err == nil {
			visit(row)
		}
	}
	if last, ended := h.Summary.LastStep(); rows.Err == nil && (previous < 0 || ended && previous < float64(last)) {
		return fmt.Errorf("it ends before epoch %d", last)
	}
	return rows.Err
}
