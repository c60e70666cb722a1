// Package kernels has the CPU device's C code, which is compiled once for each instruction set. jobs.h is what package
// cpu sees of it. Being a package of its own, it is not compiled again when that one or its tests change.
package kernels

// #cgo CFLAGS: -g0
// #cgo LDFLAGS: -lm
import "C"
