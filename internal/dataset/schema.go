package dataset

import "slices"

// Schema is all that it takes to read new examples as a run read its own. With only a shape and a scale, as a run has
// that is older than schemas, a table's columns go by their order.
type Schema struct {
	Shape Shape `json:"shape"` // of an example, after any encoding
	AsIs  bool  `json:"as_is"` // the values are those of the files, not pixels from 0 to 1
	// White is what the run's files had for a white pixel, 1 or 255. It settles files that have nothing above 1.
	White int `json:"white,omitempty"`

	// Label names a table's columns of labels, which are several if they are one-hot.
	Label   []string `json:"label,omitempty"`
	Columns []Column `json:"columns,omitempty"`  // a table's inputs, if it names them
	LeftOut []string `json:"left_out,omitempty"` // its other columns
}

// Column is one of a table's columns of inputs.
type Column struct {
	Name string `json:"name"`
}

// Schema describes how the source was read.
func (s *Source) Schema() Schema {
	schema := s.schema
	schema.Shape, schema.AsIs = s.Shape, s.AsIs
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
	return slices.ContainsFunc(sc.Columns, func(c Column) bool { return c != Column{Name: c.Name} })
}

// Encoded returns the source with only finite numbers, which may be the source itself. Whatever the encoding takes from
// the data comes from the examples that [Source.Prepare] holds out under the same options.
func (s *Source) Encoded(Options) (*Source, error) { return s, nil }

// Raw returns the source as it was before [Source.Encoded], which may be the source itself. Two of its examples are
// equal only if their rows are, so repeats are to be counted here: its [Source.Prepare] draws the same examples.
func (s *Source) Raw() *Source { return s }
