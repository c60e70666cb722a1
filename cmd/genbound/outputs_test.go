package main

import (
	"math"
	"path/filepath"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat"

	"genbound/internal/dataset"
	"genbound/internal/expect"
	"genbound/internal/store"
)

func TestExamplesAndLayersAddUpToTheBound(t *testing.T) {
	sample, err := dataset.Load(dataset.Sample)
	expect.Success(t, err)
	for probe, count := range map[string]float64{"batch": 20, "7": 7, "all": 200} {
		run := trainInto(t, exitFinished,
			small+" --sigma 0.1 --clip 8 --corrupt 0.3 --examples --layer-norms --log-every 2 --probe "+probe)
		total, steps, corrupted := 0.0, 0.0, 0.0
		examples := run.table("examples.csv")
		for _, example := range examples {
			total, steps = total+example.number("term_sum"), steps+example.number("steps")
			expect.Equal(t, "label in the source", example["original_label"],
				strconv.Itoa(int(sample.Train.Labels[int(example.number("index"))])))
			if example["used_label"] != example["original_label"] {
				corrupted++
			}
		}
		expect.Equal(t, "examples and their steps", [2]float64{float64(len(examples)), steps},
			[2]float64{200, 12 * count})
		expect.Near(t, "labels changed", corrupted, 54, 0.11)
		expect.Near(t, "term_sum", total/count, run.last().number("term_sum"), 1e-12)
		for _, r := range run.rows()[1:] {
			expect.Near(t, "layers", r.number("grad_sq_mean_fc1")+r.number("grad_sq_mean_fc2"),
				r.number("grad_sq_mean"), 1e-12)
		}
	}
}

func TestAProbeOfTestExamplesServesThePapersBoundAlone(t *testing.T) {
	const flags = small + " --sigma 0.1 --batch 1"
	batch, test := trainInto(t, exitFinished, flags).last(), trainInto(t, exitFinished, flags+" --probe test:50").last()
	for column, same := range map[string]bool{"bound": false, "grad_sq_mean": false, "bound_mixture": true,
		"bound_variance": true} {
		expect.Equal(t, column+" is the same", batch[column] == test[column], same)
	}
}

func TestOnlyAProbeOfAllExamplesGivesAnL(t *testing.T) {
	for probe, tighter := range map[string]bool{"batch": false, "199": false, "all": true} {
		last := trainInto(t, exitFinished, small+" --lr 1e-5 --sigma 0.01 --probe "+probe).last()
		expect.Equal(t, probe+": the mixture's factor is below n/b",
			last.number("mixture_sum") < 9.99*last.number("term_sum"), tighter)
		expect.Equal(t, probe+": condition", last["condition"], "unchecked")
	}
}

func TestSavedStepsAndTheirMean(t *testing.T) {
	load := func(run folder, name string) []float32 {
		weights, _, err := store.ReadWeights(filepath.Join(run.path, name))
		expect.Success(t, err)
		return weights["fc2.weight"].Float32s()
	}
	const flags = small + " --sigma 0.1 --method momentum"
	path := trainInto(t, exitFinished, flags+" --save-at 0,10,11,12")
	expect.Equal(t, "step 0", path.file("weights-0.safetensors"),
		trainInto(t, exitFinished, flags+" --steps 0").file("weights.safetensors"))
	expect.Equal(t, "step 11", path.file("weights-11.safetensors"),
		trainInto(t, exitFinished, flags+" --steps 11").file("weights.safetensors"))

	averaged := trainInto(t, exitFinished, flags+" --average from:10")
	a := load(path, "weights-10.safetensors")
	b := load(path, "weights-11.safetensors")
	c := load(path, "weights-12.safetensors")
	for i, mean := range load(averaged, "weights.safetensors") {
		expect.Near(t, "100 + mean", 100+float64(mean), 100+(float64(a[i])+float64(b[i])+float64(c[i]))/3, 1e-8)
	}
	expect.Equal(t, "bound", averaged.last()["bound"], path.last()["bound"])
	again := trainInto(t, exitFinished, flags+" --steps 0 --init", filepath.Join(averaged.path, "weights.safetensors"))
	expect.Equal(t, "the evaluation is of the average", again.last()["test_loss"], averaged.last()["test_loss"])
}

func TestPriorAndBinary(t *testing.T) {
	run := trainInto(t, exitFinished, small+" --steps 0 --beta 50 --weight-decay 8 --init prior")
	weights, _, err := store.ReadWeights(filepath.Join(run.path, "weights.safetensors"))
	expect.Success(t, err)
	var values []float64
	for _, value := range weights["fc1.weight"].Float32s() {
		values = append(values, float64(value))
	}
	expect.Near(t, "the prior's deviation", stat.StdDev(values, nil), 1/math.Sqrt(50*8), 0.02)

	run = trainInto(t, exitFinished, small+" --sigma 0 --steps 300 --eval-every 300 --binary --corrupt 0.1 --examples")
	expect.Contains(t, run.file("weights.safetensors"), `"fc2.weight":{"dtype":"F32","shape":[1,16]`)
	expect.Near(t, "loss at the start", run.rows()[0].number("train_loss"), math.Ln2, 0.05)
	expect.Near(t, "training accuracy", run.last().number("train_acc"), 1, 0.02)
	sample, err := dataset.Load(dataset.Sample)
	expect.Success(t, err)
	for _, example := range run.table("examples.csv") {
		expect.Equal(t, "class 5 or more", example["original_label"] == "1",
			sample.Train.Labels[int(example.number("index"))] >= 5)
		expect.Contains(t, "0 1", example["used_label"])
	}
}

func TestLaplaceBounds(t *testing.T) {
	const flags = small + " --noise laplace --steps 1 "
	full := trainInto(t, exitFinished, flags+"--sigma 0.1 --batch full").last()
	gaussian := trainInto(t, exitFinished, flags+"--sigma 0.1 --batch full --noise gaussian").last()
	for _, column := range []string{"bound", "bound_variance", "bound_mixture"} {
		expect.Near(t, column, full.number(column), math.Sqrt2*gaussian.number(column), 1e-12)
	}
	mini := trainInto(t, exitFinished, flags+"--sigma auto --clip 1").last()
	expect.Equal(t, "condition with --sigma auto", mini["condition"], "holds")

	cooled := trainInto(t, exitFinished, flags+"--steps 4 --sigma 0.1 --sigma-decay 0.5 --sigma-every 3")
	rows := cooled.rows()
	expect.Equal(t, "before σ changes, and after",
		rows[2]["bound"]+" "+rows[2]["condition"]+"|"+rows[3]["bound"]+rows[3]["condition"], "inf violated|")
	expect.Contains(t, cooled.stdout, "left out: Lemma 23 is for a constant σ, and σ changed at step 3",
		"mixture bound")
	expect.Equal(t, "value in the summary", cooled.summary()["bounds"].([]any)[0].(map[string]any)["value"], nil)
}
