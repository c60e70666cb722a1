package dataset

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"
)

// ReadInputs reads new examples as the schema's own were read, all of them and in their order. Of a set with splits it
// reads "train" or "test"; "" is the test set, or the only one. The result is as [Split.Images].
func (sc Schema) ReadInputs(location, split string) (*tensor.Dense, error) {
	role, known := map[string]string{"": testRole, "test": testRole, "train": trainRole}[split]
	if !known {
		return nil, fmt.Errorf("--split must be train or test, not %.24q", split)
	}
	location, _, err := locate(location)
	if err != nil {
		return nil, err
	}
	r := Reading{AsIs: sc.AsIs, TestData: location}
	if len(sc.Label) == 1 {
		r.LabelColumn = sc.Label[0]
	}
	raw, err := r.readSplitAt(location, role)
	if err != nil {
		return nil, err
	}
	source, layouts, err := r.describe(raw, raw)
	switch {
	case err != nil:
		return nil, err
	case sc.Columns != nil && !slices.Equal(raw.columns, sc.ColumnNames()):
		return nil, fmt.Errorf("%s has the columns %s, and the run %s", location, quoted(raw.columns),
			quoted(sc.ColumnNames()))
	case source.Shape != sc.Shape:
		return nil, fmt.Errorf("the examples of %s are %v, and the run's are %v", location, source.Shape, sc.Shape)
	}
	return raw.arranged(layouts[0]).Images, nil
}
