package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/bulkshred/bulkshred/internal/crc32c"
	"github.com/bulkshred/bulkshred/internal/linejson"
	"github.com/bulkshred/bulkshred/internal/store"
)

// FormatVersion is the version of the layout that docs/dataset.md describes.
const FormatVersion = 1

// The names that a dataset takes beside its tables.
const (
	ManifestName = "_manifest.json"
	MappingName  = "_mapping.yaml"
	RejectsName  = "_rejects"
	// WorkName holds unfinished work. Readers pass over it for its underscore, and over its objects for their lack of an extension.
	WorkName = "_bulkshred"
)

const manifestKind = "bulkshred-dataset"

// Manifest says what a dataset is.
type Manifest struct {
	Kind          string `json:"kind"`
	FormatVersion int    `json:"format_version"`
	Definition
	Version        string    `json:"version"` // of the program that last changed the dataset
	Time           time.Time `json:"time"`
	ElapsedSeconds float64   `json:"elapsed_seconds"` // over all runs and tasks
	Complete       bool      `json:"complete"`        // every source is
	Records        Records   `json:"records"`         // over all sources
	Counters       Counters  `json:"counters"`
	Plans          []string  `json:"plans,omitempty"` // whose tasks were committed

	Tables  []TableEntry `json:"tables"` // in the mapping's order
	Rejects TableEntry   `json:"rejects"`
	// Unmapped has the commonest path first. UnmappedOther counts what found no room in the list.
	Unmapped      []PathCount `json:"unmapped"`
	UnmappedOther int64       `json:"unmapped_other,omitempty"`
	Skipped       []string    `json:"skipped,omitempty"` // input files that are not XML
	// Sources has the complete sources in the order of their rows, then the others.
	Sources []SourceEntry `json:"sources,omitempty"`
}

// Definition is what every run on a dataset must agree on.
type Definition struct {
	MappingHash     string            `json:"mapping_hash"`
	MappingInferred bool              `json:"mapping_inferred"`
	Mapping         string            `json:"mapping"` // as YAML
	Settings        map[string]string `json:"settings,omitempty"`
	Format          string            `json:"format"`    // parquet or csv
	Extension       string            `json:"extension"` // of the files, such as .csv.gz
	RawCSV          bool              `json:"raw_csv,omitempty"`
}

// Counters is where the next run goes on counting.
type Counters struct {
	Journal int64 `json:"journal"` // the last journal entry that the manifest includes
	File    int64 `json:"file"`    // the last number in a file's name
	NextID  int64 `json:"next_id"` // the first id that no source has
}

// Records counts records. Read is always Written + Rejected.
type Records struct {
	Read     int64 `json:"read"`
	Written  int64 `json:"written"`
	Rejected int64 `json:"rejected"`
}

func (r *Records) add(other Records) {
	r.Read += other.Read
	r.Written += other.Written
	r.Rejected += other.Rejected
}

// SourceEntry is one input. Only a complete one has rows in the dataset, and a checksum.
type SourceEntry struct {
	Name     string    `json:"name"`
	Key      string    `json:"key"`
	Complete bool      `json:"complete"`
	Size     int64     `json:"size"`
	ModTime  time.Time `json:"modified,omitzero"`
	Stream   bool      `json:"stream,omitempty"` // it cannot be read again
	CRC32C   Checksum  `json:"crc32c"`
	SHA256   string    `json:"sha256,omitempty"`
	Records  Records   `json:"records"`
	Rows     []int64   `json:"rows,omitempty"` // that it gave to each table
	IDBase   int64     `json:"id_base"`
	IDSpan   int64     `json:"id_span"`
	Skipped  []string  `json:"skipped,omitempty"` // archive members that were not read
	Error    string    `json:"error,omitempty"`   // why a run stopped on it, or dropped it
	Dropped  *Reject   `json:"dropped,omitempty"` // its one row in the rejects
}

// PassedOver reports whether the source proved to hold no XML. It gave nothing, so it is free to change.
func (e *SourceEntry) PassedOver() bool {
	return e.Complete && len(e.Skipped) > 0 && !e.gaveAnything()
}

func (e *SourceEntry) gaveAnything() bool {
	return e.Records.Read > 0 || slices.ContainsFunc(e.Rows, func(n int64) bool { return n > 0 })
}

// TableEntry is a table and its files, which are in name order.
type TableEntry struct {
	Name    string        `json:"name"`
	Rows    int64         `json:"rows"`
	Bytes   int64         `json:"bytes"`
	Columns []ColumnEntry `json:"columns"`
	Files   []FileEntry   `json:"files"`
}

// ColumnEntry holds a leaf column's totals over all files, as writer.ColumnSummary counts them.
type ColumnEntry struct {
	Name  string `json:"name"` // writer.Leaf's Path
	Type  string `json:"type"`
	Nulls int64  `json:"nulls"`
	Sum   string `json:"sum,omitempty"` // an exact decimal number, for numeric types
}

// FileEntry is one file of a table.
type FileEntry struct {
	Path   string   `json:"path"` // from the dataset's folder
	Rows   int64    `json:"rows"`
	Bytes  int64    `json:"bytes"`
	CRC32C Checksum `json:"crc32c"`
	Role   Role     `json:"role,omitempty"`
	// Totals is the share of a RoleDropped file in the table's Columns.
	Totals []total `json:"totals,omitempty"`
}

// Role marks a file that is derived from the manifest, and that a later run may replace.
type Role string

// The roles. An ordinary file has none.
const (
	RoleSchema  Role = "schema"  // no rows; all that an empty table has
	RoleHead    Role = "head"    // no rows, and no column that a folder is named after
	RoleDropped Role = "dropped" // the rejects of whole sources
)

// Checksum is a CRC32C, written as eight hex digits.
type Checksum uint32

// Write extends the checksum over p. It never fails.
func (c *Checksum) Write(p []byte) (int, error) {
	*c = Checksum(crc32c.Update(uint32(*c), p))
	return len(p), nil
}

// MarshalText implements encoding.TextMarshaler.
func (c Checksum) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%08x", uint32(c)), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Checksum) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 32)
	*c = Checksum(n)
	return err
}

// ErrNoDataset says that a folder holds no dataset.
var ErrNoDataset = errors.New("no dataset")

// ErrUnfinished says that the files are ahead of the manifest.
var ErrUnfinished = errors.New("a run on this dataset is still going or was killed; let it end, or repeat its command")

// ReadManifest returns the manifest of the dataset in st.
func ReadManifest(ctx context.Context, st store.Store) (*Manifest, error) {
	s, err := loadState(ctx, st)
	switch {
	case err != nil:
		return nil, err
	case s.visible() != nil && s.visible().ahead, s.manifest == nil && s.current != nil:
		return nil, fmt.Errorf("%s: %w", st.Location(""), ErrUnfinished)
	case s.manifest == nil:
		return nil, fmt.Errorf("%w: %s is missing", ErrNoDataset, st.Location(ManifestName))
	}
	return s.manifest, nil
}

// ReadDefinition returns the mapping and settings that a rerun must keep to, even after a crash.
// It returns nil if st holds no work yet, so that any will do.
func ReadDefinition(ctx context.Context, st store.Store) (*Definition, error) {
	s, err := loadState(ctx, st)
	if err != nil {
		return nil, err
	}
	for _, l := range []*ledger{s.visible(), s.current} {
		if l != nil && (l.written() || len(l.progress) > 0) {
			return &l.definition, nil
		}
	}
	return nil, nil
}

// loadManifest returns nil if there is none.
func loadManifest(ctx context.Context, st store.Store) (*Manifest, error) {
	data, err := store.ReadAll(ctx, st, ManifestName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var m Manifest
	err = json.Unmarshal(data, &m)
	switch where := st.Location(ManifestName); {
	case m.Kind == manifestKind && m.FormatVersion > FormatVersion:
		return nil, newerFormat(where, m.FormatVersion)
	case err != nil && bytes.Contains(data, []byte(manifestKind)):
		return nil, fmt.Errorf("%s is damaged: %w; restore it from a copy, or choose another output folder", where, err)
	case m.Kind != manifestKind:
		return nil, fmt.Errorf("%s is not the manifest of a dataset that shred wrote; name another folder, or move it", where)
	}
	return &m, nil
}

func newerFormat(where string, version int) error {
	return fmt.Errorf("%s has format version %d, and this bulkshred knows only %d; use a newer one", where, version, FormatVersion)
}

func foreign(where string) error {
	return fmt.Errorf("%s is in the way, and is not a file that bulkshred wrote for this dataset; move it, or choose another output folder", where)
}

func (d *Dataset) writeJSON(name string, mode store.Mode, head any, array linejson.Array) error {
	out, err := d.store.Create(d.ctx, name, mode)
	if err != nil {
		return err
	}
	defer out.Abort()
	buffer := bufio.NewWriterSize(out, 64<<10)
	if err := cmp.Or(linejson.Write(buffer, head, array), buffer.Flush()); err != nil {
		return err
	}
	return out.Commit()
}
