package figure

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
)

// panelHeight grows a little where the legend would otherwise take more than a fifth of the figure.
func (f Figure) panelHeight() vg.Length {
	return max(usualPanelHeight, 4*Figure{Columns: f.Columns, Legend: f.Legend}.footer(nil)/vg.Length(f.rows()))
}

// Finished is the figure as it is to be drawn, with the sentences that its caption needs for what was left out of it.
// A bare figure has no titles or notes. A legend that is too long for a fifth of the figure has letters for names.
func (f Figure) Finished(bare bool) (_ Figure, sentences []string) {
	f.Panels, f.Legend = slices.Clone(f.Panels), slices.Clone(f.Legend)
	var titles, names []string
	for i, panel := range f.Panels {
		letter := ""
		if len(f.Panels) > 1 {
			letter = fmt.Sprintf("(%c) ", 'a'+i)
		}
		if f.Panels[i].Title = letter + panel.Title; bare && panel.Title != "" {
			f.Panels[i].Title, titles = strings.TrimSpace(letter), append(titles, letter+panel.Title)
		}
	}
	if titles != nil {
		sentences = append(sentences, strings.Join(titles, "; ")+".")
	}
	if f.panelHeight() > 1.3*usualPanelHeight {
		for i, key := range f.Legend {
			f.Legend[i].Label = string(rune('A' + i))
			names = append(names, f.Legend[i].Label+": "+key.Label)
		}
		sentences = append(sentences, strings.Join(names, "; ")+".")
	}
	switch {
	case bare:
		sentences, f.Notes = append(sentences, f.Notes...), nil
	case names != nil:
		f.Notes = append([]string{"The caption names the curves."}, f.Notes...)
	}
	return f, sentences
}
