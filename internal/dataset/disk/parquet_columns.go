package disk

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"
)

// Holding is the kind of a column's values.
type Holding int

// The kinds.
const (
	HoldsNumbers Holding = iota // or truth values
	HoldsText
	HoldsLists // of numbers
	HoldsPictures
	HoldsDates
	HoldsOther // such as lists of words
)

// ParquetColumn describes a column. The fields of a record are columns of their own, called as in "size.width".
type ParquetColumn struct {
	Name       string
	Holds      Holding
	ClassNames []string // of Hugging Face's ClassLabel, whose values are places in this list or −1
	IsIndex    bool     // pandas saved its index here

	leaf    int
	logical format.LogicalTypeValue
}

func columnsOf(file *parquet.File) (columns []ParquetColumn) {
	// A table that lacks these keys, or has something else under them, says nothing more of its columns.
	var hub struct {
		Info struct{ Features map[string]json.RawMessage }
	}
	var pandas struct {
		Indices []any `json:"index_columns"`
	}
	for key, into := range map[string]any{"huggingface": &hub, "pandas": &pandas} {
		text, _ := file.Lookup(key)
		_ = json.Unmarshal([]byte(text), into)
	}
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		column := ParquetColumn{Name: strings.Join(path, "."), leaf: leaf.ColumnIndex}
		if logical := leaf.Node.Type().LogicalType(); logical != nil {
			column.logical = logical.Value
		}
		column.Holds = column.holding(leaf.Node.Type().Kind())
		column.IsIndex = slices.Contains(pandas.Indices, any(path[0]))
		_, isPicture := file.Schema().Lookup(path[0], "bytes")
		switch {
		case isPicture && len(path) == 2 && path[1] == "bytes":
			column.Name, column.Holds = path[0], HoldsPictures
		case isPicture:
			continue
		case leaf.MaxRepetitionLevel > 0 && column.Holds == HoldsNumbers && len(path) <= 1+2*leaf.MaxRepetitionLevel:
			column.Name, column.Holds = path[0], HoldsLists
		case leaf.MaxRepetitionLevel > 0:
			column.Name, column.Holds = path[0], HoldsOther
		case len(path) == 1:
			column.ClassNames = classNames(hub.Info.Features[path[0]])
		}
		if last := len(columns) - 1; last >= 0 && columns[last].Name == column.Name && leaf.MaxRepetitionLevel > 0 {
			columns[last].Holds = HoldsOther // a list of records
		} else {
			columns = append(columns, column)
		}
	}
	return columns
}

func (c ParquetColumn) holding(kind parquet.Kind) Holding {
	switch c.logical.(type) {
	case *format.DateType, *format.TimeType, *format.TimestampType:
		return HoldsDates
	case *format.DecimalType, *format.Float16Type:
		return HoldsNumbers
	}
	switch {
	case kind == parquet.Int96:
		return HoldsDates
	case kind == parquet.FixedLenByteArray:
		return HoldsOther
	case kind != parquet.ByteArray:
		return HoldsNumbers
	case c.logical == nil && slices.Contains([]string{"image", "img"}, c.Name):
		return HoldsPictures
	}
	return HoldsText
}

// classNames are those of a ClassLabel. A name that comes twice, as ImageNet's "crane" does, gets its number added.
func classNames(feature json.RawMessage) []string {
	var label struct {
		Type  string `json:"_type"`
		Names []string
	}
	if json.Unmarshal(feature, &label) != nil || label.Type != "ClassLabel" || len(label.Names) == 0 {
		return nil
	}
	seen := map[string]bool{"": true}
	for class, name := range label.Names {
		if seen[name] {
			label.Names[class] = strings.TrimSpace(fmt.Sprintf("%s (%d)", name, class))
		}
		seen[name] = true
	}
	return label.Names
}

func (c ParquetColumn) spell(value parquet.Value) string {
	if value.IsNull() {
		return ""
	}
	switch logical := c.logical.(type) {
	case *format.IntType:
		if !logical.IsSigned && value.Kind() == parquet.Int32 {
			return strconv.FormatUint(uint64(value.Uint32()), 10)
		} else if !logical.IsSigned {
			return strconv.FormatUint(value.Uint64(), 10)
		}
	case *format.DecimalType:
		return fmt.Sprint(unscaled(value), "e", -logical.Scale)
	case *format.Float16Type:
		half := float16.Frombits(binary.LittleEndian.Uint16(value.ByteArray()))
		return strconv.FormatFloat(float64(half.Float32()), 'g', -1, 64)
	}
	return value.String()
}

// unscaled is a decimal's digits. As bytes, they are in two's complement with the high byte first.
func unscaled(value parquet.Value) string {
	if value.Kind() == parquet.Int32 || value.Kind() == parquet.Int64 {
		return value.String()
	}
	raw := value.ByteArray()
	digits := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return digits.String()
}

// number is NaN for a missing value.
func (c ParquetColumn) number(value parquet.Value) float64 {
	switch {
	case value.IsNull():
		return math.NaN()
	case value.Kind() == parquet.Float:
		return float64(value.Float())
	case value.Kind() == parquet.Double:
		return value.Double()
	case value.Kind() == parquet.Boolean:
		return float64(value.Byte())
	}
	number, _ := strconv.ParseFloat(c.spell(value), 64)
	return number
}
