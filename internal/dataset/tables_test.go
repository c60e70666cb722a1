package dataset

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/charmap"

	"genbound/internal/expect"
)

// lines joins a header and rows, which have their numbers from 0.
func lines(header string, count int, row func(i int) string) string {
	text := header + "\n"
	for i := range count {
		text += row(i) + "\n"
	}
	return text
}

// alone reads a file that has no test set, with its values as they are.
func (r Reading) alone(t *testing.T, name string, content []byte) (*Source, error) {
	t.Helper()
	r.TestOptional, r.AsIs = true, true
	return folder{name: content}.loadAs(t, r, name)
}

func (r Reading) table(t *testing.T, text string) *Source {
	t.Helper()
	source, err := r.alone(t, "all.csv", []byte(text))
	expect.Success(t, err)
	return source
}

func parquetOf[T any](t *testing.T, rows []T, options ...parquet.WriterOption) []byte {
	t.Helper()
	var file bytes.Buffer
	expect.Success(t, parquet.Write(&file, rows, options...))
	return file.Bytes()
}

type patient struct {
	PatientID int64     `parquet:"patient_id"`
	Name      string    `parquet:"name"`
	Seen      time.Time `parquet:"seen"`
	Income    uint32    `parquet:"income"`
	Dose      *float64  `parquet:"dose,optional"`
	Smokes    bool      `parquet:"smokes"`
	City      *string   `parquet:"city,optional"`
	Label     string    `parquet:"label"`
}

func patients() (all []patient) {
	for i := range 12 {
		all = append(all, patient{
			int64(900 - 7*i), fmt.Sprintf("Zoë \"%d\",\nJr", i), time.Date(2024, 3, 1+i%2, 0, 0, 0, 0, time.UTC),
			uint32(500 + 651*i), []*float64{new(1.125), nil, new(-0.5)}[i%3], i%2 == 0,
			[]*string{new("Köln"), new("Rome; EU"), nil, new("Köln")}[i%4], []string{"ill", "well"}[i/6],
		})
	}
	return all
}

// style is how a program saves a table.
type style struct {
	separator, decimal, thousands, missing, truths, date, end string
	hasIndex, quotesAll                                       bool
}

func (s style) save(all []patient) (text string) {
	quote := func(cell string) string {
		if s.quotesAll || strings.ContainsAny(cell, s.separator+"\"\n") {
			return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		return cell
	}
	write := func(index string, cells ...string) {
		if s.hasIndex {
			cells = slices.Insert(cells, 0, quote(index))
		}
		text += strings.Join(cells, s.separator) + s.end
	}
	header := strings.Fields("patient_id name seen income dose smokes city label")
	for i, name := range header {
		header[i] = quote(name)
	}
	write("", header...)
	for i, p := range all {
		income, dose, city := fmt.Sprint(p.Income), s.missing, s.missing
		if len(income) > 3 && s.thousands != "" {
			income = quote(income[:1] + s.thousands + income[1:])
		}
		if p.Dose != nil {
			dose = strings.Replace(fmt.Sprint(*p.Dose), ".", s.decimal, 1)
		}
		if p.City != nil {
			city = quote(*p.City)
		}
		write(fmt.Sprint(i), fmt.Sprint(p.PatientID), quote(p.Name), p.Seen.Format(s.date), income, dose,
			strings.Fields(s.truths)[i%2], city, quote(p.Label))
	}
	return text
}

func TestATableIsTheSameHoweverItIsSaved(t *testing.T) {
	all := patients()
	german, err := charmap.Windows1252.NewEncoder().String(
		style{";", ",", ".", "", "TRUE FALSE", "02.01.2006", "\r\n", false, false}.save(all))
	expect.Success(t, err)
	pandas := style{",", ".", "", "", "True False", "2006-01-02", "\n", true, false}.save(all)
	inR := style{" ", ".", "", "NA", "TRUE FALSE", "2006-01-02", "\n", true, true}.save(all)
	excel := style{",", ".", ",", "#N/A", "TRUE FALSE", "1/2/2006", "\r\n", false, false}.save(all)
	var fingerprints []string
	for name, content := range map[string]string{
		"pandas.csv": pandas, "german.csv": german, "excel.csv": "\ufeff" + excel, "r.txt": inR[len(`"" `):],
		"titled.csv":    "Patients,,,,,,,\nExported,2024,3,15,9,30,0,0\n\n" + excel,
		"accents.csv":   strings.ReplaceAll(pandas, "ö", "o\u0308"),
		"table.parquet": string(parquetOf(t, all, parquet.MaxRowsPerRowGroup(5))),
	} {
		source, err := Reading{}.alone(t, name, []byte(content))
		expect.Success(t, err)
		expect.Equal(t, name, fmt.Sprint(source.Train.Images.Float32s()[:16], source.cells.words[3], source.Labels),
			"[500 1.125 1 1 1151 NaN 0 2 1802 -0.5 1 0 2453 1.125 0 1] [ Köln Rome; EU] [ill well]")
		expect.Contains(t, source.Account(), `labels from column "label"`, `categories in "city"`,
			`"patient_id" (an id)`, `"name" (an id or free text)`, `"seen" (dates or times)`,
			`missing values in "dose" (4)`, `classes in order "ill", "well"`)
		fingerprints = append(fingerprints, source.Fingerprint)
	}
	expect.Equal(t, "different fingerprints", len(distinct(fingerprints)), 1)
	renamed := Reading{}.table(t, strings.ReplaceAll(pandas, "Köln", "Kiel"))
	expect.Equal(t, "another category is the same data", renamed.Fingerprint == fingerprints[0], false)
}

func TestTheLabelIsSettledOrAskedFor(t *testing.T) {
	for _, c := range []struct{ header, flag, drop, want string }{
		{"a,Target,c,d", "", "", "Target [a c d]"}, {"x,y,label,d", "", "", "label [x y d]"},
		{"x1,x2,x3,y", "", "", "y [x1 x2 x3]"}, {"px0,px1,kind,px2", "", "", "kind [px0 px1 px2]"},
		{",a,b,c", "first", "", "a [b c]"}, {"a,b,c,d", "last", "d", "c [a b]"}, {"id,a,b,c", "ID", "", "id [a b c]"},
		{"label,class,c,d", "", "class", "label [c d]"}, {`label,"b, c",C,d`, "", "b, c", "label [C d]"},
		{`label,"b, c",C,d`, "", `"b, c",c`, "label [d]"},
		{"a,b,c,d", "", "", "give --label-column"}, {"x,y,z,gesture", "", "", "give --label-column"},
		{"category,b,c,d", "", "", "give --label-column"},
		{"450,550,650,outcome", "", "", "--label-column the labels' name"},
		{"450,550,650,outcome", "outcome", "", "outcome [450 550 650]"},
		{"label,class,c,d", "", "", `any of ["label" "class"]`}, {"label,b,c,d", "", "e", `--drop-column has "e"`},
		{"label,b,c,d", "b", "b", "both have"}, {"label,b,b,d", "", "", `two of its columns are called "b"`},
		{"label,b,c,d", "", "b,c,d", "no inputs"},
	} {
		text := lines(c.header, 8, func(i int) string { return fmt.Sprint(i%2, ",", i/2%2, ",", i/4, ",", i%3) })
		source, err := Reading{LabelColumn: c.flag, DropColumn: c.drop}.alone(t, "all.csv", []byte(text))
		if err != nil {
			expect.Error(t, err, c.want)
		} else {
			expect.Equal(t, c.header, fmt.Sprint(source.Schema().Label[0], " ", source.Schema().ColumnNames()), c.want)
		}
	}
}

func TestWhatAColumnHolds(t *testing.T) {
	cycle := func(cells ...string) func(int) string { return func(i int) string { return cells[i%len(cells)] } }
	counting := func(pattern string) func(int) string { return func(i int) string { return fmt.Sprintf(pattern, i) } }
	once := func(row int, odd string) func(int) string {
		return func(i int) string { return map[bool]string{true: odd, false: fmt.Sprint(i*i%7, ".5")}[i == row] }
	}
	for _, c := range []struct {
		name string
		cell func(int) string
		want string // the first values, a part of what is said, or a part of the error
	}{
		{"v", cycle("True", "FALSE", "true"), "[1 0 1]"}, {"v", cycle("1", "?", "none"), "[1 NaN NaN]"},
		{"v", cycle("12%", "0", "1.5 %"), "[0.12 0 0.015]"}, {"v", cycle(`"$1,200.50"`, "(3)", "−2"), "[1200.5 -3 -2]"},
		{"v", cycle("2", "3+", "1"), `categories in "v"`}, {"v", cycle("None", "NA", "low"), "[1 0 2]"},
		{"v", cycle(""), `"v" (empty)`}, {"v", counting("P%d"), `"v" (an id or free text)`},
		{"v", cycle("15 Mar 2024", "2024-03-15T09:30:00Z", ""), `"v" (dates or times)`},
		{"PassengerId", counting("%d"), `"PassengerId" (an id)`}, {"acid", counting("1%d7"), "[107 117 127]"},
		{"day", counting("%d"), `"day" counts the rows, and is an input; if it is an id, give --drop-column "day"`},
		{"RowNumber", counting("%d"), `"RowNumber" (an id)`}, {"number", counting("%d0"), "[0 10 20]"},
		{"shop_id", cycle("4", "9"), `"shop_id" is named like an id`}, {"v", cycle("Red", "red"), "look alike"},
		{"v", once(5, "<0.1"), `line 7, column "v" has "<0.1" among numbers`}, {"v", once(0, "cm"), "units"},
		{"v", once(3, "-inf"), `line 5, column "v" has "-inf", which is not finite`},
		{"v", once(3, "1e39"), "not finite"}, {"v", cycle("$5", "€6"), "one unit"}, {"v", cycle("5%", "6"), "one unit"},
		{"v", once(2, `"open`), "line 4 opens a quote"}, {"v", once(2, "a,b"), "line 4 has 4 cells"},
	} {
		text := lines("label,w,"+c.name, 20, func(i int) string { return fmt.Sprint(i%2, ",7,", c.cell(i)) })
		source, err := Reading{}.alone(t, "all.csv", []byte(text))
		if err != nil {
			expect.Error(t, err, c.want)
			if !strings.Contains(c.want, "line 4") {
				expect.Contains(t, err.Error(), `--drop-column "v"`)
				Reading{DropColumn: "v"}.table(t, text)
			}
			continue
		}
		v := source.Train.Images.Float32s()
		expect.Contains(t, fmt.Sprint([]float32{v[1], v[3], v[5]}, source.Account(), source.Notes), c.want)
	}
}

func TestARowsNumberDoesNotGiveItsLabelAway(t *testing.T) {
	sorted := lines("day,v,label", 40, func(i int) string { return fmt.Sprint(i, ",", i*i, ",", i/20) })
	expect.Contains(t, Reading{}.table(t, sorted).Account(), `"day" (an id)`)
	names := lines("v,label", 40, func(i int) string { return fmt.Sprint(i*i, ",P", i) })
	_, err := Reading{}.alone(t, "all.csv", []byte(names))
	expect.Error(t, err, "an id or free text", "--label-column")
}

func TestNumbersThatCanBeReadInTwoWays(t *testing.T) {
	for _, c := range []struct{ rows, flag, want string }{
		{"0,\"1,151\",5.1\n1,547,2", "", "[1151 5.1 547 2]"}, {"0;1.151;5,1\n1;547;2", "", "[1151 5.1 547 2]"},
		{"0;1,151;5\n1;0,5;2", "", "[1.151 5 0.5 2]"}, {"0,1.151,5\n1,547,2", "", "[1.151 5 547 2]"},
		{"0,\"1,151\",5\n1,\"1,234,567\",2", "", "[1151 5 1.234567e+06 2]"},
		{"0;1 151;5\n1;1'234.5;2", "", "[1151 5 1234.5 2]"},
		{"0,\"1,151\",5\n1,547,2", "", "thousands"}, {"0;1.151;5\n1;547;2", "", "thousands"},
		{"0;1,151;5\n1;2,250;2", "", "thousands"}, {"0\t1.151\t5\n1\t547\t2", "", "thousands"},
		{"0;1,151;0,5\n1;547;0.5", "", "thousands"},
		{"0;1.151;5\n1;547;2", "point", "[1.151 5 547 2]"}, {"0;1.151;5\n1;547;2", "comma", "[1151 5 547 2]"},
	} {
		header := strings.Join([]string{"label", "a", "b\n"}, c.rows[1:2])
		source, err := Reading{DecimalMark: c.flag}.alone(t, "all.csv", []byte(header+c.rows))
		plain, plainErr := Reading{DecimalMark: c.flag, LabelColumn: "first"}.alone(t, "all.csv", []byte(c.rows))
		if c.want == "thousands" {
			expect.Error(t, err, "line 2", "for decimals or for thousands", "--decimal-mark")
			expect.Error(t, plainErr, "line 1", "--decimal-mark")
			continue
		}
		expect.Success(t, err)
		expect.Equal(t, c.rows, fmt.Sprint(source.Train.Images.Float32s()), c.want)
		if plainErr == nil { // without a header it is the same, or refused
			expect.Equal(t, c.rows, plain.Fingerprint, source.Fingerprint)
		} else {
			expect.Error(t, plainErr, "line 1")
		}
	}
}

func TestLinesAboveAndAmongTheRows(t *testing.T) {
	rows := func(i int) string { return fmt.Sprint(i, ".5,", i%3, ",", []string{"red", "blue"}[i/2%2], ",", i%2) }
	words := func(i int) string { return []string{"a,x,p,e", "b,x,q,p", "a,z,q,e"}[i%3] }
	ids := func(i int) string { return fmt.Sprint("P", i, ",", i%3, ",", i%5, ",", []string{"y", "n"}[i%2]) }
	for _, c := range []struct {
		top  string
		row  func(int) string
		want string
	}{
		{"Survey\nExported,2024,3,15\nsize,n,colour,label", rows, "12"}, {"# size,n,colour,label", rows, "12"},
		{"Body,Body,Look,Result\nsize,n,colour,label", rows, "12"}, {"\"size\n(cm)\",n,colour,kind", rows, "12"},
		{"cap,stem,ring,kind", words, "12"},
		{"size,n,colour,label\ncm,count,-,-", rows, "line 2 has words where the rows have numbers"},
		{"Body,Body,Look,Result\nsize,n,colour,kind", rows, "may be units or a second header"},
		{"size,n,colour,label\n" + rows(0) + "\nsize,n,colour,label", rows, "line 3 repeats the header"},
		{"size,n,colour,label\n1.5,2,red", rows, "line 2 has 3 cells"},
		{rows(0), rows, "a header"}, {words(0), words, "a header"}, {ids(12), ids, "a header"},
	} {
		source, err := Reading{LabelColumn: "last"}.alone(t, "all.csv", []byte(lines(c.top, 12, c.row)))
		if err != nil {
			expect.Error(t, err, c.want)
		} else {
			expect.Equal(t, c.top, fmt.Sprint(len(source.Train.Labels)), c.want)
		}
	}
}

func TestAMissingLabelIsNoClass(t *testing.T) {
	for _, c := range []struct{ labels, classes, want string }{
		{"cat,NA,dog,,None,?", "", "[None cat dog] [1 2 0] [0 2 4]"},
		{"1.0,None,0.0,nan,-,1", "", "[0 1] [1 0 1] [0 2 5]"},
		{"EU,NA,EU,,NA,AS", "EU,NA", "[EU NA] [0 1 0 1] [0 1 2 4]"},
		{"+,-,+,-,,", "", "[+ -] [0 1 0 1] [0 1 2 3]"}, {"00,01,01,,,", "", "[00 01] [0 1 1] [0 1 2]"},
	} {
		labels := strings.Split(c.labels, ",")
		source := Reading{Classes: c.classes}.table(t, lines("a,label", 6, func(i int) string {
			return fmt.Sprint(i, ",", labels[i])
		}))
		expect.Equal(t, c.labels, fmt.Sprint(source.Labels, source.Train.Labels, source.Train.places), c.want)
		expect.Contains(t, strings.Join(source.Notes, ""), "whose label is missing")
	}
	plain := Reading{}.table(t, "cat,1,2\ndog,3,4\nNA,5,6\ncat,7,8\n")
	expect.Equal(t, "without a header", fmt.Sprint(plain.Labels, plain.Unlabelled), "[cat dog] 1")
	footer := Reading{}.table(t, "a,b,label\n1.5,2,0\n2.5,3,1\n3.5,3,1\nTotal,8,\n")
	expect.Equal(t, "a row of totals", footer.Train.Images.Float32s(), []float32{1.5, 2, 2.5, 3, 3.5, 3})
}

func TestTheSplitsOfATableAgree(t *testing.T) {
	const train = "id,n,v,label\n1,1,0.5,0\n2,3+,7,1\n3,3+,8,0\n4,2,9,1\n"
	source, err := Reading{OrAsIs: true}.readPair(t, train, "label,v,n\n1,4,2\n")
	expect.Success(t, err)
	expect.Equal(t, "a number among categories", source.Test.Images.Float32s(), []float32{1, 4})
	for test, message := range map[string]string{
		"n,label\n2,1\n": `train.csv has the input "v", and test.csv has not`, "id,n,v\n9,2,4\n": "--test-share 0.2",
		"n,v,w,label\n2,4,5,1\n": `--drop-column "w"`, "n,v,label\n2,4,\n": "has no labels",
	} {
		_, err := Reading{OrAsIs: true}.readPair(t, train, test)
		expect.Error(t, err, message)
	}
	_, err = Reading{}.readPair(t, train, "label,v,n\n1,4,2\n")
	expect.Error(t, err, "categories or missing values", "--normalize none")
	source, err = Reading{OrAsIs: true, TestOptional: true}.readPair(t, train, "id,n,v\n9,2,4\n")
	expect.Success(t, err)
	expect.Contains(t, strings.Join(source.Notes, ""), "test.csv has no labels, so there is no test set")
}

func TestTheTypesOfParquetsColumns(t *testing.T) {
	type size struct {
		Width float32 `parquet:"width"`
	}
	type row struct {
		Embedding []float32 `parquet:"embedding,list"`
		Price     int64     `parquet:"price,decimal(2:12)"`
		Count     uint32    `parquet:"count"`
		Size      size      `parquet:"size"`
		Tags      []string  `parquet:"tags,list"`
		Label     bool      `parquet:"label"`
	}
	rows := []row{
		{[]float32{1, 2}, -150, 1 << 31, size{1.151}, nil, true}, {[]float32{3, 4}, 5, 0, size{2}, nil, false},
	}
	source, err := Reading{}.alone(t, "all.parquet", parquetOf(t, rows))
	expect.Success(t, err)
	expect.Equal(t, "values", source.Train.Images.Float32s(), []float32{1, 2, -1.5, 1 << 31, 1.151, 3, 4, 0.05, 0, 2})
	expect.Equal(t, "columns", source.Schema().ColumnNames(), []string{"embedding", "price", "count", "size.width"})
	expect.Contains(t, source.Account(), `"tags" (neither numbers nor text)`, `"false", "true"`)
	for message, list := range map[string][]float32{
		"a list of 3 values": {1, 2, 3}, "missing or not finite": nil, "not finite": {1, float32(math.NaN())},
	} {
		rows[1].Embedding = list
		_, err := Reading{}.alone(t, "all.parquet", parquetOf(t, rows))
		expect.Error(t, err, "row 2", message, `--drop-column "embedding"`)
		_, err = Reading{DropColumn: "embedding"}.alone(t, "all.parquet", parquetOf(t, rows))
		expect.Success(t, err)
	}
}

func TestALenientReadingKeepsItsGuesses(t *testing.T) {
	const text = "smoker,price,customer_id,y,outcome\n1,\"1,151\",7,NA,0\n0,5.5,8,b,1\n1,2,9,b,1\n"
	source := Reading{Lenient: true}.table(t, text)
	expect.Equal(t, "labels", source.Labels, []string{"NA", "b"})
	expect.Equal(t, "shape", source.Shape, Shape{Channels: 1, Height: 2, Width: 2})
	expect.Equal(t, "values", source.Train.Images.Float32s()[:4], []float32{1, 1.151, 7, 0})
}
