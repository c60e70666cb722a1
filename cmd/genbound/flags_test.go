package main

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"genbound/internal/config"
	"genbound/internal/expect"
)

// testedDevices gains cuda in the build that has it.
var testedDevices = []string{"cpu"}

// tinyData is a folder of 40 and 10 random images of 4×4, which even the stand-in driver trains on quickly.
func tinyData(t *testing.T) string {
	t.Helper()
	path, source := t.TempDir(), rand.NewChaCha8([32]byte{})
	for split, count := range map[string]int{"train": 40, "t10k": 10} {
		pixels, labels := make([]byte, 16*count), make([]byte, count)
		source.Seed([32]byte{byte(count)})
		_, _ = source.Read(pixels)
		for i := range labels {
			labels[i] = byte(i % 10)
		}
		images, _ := binary.Append(nil, binary.BigEndian, []uint32{0x803, uint32(count), 4, 4})
		header, _ := binary.Append(nil, binary.BigEndian, []uint32{0x801, uint32(count)})
		expect.Success(t, os.WriteFile(filepath.Join(path, split+"-images-idx3-ubyte"), append(images, pixels...),
			0o644))
		expect.Success(t, os.WriteFile(filepath.Join(path, split+"-labels-idx1-ubyte"), append(header, labels...),
			0o644))
	}
	return path
}

type effect int

const (
	nothing effect = iota
	figures        // steps.csv changes, and the weights do not
	weights
)

const (
	noisy   = "--sigma 0.01"
	decay   = noisy + " --lr-decay 0.5 --lr-every 2"
	cooling = noisy + " --sigma-decay 0.5 --sigma-every 2"
	adam    = noisy + " --method adam"
	prior   = "--beta 100 --weight-decay 1"
	entropy = noisy + " --method entropy --entropy-scope 1 --entropy-inner-steps 2 --entropy-alpha 0.5 --entropy-lr 0.5"
)

// flagEffects says what adding a flag to a run must change.
var flagEffects = []struct {
	base, flag string
	effect
}{
	{noisy, "--n 31", weights}, {noisy, "--corrupt 0.5", weights}, {noisy, "--binary", weights},
	{noisy, "--normalize standard", weights},
	{noisy, "--model conv:3:2,pool:2,fc:5:bias=false", weights}, {noisy, "--init he", weights},
	{prior, "--init prior", weights},
	{noisy, "--objective bounded", weights}, {noisy + " --binary", "--objective bounded", weights},
	{noisy, "--method momentum", weights}, {noisy + " --method momentum", "--method nesterov", weights},
	{noisy + " --method momentum", "--momentum 0.5", weights}, {noisy + " --method nesterov", "--momentum 0.5",
		weights},
	{noisy, entropy, weights}, {entropy, "--entropy-scope 2", weights}, {entropy, "--entropy-inner-steps 3", weights},
	{entropy, "--entropy-alpha 0.9", weights}, {entropy, "--entropy-lr 0.2", weights},
	{noisy, "--weight-decay 0.1", weights}, {entropy, "--weight-decay 0.1", weights},
	{noisy + " --method nesterov", "--weight-decay 0.1", weights},
	{noisy, "--average mean", weights}, {noisy + " --average mean", "--average from:3", weights},
	{noisy + " --average ema:0.5", "--average ema:0.9", weights},
	{noisy, "--batch 9", weights}, {noisy, "--batch full", weights}, {noisy, "--steps 7", weights},
	{noisy, "--speedup 2", weights}, {noisy, "--lr 0.2", weights},
	{decay, "--lr-decay 0.9", weights}, {decay, "--lr-every 3", weights}, {decay, "--lr-min 0.04", weights},
	{noisy, "--sigma 0.02", weights}, {"--sigma-ratio 0.1", "--sigma-ratio 0.2", weights},
	{prior, "--beta 50", weights},
	{cooling, "--sigma-decay 0.9", weights}, {cooling, "--sigma-every 3", weights},
	{cooling, "--sigma-min 0.004", weights},
	{noisy + " --clip 0.1", "--sigma auto", weights}, {"--sigma auto --clip 0.1", "--relaxed", weights},
	{noisy, "--noise laplace", weights},
	{noisy, "--clip 0.5", weights}, {entropy, "--clip 0.5", weights}, {noisy + " --method nesterov", "--clip 0.5",
		weights},
	{noisy, "--seed 1", weights}, {noisy, "--data-seed 1", weights}, {noisy, "--init-seed 1", weights},
	{noisy + " --data-seed 0 --init-seed 0", "--seed 1", weights},
	{noisy, "--init zero", weights}, {noisy + " --model fc:5", "--features orientations", weights},
	{noisy + " --model fc:5 --features orientations", "--features upright", weights}, {noisy, "--holdout 5", figures},
	{noisy + " --normalize standard", "--holdout 5", weights},
	{"--sigma-formula 0.01", "--sigma-formula lr/t", weights}, {noisy, "--nats-per-step 2", weights},
	{noisy + " --nats-per-step 2", "--nats-per-step auto", weights},

	{noisy, "--freeze conv1", weights}, {noisy + " --freeze conv1", "--freeze fc1", weights},
	{noisy, "--classes 9,0..8", weights}, {noisy + " --normalize unit", "--normalize none", weights},
	{noisy, "--objective squared", weights}, {noisy + " --binary", "--objective squared", weights},
	{noisy, "--method adam", weights}, {adam, "--adam-beta1 0.5", weights}, {adam, "--adam-beta2 0.5", weights},
	{adam, "--adam-epsilon 0.1", weights}, {adam, "--weight-decay 0.1", weights}, {adam, "--clip 0.5", weights},
	{noisy, "--augment flip", weights}, {noisy, "--augment crop:1", weights},
	{noisy + " --batch full --augment crop:1", "--augment crop:2", weights},

	{adam + " --augment crop:1,flip", "--twins 20", figures}, {noisy + " --augment crop:1,flip", "--probe all",
		figures},
	{adam, "--certify", figures},
	{noisy, "--certify", figures}, {entropy, "--certify", figures}, {noisy + " --certify", "--delta 0.5", figures},
	{noisy + " --certify", "--tries 9", figures}, {noisy, "--twins 20", figures},
	{noisy + " --batch full --clip 0.5", "--twins 20", figures},
	{noisy, "--features none --holdout 0 --twins 0 --nats-per-step 0", nothing},

	{noisy, "--relaxed", figures}, {noisy, "--probe 5", figures}, {noisy, "--probe all", figures},
	{noisy, "--probe test", figures},
	{noisy + " --probe test", "--probe test:3", figures}, {noisy + " --method nesterov", "--probe all", figures},
	{noisy + " --normalize unit", "--clip 1e9", figures},
	{noisy, "--layer-norms", figures}, {noisy, "--eval-every 1", figures}, {noisy, "--log-every 4", figures},

	{noisy, "--repeats drop", nothing}, {noisy, "--repeats independent", nothing}, // this data has none
	{noisy, "--examples", nothing}, {noisy, "--save-at 0,3,4", nothing}, {noisy, "--threads 1", nothing},
	{noisy, "--threads 7", nothing},
	{noisy, "--checkpoint-every 1", nothing}, {noisy, "--time-limit 1-00:00:00", nothing},
	{noisy + " --batch full", "--clip 1e9", nothing}, {noisy, "--data-seed 0 --init-seed 0", nothing},
	{noisy + " --batch full", "--probe all", nothing},
	{"--sigma 0 --batch full --data-seed 2 --init-seed 3", "--seed 1", nothing},
}

func TestWhatEachFlagChanges(t *testing.T) {
	data := tinyData(t)
	for _, device := range testedDevices {
		results := map[string][2]string{}
		result := func(flags string) (numbers, log string) {
			if _, known := results[flags]; !known {
				run := trainInto(t, exitFinished,
					"train --model conv:3:2,pool:2,fc:5 --n 30 --batch 8 --steps 6 --lr 0.1 --device "+
						device+" "+flags+" --data", data)
				expect.Contains(t, run.stderr, "device: "+device)
				file := run.file("weights.safetensors")
				results[flags] = [2]string{file[8+binary.LittleEndian.Uint64([]byte(file)):], run.file("steps.csv")}
			}
			return results[flags][0], results[flags][1]
		}
		for _, c := range flagEffects {
			baseNumbers, baseLog := result(c.base)
			numbers, log := result(c.base + " " + c.flag)
			expect.Equal(t, device+": "+c.flag+" on "+c.base+" changes the weights and the log",
				[2]bool{numbers != baseNumbers, log != baseLog}, [2]bool{c.effect == weights, c.effect != nothing})
		}
	}
}

func TestEveryFlagHasAnEffectListed(t *testing.T) {
	// Which TestTheFlagsOfReadingReachEveryCommand has.
	listed := "--test-data --test-count --test-share --label-column --drop-column --decimal-mark --resize "
	listed += "--data --out --device --tf32 --lr-formula " // the last cannot join --lr
	listed += "--new-head --pretrained-elsewhere "         // which pretrained_test.go has
	for _, c := range flagEffects {
		listed += c.flag + " "
	}
	for _, setting := range config.Commands()[0].Settings() {
		if !strings.Contains(listed, "--"+setting.Key+" ") {
			t.Errorf("flagEffects lacks --%s", setting.Key)
		}
	}
}
