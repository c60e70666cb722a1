package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// advice is some flags that are refused, the words in which the message advises, and each way to follow them.
type advice struct {
	wrong, says string
	right       []string
}

func follow(wrong, says string, right ...string) advice { return advice{wrong, says, right} }

// expectAdviceWorks puts the flags after a line. Flags that start with + are added to the wrong ones.
func expectAdviceWorks(t *testing.T, line string, all ...advice) {
	t.Helper()
	for _, a := range all {
		refused := trainInto(t, exitUsage, line+" "+a.wrong)
		expect.Contains(t, refused.stderr, strings.Split(a.says, "|")...)
		expect.Equal(t, a.wrong+": something was written", exists(refused.path), false)
		for _, right := range a.right {
			if added, isAdded := strings.CutPrefix(right, "+"); isAdded {
				right = a.wrong + " " + added
			}
			trainInto(t, exitFinished, line+" "+right)
		}
	}
}

const oneStep = "train --device cpu --threads 1 --model out --batch 5 --steps 1 --lr 0.1"

func TestAdviceOnDataWorks(t *testing.T) {
	rows, test := coinFlips(1, 60, 5), coinFlips(2, 10, 5)
	sound, one := dataFlags(t, rows, test), " --data "+writeTable(t, rows)
	sorted := " --data " + writeTable(t, slices.Sorted(slices.Values(rows)))
	inside := dataFlags(t, rows[:30], rows)
	files := folder{t: t, path: t.TempDir()}
	write := func(name, top string, width int, label func(i int) string) string {
		for i := range 40 {
			top += label(i)
			for j := range width {
				top += fmt.Sprint(",", (37*i+91*j*(i+1))%251)
			}
			top += "\n"
		}
		files.write(name, top)
		return " --test-count 5 --data " + filepath.Join(files.path, name)
	}
	tree := func(i int) string { return []string{"oak", "elm"}[i%2] }
	genes := "label"
	for i := range 64 {
		genes += fmt.Sprint(",gene", i)
	}
	expectAdviceWorks(t, oneStep+" --sigma 0.1",
		follow(dataFlags(t, slices.Repeat(rows, 2), test),
			"60 of the 120 training|--repeats drop|--repeats independent", "+--repeats drop", "+--repeats independent"),
		follow(dataFlags(t, rows, rows[5:20]),
			"15 of the 15 test|example 1 of rows.csv repeats example 6|--repeats drop", "+--repeats drop",
			"+--repeats independent"),
		follow(inside+" --repeats drop", "give the larger file alone, with --test-share 0.2",
			one+" --test-share 0.2 --repeats drop"),
		follow(sorted+" --test-count 10",
			`sorted by class|all have the label "1"|--test-share in place of --test-count`, sorted+" --test-share 0.2"),
		follow(one, "--test-data, --test-share or --test-count", sound, "+--test-share 0.2", "+--test-count 5"),
		follow(one+" --test-count 60", "lower it", "+--test-count 50"),
		follow(one+" --test-share 0.001", "leaves 0 for testing|nearer 0.5", "+--test-share 0.1"),
		follow(one+" --test-share 0.2 --test-count 5", "give only one", one+" --test-share 0.2"),
		follow("--test-share 0.2", "drop --test-count and --test-share", "--n 20"),
		follow(sound+" --normalize unit", "line 2, column|give --normalize none", "+--normalize none"),
		follow(sound+" --augment flip", "a row of 5 values|give --augment none", "+--augment none"),
		follow(sound+" --features upright", "a row of 5 values|give --features none", "+--features none"),
		follow(write("a.csv", genes+"\n", 64, tree)+" --augment crop:1", "a row of 64 values|`shape (28, 28)`",
			write("b.csv", "shape (8, 8)\n"+genes+"\n", 64, tree)+" --augment crop:1"),
		follow(write("c.csv", "shape (2, 2)\nlabel,a,b,c,d\noak,1,2,3,-4\n", 4, tree)+" --features upright",
			"outside 0 to 255|give --features none", "+--features none"),
		follow(write("d.csv", "tree,400,450,500\n", 3, tree), `line 1|--label-column "tree"|put a header above it`,
			"+--label-column tree", write("e.csv", "label,a,b,c\ntree,400,450,500\n", 3, tree)),
		follow(write("f.csv", "", 12, tree), "for vectors give --normalize none|`shape (3, 2, 2)`", "+--normalize none",
			write("g.csv", "shape (3, 2, 2) channels_first\n", 12, tree)),
		follow(write("h.csv", "", 65, tree), "give --normalize none", "+--normalize none"),
		follow(write("i.csv", "label,a,b\n", 2, func(i int) string { return []string{"1", "2", "oak"}[i%3] }),
			"list those to keep with --classes", "+--classes 1,2"),
		follow(write("j.csv", "label,a,b\n", 2, func(i int) string { return fmt.Sprint(i % 3) })+" --binary",
			"choose two with --classes", "+--classes 0,2"),
		follow(sound+" --label-column kind", "give first, last or one of those", "+--label-column first",
			"+--label-column label"),
	)
	drifting := " --data " + writeTable(t, slices.Concat(coinFlips(1, 100, 5), drawRows(2, 50, 5, func(int) float64 {
		return 3
	})))
	for flags, warns := range map[string]bool{" --test-count 50": true, " --test-share 0.3": false} {
		log := trainInto(t, exitFinished, oneStep+" --sigma 0.1"+drifting+flags).stderr
		expect.Equal(t, flags+" has a warning", strings.Contains(log, "give --test-share in place"), warns)
	}
}

func TestAdviceOnSettingsWorks(t *testing.T) {
	const s = "--sigma 0.1 "
	expectAdviceWorks(t, oneStep+" --n 30 --data "+tinyData(t),
		follow(s+"--twins 5", "--twins 5 is too few|give --twins 20 or more", "+--twins 20"),
		follow(s+"--twins 5 --n 10", "has examples for 10|give --twins 0", "+--twins 0"),
		follow(s+"--twins 5 --n 35", "has examples for 15|give --twins 0", "+--twins 0"),
		follow(s+"--twins 31", "lower it", "+--twins 20"), follow(s+"--twins 21", "lower it", "+--twins 20"),
		follow("--sigma 1e-39 --certify", "σ = 1e-39|a --sigma that makes it at least 1e-30", "+--sigma 1e-30"),
		follow("--sigma-ratio 1e-39", "a --sigma-ratio that makes it at least 1e-30", "+--sigma-ratio 1e-29"),
		follow("--sigma 0 --certify", "give some, or certify with --holdout", "+--sigma 0.1", "--sigma 0 --holdout 5"),
		follow(s+"--certify --noise laplace", "drop --noise laplace, or certify with --holdout", s+"--certify",
			s+"--noise laplace --holdout 5"),
		follow(s+"--certify --holdout 5", "give only one", s+"--certify", s+"--holdout 5"),
		follow(s+"--certify --delta 1e-320 --tries 1e9", "raise --delta", "+--delta 0.01"),
		follow(s+"--features upright --normalize standard", "drop that", s+"--features upright"),
		follow("--sigma 0 --nats-per-step 1", "give some noise", "+--sigma 0.1"),
		follow(s+"--nats-per-step 1 --examples", "drop it, or drop --twins, --examples", s+"--examples",
			s+"--nats-per-step 1"),
		follow(s+"--delta 0.1", "without --certify or --holdout; add that", "+--certify", "+--holdout 5"),
		follow(s+"--holdout 11", "lower --holdout or --n", "+--holdout 10", "+--n 29"),
		follow(s+"--n 41", "lower it", "+--n 40"), follow(s+"--batch 31", "use --batch full", "+--batch full"),
		follow(s+"--save-at 2", "run longer", "+--steps 2"), follow(s+"--average from:2", "run longer", "+--steps 2"),
		follow(s+"--beta 9", "give only one", "--beta 9"),
		follow(s+"--lr-decay 0.5 --lr-every 1 --lr-min 1", "lower it", "+--lr-min 0.1"),
		follow(s+"--sigma-decay 0.5 --sigma-every 1 --sigma-min 1", "lower it", "+--sigma-min 0.1"),
		follow("--sigma auto", "needs --clip|add it", "+--clip 1"),
		follow("--sigma auto --clip 1 --batch full", "use a smaller --batch", "+--batch 15"),
		follow("--sigma auto --clip 1 --batch 16", "lower --batch to 15", "+--batch 15"),
		follow("--sigma auto --clip 9 --noise laplace", "lower --lr or --clip", "+--clip 5", "+--lr 0.05"),
		follow(s+"--relaxed --noise laplace", "drop it or --noise laplace", s+"--relaxed", s+"--noise laplace"),
		follow(s+"--relaxed --batch full", "use a smaller --batch", "+--batch 5"),
		follow("--sigma 0 --noise laplace", "give some noise", "+--sigma 0.1"),
		follow("--beta 9 --init prior", "needs --beta and a --weight-decay", "+--weight-decay 1"),
		follow(s+"--augment flip --features upright", "drop one", s+"--augment flip", s+"--features upright"),
		follow(s+"--augment crop:4", "pad by less than their side", "+--augment crop:3"),
		follow(s+"--method adam --adam-epsilon 1e-40", "raise it", "+--adam-epsilon 1e-37"),
		follow(s+"--probe 31", "use --probe all", "+--probe all"), follow(s+"--probe test:11", "use --probe test",
			"+--probe test"),
		follow(s+"--steps 6 --speedup 4", "the nearest that the run can follow is --speedup 3", "+--speedup 3"),
		follow(s+"--steps 2 --speedup 2 --method adam", "drop it", s+"--steps 2 --method adam"),
		follow(s+"--model conv:2:5", "use a smaller size, padding", "+--model conv:2:4", "+--model conv:2:5:pad=1"),
	)
	expectAdviceWorks(t, "margin --device cpu --threads 1 --model out --epochs 1 --data "+tinyData(t),
		follow("--loss logistic", "choose two with --classes, add --binary, or use cross-entropy", "+--classes 1,2",
			"+--binary", "+--loss cross-entropy"),
		follow("--init zero", "give he, uniform", "+--init he", "+--init uniform"),
	)
}
