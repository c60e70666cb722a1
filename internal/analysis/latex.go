package analysis

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"genbound/internal/store"
)

// The tables need the package booktabs and nothing else, and compile with pdflatex.

var latexOf = map[rune]string{
	'\\': `\textbackslash{}`, '~': `\textasciitilde{}`, '^': `\textasciicircum{}`, '<': `\textless{}`,
	'>': `\textgreater{}`,
	'|': `\textbar{}`, '"': `\texttt{\char34}`, '`': `\textasciigrave{}`, '-': `-{}`, '[': `{[}`, '*': `{*}`,
	'&': `\&`, '%': `\%`, '$': `\$`, '#': `\#`, '_': `\_`, '{': `\{`, '}': `\}`, '†': `$^\dagger$`, '‡': `$^\ddagger$`,
	'α': `$\alpha$`, 'β': `$\beta$`, 'γ': `$\gamma$`, 'δ': `$\delta$`, 'η': `$\eta$`, 'λ': `$\lambda$`, 'σ': `$\sigma$`,
	'±': `$\pm$`, '×': `$\times$`, '−': `$-$`,
}

// latexText keeps text as text. A character that pdflatex may lack is given by its code.
func latexText(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		switch {
		case latexOf[r] != "":
			escaped.WriteString(latexOf[r])
		case unicode.IsSpace(r):
			escaped.WriteByte(' ')
		case r > ' ' && r <= '~' || r >= 'À' && r <= 'ÿ' && !strings.ContainsRune("ÐðÞþ", r):
			escaped.WriteRune(r)
		default:
			fmt.Fprintf(&escaped, "{[}%U]", r)
		}
	}
	return escaped.String()
}

var (
	numberCell = regexp.MustCompile(`^((?:(?:-?[\d.]+(?:e[-+]\d+)?|inf)(?: ± )?)+)( [†‡])?$`)
	exponent   = regexp.MustCompile(`e(?:\+|(-))0*(\d+)`)
)

func latexCell(cell string) string {
	for _, mark := range marks {
		cell = strings.Replace(cell, " ("+mark.Standing()+")", " "+mark.sign, 1)
	}
	parts := numberCell.FindStringSubmatch(cell)
	if parts == nil {
		return latexText(cell)
	}
	number := exponent.ReplaceAllString(parts[1], `\times10^{$1$2}`)
	return "$" + strings.NewReplacer("±", `\pm`, "inf", `\infty`).Replace(number) + "$" +
		latexText(strings.TrimSpace(parts[2]))
}

// latex is a tabular whose first column is text, with notes in the comments above it.
func (t Table) latex(notes ...string) string {
	var rows []string
	for _, row := range t.Rows {
		cells := []string{latexText(row[0])}
		for _, cell := range row[1:] {
			cells = append(cells, latexCell(cell))
		}
		rows = append(rows, strings.Join(cells, " & ")+" \\\\\n")
	}
	body, comments, footnotes := strings.Join(rows[1:], ""), "", ""
	for _, note := range notes {
		comments += "% " + strings.Join(strings.Fields(note), " ") + "\n"
	}
	for _, mark := range marks {
		if strings.Contains(body, latexText(mark.sign)) {
			footnotes += fmt.Sprintf("\\multicolumn{%d}{l}{\\footnotesize %s Assumptions %s.} \\\\\n", len(t.Rows[0]),
				latexText(mark.sign), mark.Standing())
		}
	}
	return fmt.Sprintf("%s\\begin{tabular}{l%s}\n\\toprule\n%s\\midrule\n%s\\bottomrule\n%s\\end{tabular}\n",
		comments, strings.Repeat("r", len(t.Rows[0])-1), rows[0], body, footnotes)
}

func (r *Report) latex() string {
	var tables []string
	for _, table := range r.Tables {
		tables = append(tables, table.latex(r.Remarks...))
	}
	return strings.Join(tables, "\n")
}

func printLaTeX(out io.Writer, tables []*BoundTable) error {
	var texts []string
	for _, t := range tables {
		table := Table{Rows: [][]string{{"bound", "value", "assumptions"}}}
		if t.Gap != nil {
			table.Rows = append(table.Rows, []string{fmt.Sprint("measured gap at step ", *t.Step),
				withError(*t.Gap, t.GapError), ""})
		}
		for _, e := range t.Entries {
			if e.LogValue != nil {
				table.Rows = append(table.Rows, []string{e.Name, "exp(" + store.Number(*e.LogValue).Short() + ")",
					e.Assumptions})
			} else if e.Value != nil {
				table.Rows = append(table.Rows, []string{e.Name, boundValue(e), e.Assumptions})
			}
		}
		for _, c := range t.Certificates {
			table.Rows = append(table.Rows, []string{fmt.Sprintf("%s, δ = %g", c.Name, c.Delta), c.Short(),
				c.Condition.Standing()})
		}
		texts = append(texts, table.latex(append(t.Runs[:len(t.Runs):len(t.Runs)], t.Notes...)...))
	}
	_, err := io.WriteString(out, strings.Join(texts, "\n"))
	return err
}
