package dataset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// rowsFor has a row for each number, which is in its values. Its label is the number's parity.
func rowsFor(numbers ...int) string {
	text := "label,a,b,c\n"
	for _, i := range numbers {
		text += fmt.Sprintf("%d,%d,%d,7\n", i%2, i%256, i/256)
	}
	return text
}

func numbersOf(split Split) (numbers []int) {
	for row := range slices.Chunk(split.Images.Uint8s(), 3) {
		numbers = append(numbers, int(row[0])+256*int(row[1]))
	}
	return numbers
}

func upTo(from, to int) (numbers []int) {
	for i := from; i < to; i++ {
		numbers = append(numbers, i)
	}
	return numbers
}

func (r Reading) readPair(t *testing.T, train, test string) (*Source, error) {
	t.Helper()
	return folder{"train.csv": []byte(train), "test.csv": []byte(test)}.loadAs(t, r, "")
}

func TestOverOnePercentOfRepeatsIsRefusedWithAPair(t *testing.T) {
	for _, c := range []struct {
		train, test []int
		refused     bool
		says        string
	}{
		{upTo(0, 200), upTo(200, 300), false, ""},
		{append(upTo(0, 198), 4, 9), upTo(200, 300), false,
			"2 of the 200 training examples repeat an earlier one, as example 199 of train.csv repeats example 5"},
		{append(upTo(0, 197), 4, 9, 4), upTo(200, 300), true, "3 of the 200 training"},
		{upTo(0, 200), upTo(199, 299), false,
			"1 of the 100 test examples are also training examples, as example 1 of test.csv repeats example 200 " +
				"of train.csv"},
		{upTo(0, 200), upTo(198, 298), true, "2 of the 100 test"},
		{upTo(0, 200), slices.Repeat([]int{300}, 9), false, ""},
	} {
		source, err := Reading{}.readPair(t, rowsFor(c.train...), rowsFor(c.test...))
		expect.Success(t, err)
		expect.Contains(t, strings.Join(source.Notes, ""), c.says)
		expect.Equal(t, "it has a note", strings.Contains(strings.Join(source.Notes, ""), "--repeats"),
			c.says != "")
		if err := source.CheckRepeats(); c.refused {
			expect.Error(t, err, c.says, "--repeats drop", "--repeats independent")
		} else {
			expect.Success(t, err)
		}
	}
	source, err := Reading{}.readPair(t, rowsFor(0, 1)+"1,0,0,7\n", rowsFor(2))
	expect.Success(t, err)
	expect.Equal(t, "equal inputs with another label", source.Repeats.Training, 0)
}

func TestCopiesAreDroppedBeforeAnySplit(t *testing.T) {
	source, err := Reading{Repeats: DropRepeats}.readPair(t, rowsFor(0, 1, 0, 2, 3, 1, 4), rowsFor(3, 5, 5))
	expect.Success(t, err)
	expect.Equal(t, "two files", fmt.Sprint(numbersOf(source.Train), numbersOf(source.Test), source.Repeats.Dropped),
		"[0 1 2 4] [3 5] 4")
	prepared, err := source.Prepare(Options{N: 4})
	expect.Success(t, err)
	expect.Equal(t, "their places in the file", prepared.Places, []int{0, 1, 3, 6})

	for _, r := range []Reading{{TestCount: 10}, {TestShare: 0.25}} {
		clean, err := r.readRowsOf(rowsFor(upTo(0, 40)...))
		expect.Success(t, err)
		r.Repeats = DropRepeats
		doubled, err := r.readRowsOf(rowsFor(slices.Repeat(upTo(0, 40), 2)...))
		expect.Success(t, err)
		expect.Equal(t, "a file saved twice", doubled.Fingerprint, clean.Fingerprint)
	}
	_, err = Reading{Repeats: DropRepeats}.readPair(t, rowsFor(0, 1), rowsFor(0, 1, 2))
	expect.Error(t, err, "nothing to train on", "--test-share")
}

func TestAShareIsDrawnUniformlyByTheSeed(t *testing.T) {
	const seeds = 400
	source, err := Reading{TestShare: 0.25}.readRowsOf(rowsFor(upTo(0, 40)...))
	expect.Success(t, err)
	times := make([]float64, 40)
	for seed := range uint64(seeds) {
		drawn, err := source.Drawn(seed)
		expect.Success(t, err)
		train, test := numbersOf(drawn.Train), numbersOf(drawn.Test)
		expect.Equal(t, "each example once", slices.Sorted(slices.Values(slices.Concat(train, test))), upTo(0, 40))
		expect.Equal(t, "places", drawn.Train.places, train)
		for i, number := range test {
			expect.Equal(t, "label", int(drawn.Test.Labels[i]), number%2)
			times[number]++
		}
		prepared, err := source.Prepare(Options{N: 30, Seed: seed})
		expect.Success(t, err)
		expect.Equal(t, "a run's examples", prepared.Places, train)
	}
	expect.Equal(t, "each is tested in a quarter, within four deviations",
		slices.Min(times) > 65 && slices.Max(times) < 135, true)
	_, err = Reading{TestShare: 0.01}.readRowsOf(rowsFor(upTo(0, 40)...))
	expect.Error(t, err, "leaves 0 for testing")
}

func TestTheChanceOfAShare(t *testing.T) {
	// Three of four cups right, or all four: 17 of the 70 ways to choose them.
	expect.Near(t, "above", fisherPValue(1, 4, 3, 4), 17.0/70, 1e-12)
	expect.Near(t, "below", fisherPValue(3, 4, 1, 4), 17.0/70, 1e-12)
	expect.Equal(t, "near each other", fisherPValue(500000, 1000000, 550000, 1000000), 1)
}

func TestTheLastRowsAreComparedWithTheRest(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	read := func(r Reading, label, offset func(i int) int) (string, error) {
		text := "label,a,b,c\n"
		for i := range 300 {
			text += fmt.Sprintf("c%d,%d,%d,%d\n", label(i), source.IntN(256), source.IntN(150)+offset(i),
				source.IntN(256))
		}
		r.TestCount = 100
		got, err := r.readRowsOf(text)
		if err != nil {
			return "", err
		}
		return strings.Join(got.Notes, ""), nil
	}
	random, level := func(int) int { return source.IntN(3) }, func(int) int { return 0 }
	for range 200 {
		notes, err := read(Reading{Repeats: IndependentRepeats}, random, level)
		expect.Success(t, err)
		expect.Equal(t, "notes on a mixed file", notes, "")
	}
	notes, err := read(Reading{}, random, func(i int) int { return i / 3 })
	expect.Success(t, err)
	expect.Contains(t, notes, "the last 100 examples differ", "above the mean in input 2", "--test-share")
	notes, err = read(Reading{}, func(i int) int { return source.IntN(3 - i/200) }, level)
	expect.Success(t, err)
	expect.Contains(t, notes, `0% of them have the label "c2", against 3`, "--test-share")

	_, err = read(Reading{}, func(i int) int { return 2 - i/100 }, level)
	expect.Error(t, err, "sorted by class", `the last 100 all have the label "c0"`, "--test-share")
	notes, err = read(Reading{Lenient: true}, func(i int) int { return i / 180 % 2 * (i / 150) }, level)
	expect.Success(t, err)
	expect.Contains(t, notes, "differ from the rest")
}
