// Package certify is the command `genbound certify`. It trains by a noisy path whose drift is planned so as to make the
// certificate least. docs/certify.md has the method and its proof, and internal/plan/planner.go the formulas of a step.
//
// A bad plan gives a loose certificate, never a false one. Four things alone must be exact: the commit, Λ, the
// payments, and the count of errors. Whatever else comes from the examples comes from those that are set aside.
package certify
