package main

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"genbound/bounds"
	"genbound/internal/expect"
	"genbound/internal/store"
)

const (
	fixtures = "../../internal/onnx/testdata/"
	mobile   = fixtures + "mobile-dynamo-unoptimized.onnx"
	tuning   = "train --device cpu --threads 1 --normalize unit --n 60 --batch 20 --lr 0.1 --sigma 0.01 --steps 4 " +
		"--eval-every 2 "
)

func (f folder) weightsPath() string { return filepath.Join(f.path, store.WeightsFile) }

func TestFrozenWeightsGetNoGradientNoiseOrNorm(t *testing.T) {
	line := tuning + "--layer-norms --save-at 0 --weight-decay 0.1 --model " + mobile
	whole := trainInto(t, exitFinished, line)
	start := readWeights(t, filepath.Join(whole.path, store.WeightsNamed(0)))
	for patterns, trained := range map[string]string{
		"all":                  "head.2.bias head.2.weight",
		"body,gate.0,head.*":   "gate.2.bias gate.2.weight",
		"*.weight,body.*,head": "gate.0.bias gate.2.bias",
	} {
		run := trainInto(t, exitFinished, line+" --freeze "+patterns)
		end, size := readWeights(t, run.weightsPath()), 0
		expect.Equal(t, "the state_dict", slices.Sorted(maps.Keys(end)), slices.Sorted(maps.Keys(start)))
		maps.DeleteFunc(end, func(name string, values *tensor.Dense) bool { return values.Eq(start[name]) })
		expect.Equal(t, "the tensors that moved", slices.Sorted(maps.Keys(end)), strings.Fields(trained))
		for _, values := range end {
			size += values.Size()
		}
		expect.Contains(t, run.stderr, fmt.Sprintf("%d weights train, and %d are frozen", size,
			whole.header().Summary.Model.Weights-size), "BatchNorm has fixed statistics")
		expect.Near(t, "the first loss", run.rows()[0].number("train_loss"), whole.rows()[0].number("train_loss"), 1e-5)
		if patterns == "all" {
			expect.Near(t, "g_e", run.rows()[1].number("grad_sq_mean"), whole.rows()[1].number("grad_sq_mean_fc3"),
				1e-4)
		}
		longer := line + " --freeze " + patterns + " --steps 7"
		expectSameRun(t, run.again(exitFinished, longer), trainInto(t, exitFinished, longer))
	}
}

func TestABodysFeaturesAreCachedAndChecked(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	line := tuning + "--freeze all --model " + mobile
	// With no time, a run does one piece of its features, and finds that in the cache when it goes on.
	run := trainInto(t, exitStopped, line+" --time-limit 1ns")
	files, _ := filepath.Glob(filepath.Join(cache, "genbound", "features", "*"))
	expect.Equal(t, "pieces", len(files), 1)
	run = run.again(exitStopped, line+" --time-limit 1ns")
	expect.Equal(t, "it has begun to train", run.header().Summary.Status, store.Interrupted)
	run = run.again(exitFinished, line)

	content, err := os.ReadFile(files[0])
	expect.Success(t, err)
	content[len(content)-1] ^= 0x40
	expect.Success(t, os.WriteFile(files[0], content, 0o600))
	expectSameRun(t, trainInto(t, exitFinished, line), run)
	other := trainInto(t, exitFinished, line+" --normalize standard")
	expect.Equal(t, "other inputs give the same loss", other.last()["train_loss"] == run.last()["train_loss"], false)
}

// photos is a folder of three classes, whose pictures differ in size, and of which some are grey.
func photos(t *testing.T, count int) string {
	t.Helper()
	root, draws := t.TempDir(), rand.New(rand.NewPCG(uint64(count), 1))
	for i := range count {
		picture := image.NewRGBA(image.Rect(0, 0, 30+draws.IntN(30), 30+draws.IntN(30)))
		for at := 0; at < len(picture.Pix); at += 4 {
			level := uint8(draws.IntN(100))
			copy(picture.Pix[at:], []uint8{level, level, level, 255})
			picture.Pix[at+i%3] += 120
		}
		var encoded image.Image = picture
		if i%7 == 0 {
			encoded = &image.Gray{Pix: picture.Pix, Stride: picture.Stride, Rect: picture.Rect}
		}
		var file bytes.Buffer
		expect.Success(t, png.Encode(&file, encoded))
		class := filepath.Join(root, []string{"red", "green", "blue"}[i%3])
		expect.Success(t, os.MkdirAll(class, 0o755))
		expect.Success(t, os.WriteFile(filepath.Join(class, fmt.Sprintf("%03d.png", i)), file.Bytes(), 0o644))
	}
	return root
}

// A body gets its pictures from a second reading of the files. They must be those that a whole model gets.
func TestABodySeesTheExamplesThatAWholeModelDoes(t *testing.T) {
	pictures := photos(t, 60)
	for _, data := range []string{
		"--data " + pictures + " --test-share 0.2 --seed 3 --classes red,blue --holdout 5",
		"--data " + pictures + " --test-data " + photos(t, 9) + " --twins 20",
		"--data sample --classes 3,8 --normalize imagenet",
	} {
		line := tuning + "--n 20 --resize 36 --model conv:4:6:stride=6,batchnorm,fc:8 " + data
		whole, frozen := trainInto(t, exitFinished, line), trainInto(t, exitFinished, line+" --freeze conv1,batchnorm1")
		expect.Equal(t, "it has a body", frozen.header().Summary.Model.HasBody, true)
		for _, column := range []string{"train_loss", "test_loss"} {
			expect.Near(t, data+": "+column, frozen.rows()[0].number(column), whole.rows()[0].number(column), 1e-5)
		}
	}
}

func TestCertifyingANewHeadOnAPretrainedBody(t *testing.T) {
	const model = " --model conv:6:6:stride=6,batchnorm,avgpool:all,fc:8,dropout:0.2 --resize 36 --normalize imagenet"
	elsewhere := trainInto(t, exitFinished, tuning+"--n 20 --classes red,green --test-share 0.2 --data "+photos(t,
		45)+model)
	expect.Contains(t, elsewhere.stderr, "with dropout")
	pictures := photos(t, 120)
	line := planned + "--freeze all --data " + pictures + model
	expect.Contains(t, trainInto(t, exitUsage, line, "--init", elsewhere.weightsPath()).stderr, "give --new-head")

	line += " --new-head"
	unvouched := trainInto(t, exitFinished, line, "--init", elsewhere.weightsPath())
	expect.Equal(t, "without the user's word", unvouched.certificate().Condition, bounds.Unchecked)
	run := trainInto(t, exitFinished, line+" --pretrained-elsewhere --set-aside 0", "--init", elsewhere.weightsPath())
	expect.Contains(t, run.stderr, "27 weights train", "the last layer is new", "its dropout is left out")
	expect.Contains(t, run.certificate().Sentence, "With probability", "the pretrained weights never saw them")
	expect.Equal(t, "verdicts", [2]string{run.last()["assumptions"], run.last()["certificate_condition"]},
		[2]string{"stated", "holds"})
	table, _ := genbound(t, exitFinished, "bound", run.path)
	expect.Contains(t, table, run.certificate().Sentence)

	for _, each := range []folder{run, unvouched} {
		stdout, _ := genbound(t, exitFinished, "predict --device cpu --data "+pictures, each.path)
		wrong := len(slices.DeleteFunc(parseTable(t, stdout), func(r row) bool {
			return r["label"] == filepath.Dir(r["file"])
		}))
		counted, aside := each.certificate().Errors, each.header().Summary.Data.SetAside
		expect.Equal(t, fmt.Sprint(wrong, " errors, of which ", counted, " were counted"),
			counted <= wrong && wrong <= counted+aside && wrong < 60, true)
	}

	// The head was trained on centred features, yet its file suits the plain model.
	expect.Equal(t, "examples that centre", unvouched.header().Summary.Data.SetAside, 15)
	plain := trainInto(t, exitFinished, "train --device cpu --batch 10 --steps 1 --lr 1e-30 --sigma 0 "+
		"--test-share 0.2 --data "+pictures+model, "--init", unvouched.weightsPath())
	labels, _ := genbound(t, exitFinished, "predict --device cpu --data "+pictures, unvouched.path)
	plainLabels, _ := genbound(t, exitFinished, "predict --device cpu --data "+pictures, plain.path)
	expect.Equal(t, "the labels without centring", plainLabels, labels)
}

func TestNobodyCanVouchForWeightsThatSawTheData(t *testing.T) {
	line := tuning + "--model pool:4,fc:8 --certify "
	first := trainInto(t, exitFinished, line)
	moved := filepath.Join(t.TempDir(), "moved.safetensors")
	expect.Success(t, os.WriteFile(moved, []byte(first.file(store.WeightsFile)), 0o644))
	onward := trainInto(t, exitFinished, line+"--classes 0,1 --new-head --init", moved)
	exported := filepath.Join(t.TempDir(), "exported.onnx")
	genbound(t, exitFinished, "export --out "+exported, first.path)
	older := folder{t: t, path: t.TempDir()}.again(exitFinished, line)
	writeWeights(t, older.weightsPath(), readWeights(t, older.weightsPath()), nil)
	for _, flags := range [][]string{
		{"--init", moved}, {"--new-head", "--classes", "7,8", "--init", moved}, {"--model", exported},
		{"--new-head", "--classes", "7,8", "--init", onward.weightsPath()}, {"--init", older.weightsPath()},
	} {
		expect.Contains(t, trainInto(t, exitUsage, line+"--pretrained-elsewhere", flags...).stderr, "on this very data")
	}

	onOthers := trainInto(t, exitFinished, line+"--classes 0,1")
	run := trainInto(t, exitFinished, line+"--classes 2,3 --pretrained-elsewhere --init", onOthers.weightsPath())
	expect.Equal(t, "verdicts", [2]string{run.last()["assumptions"], run.last()["certificate_condition"]},
		[2]string{"stated", "holds"})
}

// Fresh weights do not clear a model whose constants may be the data's own mean. They do reset BatchNorm.
func TestAFilesConstantsNeedTheUsersWord(t *testing.T) {
	line := tuning + "--certify --init uniform --model " + mobile
	run := trainInto(t, exitFinished, line)
	expect.Contains(t, run.certificate().Sentence, "not known to be valid", "constants came from a file")
	expect.Equal(t, "a variance", readWeights(t, run.weightsPath())["body.2.running_var"].Float32s(),
		[]float32{1, 1, 1, 1})
	expect.Equal(t, "with it", trainInto(t, exitFinished, line+" --pretrained-elsewhere").certificate().Condition,
		bounds.Holds)
}

func TestDropoutIsOnInTrainingAndOffInEvaluation(t *testing.T) {
	line := tuning + "--batch full --steps 1 --model pool:4,fc:30"
	plain, dropping := trainInto(t, exitFinished, line), trainInto(t, exitFinished, line+",dropout:0.5")
	expect.Equal(t, "the loss in evaluation", dropping.rows()[0]["train_loss"], plain.rows()[0]["train_loss"])
	expect.Equal(t, "the batch's loss differs",
		math.Abs(dropping.rows()[1].number("batch_loss")-plain.rows()[1].number("batch_loss")) > 1e-4, true)
}

func TestTheAdviceOnPretrainedModelsWorks(t *testing.T) {
	lenet := " --model " + fixtures + "lenet-script.onnx "
	expectAdviceWorks(t, tuning,
		follow(lenet+"--freeze layer9.*",
			`freezes nothing; give --freeze all, or patterns for the model's tensors, which are ["0.weight"`,
			lenet+"--freeze all", lenet+"--freeze 0"),
		follow(lenet+"--freeze *", "--freeze all leaves the last layer", lenet+"--freeze all"),
		follow("--model out --freeze all", "drop --freeze", "--model out"),
		follow(lenet+"--classes 1,2,3", "give --new-head", lenet+"--classes 1,2,3 --new-head"),
		follow(lenet+"--resize 40", "give --resize 28", lenet+"--resize 28"),
		follow("--model fc:4 --new-head", "means nothing without a file", "--model fc:4"),
		follow("--model "+fixtures+"pruned-script.onnx", "pruning",
			"--model "+fixtures+"pruned-script.onnx --freeze 2.weight"),
		follow("--model "+fixtures+"tied-script.onnx", "two layers share it",
			"--model "+fixtures+"tied-script.onnx --freeze all"),
	)
	expect.Contains(t, trainInto(t, exitFinished, tuning+"--model "+fixtures+"batch_norm-script.onnx").stderr,
		"none is frozen", "no dropout", "folded BatchNorm into 1 of the layers")
}
