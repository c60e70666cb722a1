package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"genbound/internal/expect"
)

// boundRows runs `bound` as CSV, and returns the last table's rows by the bound's name.
func boundRows(t *testing.T, flags string, runs ...string) map[string]row {
	t.Helper()
	text, _ := genbound(t, exitFinished, "bound --format csv "+flags, runs...)
	rows := map[string]row{}
	for _, r := range parseTable(t, text) {
		rows[r["bound"]] = r
	}
	return rows
}

func expectStandings(t *testing.T, rows map[string]row, want map[string]string) {
	t.Helper()
	for name, parts := range want {
		r := rows[name]
		expect.Contains(t, fmt.Sprintf("[%s] from %s: %s", r["assumptions"], r["lipschitz_source"], r["reasons"]),
			strings.Split(parts, "|")...)
		expect.Equal(t, name+" has a value", r["value"] != "", r["assumptions"] != "left out")
	}
}

func TestSeedsAreAveragedInsideTheRoot(t *testing.T) {
	const flags = small + " --sigma 0.5 --lr 0.001 --seed "
	first := trainInto(t, exitFinished, flags+"1")
	second := trainInto(t, exitFinished, flags+"2 --threads 1 --init-seed 9")
	a, b := first.last(), second.last()
	rows := boundRows(t, "", first.path, second.path)
	for name, column := range map[string]string{"Theorem 11": "bound", "variance bound": "bound_variance",
		"mixture bound": "bound_mixture"} {
		expect.Near(t, name, rows[name].number("value"), math.Hypot(a.number(column), b.number(column))/math.Sqrt2,
			1e-12)
	}
	largest := 0.0
	for _, r := range slices.Concat(first.rows()[1:], second.rows()[1:]) {
		largest = max(largest, r.number("grad_norm_max"))
	}
	mou := rows["Mou et al. 2018"]
	expect.Near(t, "Mou et al.", mou.number("value"), 4*largest/200*math.Sqrt(a.number("a_sum")), 1e-12)
	expect.Near(t, "Pensia et al.", rows["Pensia et al. 2018"].number("value"),
		largest*math.Sqrt(a.number("a_sum")/400), 1e-12)
	expect.Near(t, "gap", mou.number("gap"), (a.number("gen_error")+b.number("gen_error"))/2, 1e-12)
	expect.Near(t, "its error", mou.number("gap_standard_error"),
		math.Abs(a.number("gen_error")-b.number("gen_error"))/2, 1e-12)

	shorter := trainInto(t, exitFinished, flags+"3 --steps 7")
	mixed := boundRows(t, "", first.path, shorter.path)["Theorem 11"]
	expect.Equal(t, "the common step and the seeds", mixed["step"]+" "+mixed["seeds"], "5 2")
	expect.Contains(t, mixed["notes"], "last evaluated at step 7")

	other := trainInto(t, exitFinished, flags+"1 --corrupt 0.5")
	text, _ := genbound(t, exitFinished, "bound", first.path, other.path, second.path, "--format", "json")
	var tables []struct{ Runs []string }
	expect.Success(t, json.Unmarshal([]byte(text), &tables))
	expect.Equal(t, "groups", tables, []struct{ Runs []string }{{[]string{first.path, second.path}},
		{[]string{other.path}}})

	_, stderr := genbound(t, exitUsage, "bound", first.path, filepath.Dir(first.path))
	expect.Contains(t, stderr, "would count twice")
}

func TestASeedThatBrokeTheConditionIsKept(t *testing.T) {
	const flags = small + " --steps 1 --batch 1 --lr 0.001 --seed "
	norm := func(seed string) float64 {
		return trainInto(t, exitFinished, flags+seed+" --sigma 1").last().number("grad_norm_max")
	}
	sigma := fmt.Sprint(" --sigma ", 0.01*(norm("1")+norm("2"))) // r = 0.1 halfway between them
	first, second := trainInto(t, exitFinished, flags+"1"+sigma), trainInto(t, exitFinished, flags+"2"+sigma)
	expect.Contains(t, first.last()["condition"]+second.last()["condition"], "violated", "unchecked")
	rows := boundRows(t, "", first.path, second.path)
	expectStandings(t, rows, map[string]string{"Theorem 11": "[not met]|with seed|at step 1"})
	expect.Equal(t, "seeds", rows["Theorem 11"]["seeds"], "2")
}

func TestStandings(t *testing.T) {
	const cld = "--beta 3 --weight-decay 1 --init prior --objective bounded --batch full --lr 0.001 "
	for _, c := range []struct {
		train, bound string
		want         map[string]string
	}{
		{"--sigma auto --clip 1 --batch 1", "", map[string]string{
			"Theorem 11": "[met] from clipping", "Mou et al. 2018": "[met] from clipping",
			"Pensia et al. 2018": "[met]",
			"variance bound":     "[met] from :", "Theorem 15": "[left out]|--beta",
			"Hardt et al. 2016": "[left out]|convex",
		}},
		{"--sigma auto --clip 1 --relaxed", "--lipschitz 5", map[string]string{
			"Theorem 11, relaxed": "[met]", "Mou et al. 2018": "[not met] from clipping|b = 1|above ln 2",
		}},
		{"--sigma 0.1 --batch full", "", map[string]string{"Theorem 9": "[met] from :",
			"Pensia et al. 2018": "[not checkable] from largest norm seen"}},
		{"--sigma 0.1", "--lipschitz 1000", map[string]string{"Theorem 11": "[not met]",
			"Pensia et al. 2018": "[not checkable] from given"}},
		{"--sigma 0.1", "--lipschitz 1",
			map[string]string{"Pensia et al. 2018": "[not met] from given|above the given L"}},
		{"--sigma auto --clip 1 --method nesterov", "",
			map[string]string{"Theorem 26": "[met]", "Mou et al. 2018": "[left out]"}},
		{entropy + " --clip 1", "", map[string]string{"Theorem 27": "[not met]|2γL/σ = 10",
			"mixture bound": "[met] from clipping"}},
		{cooling + " --noise laplace", "", map[string]string{"Lemma 23": "[left out]|constant σ",
			"variance bound": "[met]"}},
		{"--sigma 0", "", map[string]string{"Theorem 11": "[left out]|σ = 0", "variance bound": "[left out]"}},
		{cld, "", map[string]string{"Theorem 15": "[not met]|relu1|continuous part alone"}},
		{cld + "--model fc:4:act=tanh", "", map[string]string{"Theorem 15": "[not checkable]"}},
		{cld + "--model conv:2:3:act=tanh,pool:2", "", map[string]string{"Theorem 15": "[not met]|because of pool1"}},
		{cld + "--model out", "--c1 2 --smoothness 3 --lipschitz 1000",
			map[string]string{"Theorem 15": "[not checkable] from given", "Theorem 39": "[not checkable]"}},
		{cld + "--model out --beta 30 --init he", "--smoothness 30",
			map[string]string{"Theorem 39": "[not met]|n > 8βC|--init prior|γ < 0.0001389"}},
	} {
		expectStandings(t, boundRows(t, c.bound, trainInto(t, exitFinished, small+" "+c.train).path), c.want)
	}

	run := trainInto(t, exitFinished, small+" "+cld+"--model out")
	expect.Near(t, "Theorem 39 at T = Σγ", boundRows(t, "", run.path)["Theorem 39"].number("value"),
		24.0/200+4*math.Exp(-0.012/math.Exp(12))*math.Sqrt(3), 1e-12)
	fromFile := trainInto(t, exitFinished, small+" --sigma 1 --model out --init",
		filepath.Join(run.path, "weights.safetensors"))
	expectStandings(t, boundRows(t, "", fromFile.path),
		map[string]string{"variance bound": "[not checkable]|from a file"})
	measured := trainInto(t, exitFinished, small+" --sigma 1 --n 40 --normalize standard --data", tinyData(t))
	expectStandings(t, boundRows(t, "", measured.path), map[string]string{"variance bound": "[not met]|normalisation"})
}

func TestCalculator(t *testing.T) {
	rows := boundRows(t, "--n 10 --batch 2 --steps 16 --lr 0.04 --sigma 1 --lipschitz 1 --weights 1000000")
	for name, want := range map[string]float64{
		"Theorem 11": 0.12992, "mixture bound": 0.01508444, "Mou et al. 2018": 0.064, "Pensia et al. 2018": 0.03577709,
		"Hardt et al. 2016": 0.128,
	} {
		expect.Near(t, name, rows[name].number("value"), want, 1e-6)
	}
	expect.Equal(t, "C_0", rows["Lemma 23's C_0"]["value"], "inf")
	expect.Near(t, "ln C_0", rows["Lemma 23's C_0"].number("log_value"), 2016.6111, 1e-7)
	expectStandings(t, rows, map[string]string{"Theorem 11": "[met] from given", "Mou et al. 2018": "[not met]",
		"Theorem 39": "[left out]|--beta, --weight-decay"})

	const dynamics = "--n 100 --beta 4 --weight-decay 1 --loss-bound 0.5 --lipschitz 3 "
	continuous := boundRows(t, dynamics+"--time 0.5")
	discrete := boundRows(t, dynamics+"--steps 50 --lr 0.01 --c1 4 --smoothness 1")
	expect.Near(t, "Theorem 15", continuous["Theorem 15"].number("value"),
		2*math.Exp(8)*1.5/100*math.Sqrt(4*-math.Expm1(-0.5/math.Exp(16))), 1e-12)
	for _, name := range []string{"Theorem 15", "Theorem 39"} {
		expect.Near(t, name+" with steps", discrete[name].number("value"), continuous[name].number("value")+0.2, 1e-12)
		expectStandings(t, discrete, map[string]string{name: "[met]"})
	}
	expectStandings(t, boundRows(t, dynamics+"--steps 50 --lr 0.01 --batch 99"),
		map[string]string{"Theorem 15": "[not met]|full batches"})

	for flags, message := range map[string]string{
		"":                              "For example",
		dynamics + "--time 1 --c1 2":    "--c1 enters no formula",
		dynamics + "--time 1 --relaxed": "--relaxed is a form",
		dynamics + "--time 1 --steps 3": "give only one",
		"--n 5 --batch 6":               "larger than --n",
		"--n 2.5":                       "--n must be a whole number",
		"--beta NaN":                    "--beta must be a number",
		"--format xml":                  "--format must be",
		".":                             "holds no run",
	} {
		_, stderr := genbound(t, exitUsage, "bound "+flags)
		expect.Contains(t, stderr, message)
	}
	_, stderr := genbound(t, exitUsage, "bound --beta 2", trainInto(t, exitFinished, small+" --sigma 1").path)
	expect.Contains(t, stderr, "--beta enters no bound of these runs")
}

func (f folder) write(name, content string) {
	f.t.Helper()
	expect.Success(f.t, os.WriteFile(filepath.Join(f.path, name), []byte(content), 0o644))
}

func rounded(log string, digits int) string {
	return regexp.MustCompile(`\d+\.[\de+-]+`).ReplaceAllStringFunc(log, func(text string) string {
		value, _ := strconv.ParseFloat(text, 64)
		return strconv.FormatFloat(value, 'E', digits-1, 64)
	})
}

func TestALogThatASpreadsheetSavedAgain(t *testing.T) {
	run := trainInto(t, exitFinished, small+" --sigma 0.1 --clip 2 --log-every 2")
	log, term := run.file("steps.csv"), run.last()["term_sum"]
	want, _ := genbound(t, exitFinished, "bound", run.path)
	expect.Contains(t, want, "measured gap at step 12", "Theorem 11 ", "2, clipping", "Hardt et al. 2016, left out")

	lines := strings.Split(strings.TrimSpace(log), "\n")
	reversed := slices.Clone(lines)
	slices.Reverse(reversed[1:])
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(log, ",",
		"\t"))
	expect.Success(t, err)
	for name, saved := range map[string]string{
		"Excel in Germany": "\ufeff" + strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n").Replace(log),
		"Excel for Mac":    strings.ReplaceAll(log, "\n", "\r"),
		"Unicode text":     wide,
		"quoted":           `"` + strings.NewReplacer(",", `","`, "\n", "\"\n\"").Replace(strings.TrimSpace(log)) + `"`,
		"title and blanks": "My run,,\n\n" + strings.ReplaceAll(log, "\n", "\n,,,\n"),
		"an index column":  "," + strings.ReplaceAll(strings.TrimSpace(log), "\n", "\n7,"),
		"sorted backwards": strings.Join(reversed, "\n"),
		"three digits":     rounded(log, 3),
	} {
		run.write("steps.csv", saved)
		got, _ := genbound(t, exitFinished, "bound", run.path)
		expect.Equal(t, name, got, want)
	}

	for message, saved := range map[string]string{
		"no header":                        "PK\x03\x04",
		"the column term_sum is missing":   strings.Replace(log, "term_sum", "term", 1),
		"the column a_sum is there twice":  strings.Replace(log, "lr", "a_sum", 1),
		"line 9: term_sum is \"#NAME?\"":   strings.Replace(log, term, "#NAME?", 1),
		"but summary.json has":             strings.Replace(log, term, "1", 1),
		"the row of step 4 is missing":     strings.Join(slices.Delete(slices.Clone(lines), 3, 4), "\n"),
		"step 12 has a row too many":       log + lines[len(lines)-1],
		"but the run ended at step 12":     strings.Join(lines[:6], "\n"),
		"not holds, unchecked or violated": strings.ReplaceAll(log, "violated", "verletzt"),
	} {
		run.write("steps.csv", saved)
		_, stderr := genbound(t, exitUsage, "bound", run.path)
		expect.Contains(t, stderr, "steps.csv in", message)
	}
}

func TestAKilledRunIsReadToItsLastWholeEvaluation(t *testing.T) {
	run := trainInto(t, exitFinished, small+" --sigma 0.1")
	log, want, summary := run.file("steps.csv"), run.rows()[10], run.summary()
	summary["status"], summary["last"] = "running", nil
	content, err := json.Marshal(summary)
	expect.Success(t, err)
	run.write("summary.json", string(content))

	run.write("steps.csv", log[:len(log)-4])
	got := boundRows(t, "", run.path)["Theorem 11"]
	expect.Equal(t, "step and value", got["step"]+" "+got["value"], "10 "+want["bound"])

	run.write("steps.csv", rounded(log, 3)) // and no summary has the digits
	_, stderr := genbound(t, exitUsage, "bound", run.path)
	expect.Contains(t, stderr, "too few digits")
}

func TestAFoldersNameStaysText(t *testing.T) {
	t.Chdir(t.TempDir())
	genbound(t, exitFinished, small+" --sigma 1 --out", `=1+1,"x"`)
	expect.Equal(t, "runs", boundRows(t, "", `=1+1,"x"`)["Theorem 11"]["runs"], `'=1+1,"x"`)
}
