package dataset

import (
	"fmt"

	"genbound/internal/table"
)

// Whether the mark in 1,234 or 1.234 is for decimals or for thousands.

// What [Reading.DecimalMark] may be.
const (
	DecimalPoint = "point"
	DecimalComma = "comma"
)

var decimalMarks = map[string]table.Marks{DecimalPoint: table.Point, DecimalComma: table.Comma}

// NumberStyle is the decimal mark of a run's table, which serves for new tables that have the same separator.
type NumberStyle struct {
	Separator   string `json:"separator"`
	DecimalMark string `json:"decimal_mark"`
	IsStated    bool   `json:"stated"` // by the flag, so that it comes before what the numbers show
}

func (r Reading) numberStyle(shown table.Marks, separator byte) NumberStyle {
	for name, mark := range decimalMarks {
		if name == r.DecimalMark || r.DecimalMark == "" && mark == shown {
			return NumberStyle{string(separator), name, r.DecimalMark != ""}
		}
	}
	return NumberStyle{}
}

// givenMarks are the mark that the user has stated for a table with this separator, and that of the run's own table.
func (r Reading) givenMarks(separator byte) (stated, ofRun table.Marks) {
	if r.inputsOf == nil || r.inputsOf.Numbers.Separator != string(separator) {
		return decimalMarks[r.DecimalMark], 0
	}
	if ofRun = decimalMarks[r.inputsOf.Numbers.DecimalMark]; r.inputsOf.Numbers.IsStated {
		return ofRun, ofRun
	}
	return 0, ofRun
}

// markEvidence is what the numbers of a column or a file show of their decimal mark.
type markEvidence struct {
	shown, doubtful table.Marks
	hasWhole        bool   // some number has no mark
	row             int    // of the first doubtful number
	cell            string // and its spelling
}

func (e *markEvidence) add(n table.Numeral, row int, cell string) {
	if e.doubtful == 0 && n.Doubtful != 0 {
		e.row, e.cell = row, cell
	}
	e.shown, e.doubtful, e.hasWhole = e.shown|n.Shows, e.doubtful|n.Doubtful, e.hasWhole || n.Shows|n.Doubtful == 0
}

// decimalMark settles doubtful numbers by the flag, by the others among them, or by those of the whole file. Where
// nothing shows a mark, a point is for decimals, unless the file is one that a spreadsheet with decimal commas would
// save. It is 0 if they can be read in two ways.
func (r Reading) decimalMark(own markEvidence, inFile table.Marks, separator byte) table.Marks {
	stated, ofRun := r.givenMarks(separator)
	for _, marks := range []table.Marks{stated, own.shown, inFile, ofRun} {
		if marks == table.Point|table.Comma {
			return 0
		} else if marks != 0 {
			return marks
		}
	}
	if own.doubtful == table.Point && separator != ';' && (separator != '\t' || !own.hasWhole) {
		return table.Point
	}
	return 0
}

func (r Reading) doubtfulMarkError(cell string) error {
	if r.inputsOf != nil {
		return fmt.Errorf("%.24q, whose mark may be for decimals or for thousands; write the number without a mark "+
			"for thousands, or with a fourth decimal", cell)
	}
	return fmt.Errorf("%.24q, whose mark may be for decimals or for thousands; give --decimal-mark point or "+
		"--decimal-mark comma, or write the number without a mark for thousands", cell)
}
