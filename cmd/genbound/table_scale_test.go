package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"genbound/internal/expect"
	"genbound/internal/stored"
)

// mixedNames are those of 50 columns. A name's first letter says what [mixedRows] puts there.
func mixedNames() []string {
	names := []string{"id", "label"}
	for i := range 48 {
		names = append(names, fmt.Sprintf("%c%02d", "xxxxxkgbcc"[i%10], i))
	}
	return names
}

// mixedRows gives measurements (x), counts (k), measurements with gaps (g), truth values (b) and categories (c).
func mixedRows(count int, use func(row []any)) {
	names, draws := mixedNames(), rand.New(rand.NewPCG(24, 2))
	words, row := []any{"red", "café", "a, b", "x;y", `say "hi"`, nil}, make([]any, len(names))
	for i := range count {
		for column, name := range names {
			switch number := float64(draws.IntN(200_000)-100_000) / 1000; {
			case name[0] == 'k':
				row[column] = int64(draws.IntN(5000))
			case name[0] == 'b':
				row[column] = number > 0
			case name[0] == 'c':
				row[column] = words[draws.IntN(len(words))]
			case name[0] == 'g' && draws.IntN(10) == 0:
				row[column] = nil
			default:
				row[column] = number
			}
		}
		isIll := row[2].(float64) > 30 || row[10] == "red"
		row[0], row[1] = int64(3*i), map[bool]string{true: "ill", false: "well"}[isIll]
		use(row)
	}
}

// csvDialect is how a program writes CSV.
type csvDialect struct {
	start, separator, decimal, gap, yes, no, end string
	numbersRows, quotesText                      bool
}

func (d csvDialect) spell(value any) string {
	switch value := value.(type) {
	case float64:
		return strings.Replace(strconv.FormatFloat(value, 'f', -1, 64), ".", d.decimal, 1)
	case bool:
		return map[bool]string{true: d.yes, false: d.no}[value]
	case string:
		if d.quotesText || strings.ContainsAny(value, d.separator+`"`) {
			return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		}
	case nil:
		return d.gap
	}
	return fmt.Sprint(value)
}

func (d csvDialect) save(to *bufio.Writer, rows int) error {
	index := ""
	write := func(row []any) {
		var cells []string
		if d.numbersRows {
			cells = append(cells, d.spell(index))
		}
		for _, value := range row {
			cells = append(cells, d.spell(value))
		}
		_, _ = to.WriteString(strings.Join(cells, d.separator) + d.end) // Flush reports any error
	}
	var header []any
	for _, name := range mixedNames() {
		header = append(header, name)
	}
	_, _ = to.WriteString(d.start)
	write(header)
	written := 0
	mixedRows(rows, func(row []any) {
		index, written = strconv.Itoa(written), written+1
		write(row)
	})
	return nil
}

// inOrder is a Parquet schema whose columns keep their order.
type inOrder struct {
	parquet.Group
	fields []parquet.Field
}

func (g inOrder) Fields() []parquet.Field { return g.fields }

func saveMixedParquet(to *bufio.Writer, rows int) (err error) {
	types := map[byte]parquet.Node{
		'i': parquet.Int(64), 'k': parquet.Int(64), 'l': parquet.String(), 'c': parquet.String(),
		'x': parquet.Leaf(parquet.DoubleType), 'g': parquet.Leaf(parquet.DoubleType),
		'b': parquet.Leaf(parquet.BooleanType),
	}
	var columns inOrder
	for _, name := range mixedNames() {
		columns.fields = append(columns.fields, parquet.Group{name: parquet.Optional(types[name[0]])}.Fields()...)
	}
	writer := parquet.NewWriter(to, parquet.NewSchema("table", columns), parquet.Compression(&parquet.Snappy),
		parquet.MaxRowsPerRowGroup(20_000))
	mixedRows(rows, func(row []any) {
		values := make(parquet.Row, len(row))
		for column, value := range row {
			values[column] = parquet.ValueOf(value).Level(0, map[bool]int{true: 1}[value != nil], column)
		}
		if err == nil {
			_, err = writer.WriteRows([]parquet.Row{values})
		}
	})
	if err != nil {
		return err
	}
	return writer.Close()
}

var mixedForms = []struct {
	name string
	save func(to *bufio.Writer, rows int) error
}{
	{"excel.csv", csvDialect{"\ufeff", ";", ",", "", "TRUE", "FALSE", "\r\n", false, false}.save},
	{"pandas.csv", csvDialect{"", ",", ".", "", "True", "False", "\n", true, false}.save},
	{"r.csv", csvDialect{"", ",", ".", "NA", "TRUE", "FALSE", "\n", true, true}.save},
	{"table.parquet", saveMixedParquet},
}

// certifyEachForm saves one table in each form, has certify called on it, and wants one fingerprint and certificate.
func certifyEachForm(tb testing.TB, rows int, certify func(form, flags string)) (certificate float64) {
	tb.Helper()
	results := map[string]bool{}
	for _, form := range mixedForms {
		path, out := filepath.Join(tb.TempDir(), form.name), tb.TempDir()
		file, err := os.Create(path)
		expect.Success(tb, err)
		buffer := bufio.NewWriter(file)
		expect.Success(tb, form.save(buffer, rows))
		expect.Success(tb, buffer.Flush())
		expect.Success(tb, file.Close())
		certify(form.name, "certify --device cpu --data "+path+" --out "+out)
		expect.Success(tb, os.Remove(path))
		run, err := stored.Read(out)
		expect.Success(tb, err)
		certificate = run.Summary.Certificate.Value
		results[fmt.Sprint(run.Summary.Data.Fingerprint, " ", certificate)] = true
	}
	if len(results) != 1 {
		tb.Errorf("%d rows have several fingerprints or certificates: %v", rows, results)
	}
	return certificate
}

func TestEveryFormOfAMixedTableHasOneCertificate(t *testing.T) {
	certificate := certifyEachForm(t, 2000, func(_, line string) { genbound(t, exitFinished, line+" --steps 300") })
	const guessing = 1 - 0.65*5/6 // the share of the rarer class
	expect.Equal(t, fmt.Sprint(certificate, " is better than guessing"), certificate < guessing, true)
}

// Each form is certified with 100,000 rows and with ten times that. A ratio of 10 is linear.
func BenchmarkMixedTable(b *testing.B) {
	for b.Loop() {
		fewer := map[string][2]float64{}
		for _, rows := range []int{100_000, 1_000_000} {
			certificate := certifyEachForm(b, rows, func(form, line string) {
				started := time.Now()
				peak := peakMegabytes(b, line)
				seconds := time.Since(started).Seconds()
				if small, isKnown := fewer[form]; isKnown {
					b.Logf("%s: %.1f and %.1f s (%.1f times); %.0f and %.0f MiB (%.1f times)", form,
						small[0], seconds, seconds/small[0], small[1], peak, peak/small[1])
				}
				fewer[form] = [2]float64{seconds, peak}
			})
			b.ReportMetric(certificate, fmt.Sprint("certificate-of-", rows))
		}
	}
}
