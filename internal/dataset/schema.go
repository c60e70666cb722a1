package dataset

import "slices"

// Schema is all that it takes to read new examples as a run read its own. With only a shape and a scale, as a run has
// that is older than schemas, a table's columns go by their order.
type Schema struct {
	Shape Shape `json:"shape"` // of an example, after any encoding
	AsIs  bool  `json:"as_is"` // the values are those of the files, not pixels from 0 to 1
	// White is what the run's files had for a white pixel, 1 or 255. A table's values were divided by it.
	White int `json:"white,omitempty"`

	// These are as in [Reading].
	LabelColumn string `json:"label_column,omitempty"`
	Resize      int64  `json:"resize,omitempty"`
	Lenient     bool   `json:"lenient,omitempty"`

	// Label names a table's columns of labels, which are several if they are one-hot.
	Label   []string    `json:"label,omitempty"`
	Columns []Column    `json:"columns,omitempty"`  // a table's inputs, unless they have no names, or are pixels
	LeftOut []string    `json:"left_out,omitempty"` // its other columns
	Numbers NumberStyle `json:"numbers,omitzero"`
	// HasSharedIndicator adds a last input, which is 1 if a column without an indicator of its own has a gap.
	HasSharedIndicator bool `json:"shared_indicator,omitempty"`
}

// Column is one of a table's columns of inputs.
type Column struct {
	Name   string `json:"name"`
	Length int    `json:"length,omitempty"` // of its lists, if it has those

	// A column of text has an input for each of its categories, which are sorted, and then some that all others share.
	// A gap is the category "".
	Categories []string `json:"categories,omitempty"`
	Others     int      `json:"others,omitempty"`

	// Fill stands for a gap among numbers. The indicator is a second input, which is 1 for a gap.
	Fill         *float32 `json:"fill,omitempty"`
	HasIndicator bool     `json:"indicator,omitempty"`
}

// Schema describes how the source was read.
func (s *Source) Schema() Schema {
	schema := s.schema
	schema.Shape, schema.AsIs = s.FullShape(), s.AsIs
	return schema
}

// ColumnNames are those of a table's inputs, in the order in which an example has them. It is nil if they have none.
func (sc Schema) ColumnNames() (names []string) {
	for _, column := range sc.Columns {
		names = append(names, column.Name)
	}
	return names
}

// IsEncoded reports whether an example is more than its row's numbers, since a column has categories or gaps.
func (sc Schema) IsEncoded() bool {
	return slices.ContainsFunc(sc.Columns, func(c Column) bool { return c.Others > 0 || c.Fill != nil })
}

// schemaOf describes the reading of a training split.
func (r Reading) schemaOf(train *rawSplit, isVector bool, white int) Schema {
	sc := train.schema
	sc.White, sc.Resize, sc.Lenient = white, r.Resize, r.Lenient
	for _, column := range train.account.leftOut {
		sc.LeftOut = append(sc.LeftOut, column.name)
	}
	if !isVector && !areOwnNames(train.columns) {
		sc.Columns = nil
	}
	if sc.LabelColumn = r.LabelColumn; sc.LabelColumn == "" && sc.Label == nil && train.form == csvForm {
		sc.LabelColumn = "first"
	}
	return sc
}
