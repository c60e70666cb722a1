// Package commands lists the commands that train. Importing it makes them known to package config.
package commands

import (
	"genbound/internal/certify"
	"genbound/internal/config"
	"genbound/internal/margin"
	"genbound/internal/train"
)

// The first is the command of settings that name none. The order of the settings, which numbers a sweep's runs, follows
// from this one, so a new command comes last.
func init() { config.Register(train.NewCommand, margin.NewCommand, certify.NewCommand) }
