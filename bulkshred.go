// Package bulkshred turns large, compressed XML into typed Parquet on all cores.
//
// [Shred] is the main job. [Inspect] and [Infer] look at an unknown feed, [Verify] audits a dataset, and
// [Split] cuts oversized documents. Inputs are files, folders, globs, "-" and object-store URLs.
// Every zero option is a safe default.
package bulkshred

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/store"
)

// version is set by the linker in a release.
var version string

// Version identifies this build.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/bulkshred/bulkshred" && strings.HasPrefix(module.Version, "v") {
				return module.Version
			}
		}
	}
	return "v0.0.0-devel" // Parquet readers expect three numbers
}

// DataError says where and why a source cannot be read or converted: its File, Line, Offset and Path.
type DataError = pipeline.Error

// MappingError is a mistake in a mapping, with its File, Line and a Suggestion.
type MappingError = mapping.Error

// ChangedError refuses a run whose mapping, settings or finished sources differ from the dataset's.
type ChangedError = dataset.ChangedError

// LocationError is a path or URL that cannot name an input or an output.
type LocationError = store.LocationError

// UsageError is a wrong option or argument.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }

func (e *UsageError) Unwrap() error { return e.Err }

func usagef(format string, args ...any) error { return &UsageError{fmt.Errorf(format, args...)} }
