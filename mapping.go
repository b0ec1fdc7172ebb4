package bulkshred

import (
	"os"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/store"
)

// Mapping says which XML values go to which columns. See docs/mapping.md.
type Mapping struct {
	checked *mapping.Mapping
	header  string
}

// LoadMapping reads a mapping in YAML, or a config table in CSV. A mistake in it is a [*MappingError].
func LoadMapping(path string) (*Mapping, error) {
	if store.IsURL(path) {
		return nil, usagef("cannot read the mapping %s: it must be a local file, so download it first", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, usagef("cannot read the mapping: %w", err)
	}
	return ParseMapping(path, data)
}

// ParseMapping is [LoadMapping] for text in memory. The name appears in errors.
func ParseMapping(name string, data []byte) (*Mapping, error) {
	m, err := mapping.Parse(name, data)
	if err != nil {
		return nil, err
	}
	return &Mapping{checked: m}, nil
}

// YAML returns the mapping as text that [ParseMapping] reads back.
func (m *Mapping) YAML() []byte { return m.checked.YAML(m.header) }

// parseRecord reads a record path that is given as an option. The empty one has no branches.
func parseRecord(text string) (mapping.Path, error) {
	if text == "" {
		return mapping.Path{}, nil
	}
	path, err := mapping.ParsePath(text, nil)
	if err != nil {
		return path, usagef("--record: %w", err)
	}
	for _, branch := range path.Branches {
		if !branch.Absolute || branch.Attr != nil {
			return path, usagef("--record %s must lead from the root to an element, like /orders/order or //order", text)
		}
	}
	return path, nil
}
