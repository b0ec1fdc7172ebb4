package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkshred/bulkshred"
)

// sizeFlag is a number of bytes, with an optional unit.
type sizeFlag[T int | int64] struct{ value *T }

func size[T int | int64](value *T) pflag.Value { return sizeFlag[T]{value} }

func (f sizeFlag[T]) Type() string { return "SIZE" }

// String leaves defaults to each flag's own text.
func (f sizeFlag[T]) String() string { return "" }

func (f sizeFlag[T]) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > math.MaxInt {
		return errors.New("a size is at least one byte, and is written like 4096, 256MB or 1MiB")
	}
	*f.value = T(n)
	return nil
}

// addReadFlags adds the flags of the commands that read XML.
func (a *app) addReadFlags(command *cobra.Command) {
	flags, limits, defaults := command.Flags(), &a.read.Limits, bulkshred.DefaultLimits()
	flags.StringVar(&a.read.Encoding, "encoding", "", "read the input in this encoding, whatever it declares (a `NAME` such as windows-1252)")
	flags.StringVar(&a.read.DTD, "dtd", "", "take entities and attribute defaults from this local `FILE`")
	flags.StringArrayVar(&a.read.Include, "include", nil, "in folders and archives, read only the files that match this `GLOB`; may be repeated")
	flags.Var(size(&limits.RecordSize), "max-record-size", "largest record (default "+humanize.IBytes(uint64(defaults.RecordSize))+")")
	flags.Var(size(&limits.Expansion), "max-expansion", "text that entities may add, beyond 16 times the text that uses them (default "+humanize.IBytes(uint64(defaults.Expansion))+")")
	flags.IntVar(&limits.Depth, "max-depth", defaults.Depth, "deepest nesting of elements")
	flags.IntVar(&limits.Attributes, "max-attributes", defaults.Attributes, "most attributes on one element")
	flags.IntVar(&limits.Names, "max-names", defaults.Names, "most distinct paths")
}

func addPolicyFlag(command *cobra.Command, policy *bulkshred.ErrorPolicy) {
	command.Flags().StringVar((*string)(policy), "on-error", string(bulkshred.Abort), "what bad input costs: abort, skip-record or skip-file")
	offer(command, "on-error", "abort", "skip-record", "skip-file")
}

func addSurveyFlags(command *cobra.Command, record *string, sample *int64) {
	command.Flags().StringVar(record, "record", "", "the records' `PATH`, such as /orders/order (default: found in the input)")
	command.Flags().Var(size(sample), "sample", "look at only this much XML (default: all of it)")
}

func addInferenceFlags(command *cobra.Command, inference *bulkshred.Inference) {
	addSurveyFlags(command, &inference.Record, &inference.Sample)
	command.Flags().BoolVar(&inference.Nested, "nested", false, "infer lists and structs in place of child tables")
}

// offer gives shell completion the values of a flag.
func offer(command *cobra.Command, flag string, values ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // the flag was just added
}

// expect words the refusal of a command's arguments.
func expect(check cobra.PositionalArgs, message string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if check(command, args) != nil {
			return errors.New(message)
		}
		return nil
	}
}

// loadMapping returns nil if no file is named.
func loadMapping(path string) (*bulkshred.Mapping, error) {
	if path == "" {
		return nil, nil
	}
	return bulkshred.LoadMapping(path)
}

func usagef(format string, args ...any) error {
	return &bulkshred.UsageError{Err: fmt.Errorf(format, args...)}
}
