package dataset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/bulkshred/bulkshred/internal/linejson"
	"github.com/bulkshred/bulkshred/internal/store"
)

const (
	journalDir = WorkName + "/journal"
	stagedDir  = WorkName + "/staged"
	tasksDir   = WorkName + "/tasks"
)

const maxRecordSources = 1000

// journalEntry is one object of the journal. Its records take effect together.
type journalEntry struct {
	FormatVersion int       `json:"format_version"`
	Records       []*record `json:"records,omitempty"`
}

// record is one change. Its fields take effect in the order they have here.
type record struct {
	Abandon bool    `json:"abandon,omitempty"` // gives up the replacement
	Begin   *header `json:"begin,omitempty"`   // starts a dataset, or a replacement for the one there is

	Forget   []string       `json:"forget,omitempty"` // the progress of these sources
	Unlist   []string       `json:"unlist,omitempty"` // these sources, which gave no rows
	Touched  []touch        `json:"touched,omitempty"`
	Progress *progress      `json:"progress,omitempty"`
	Restate  *progress      `json:"restate,omitempty"` // all of a source's progress, in place of what is known
	Sources  []*SourceEntry `json:"sources,omitempty"` // the counts of a complete one add to its progress
	Packs    []*pack        `json:"packs,omitempty"`   // of complete sources
	Unmapped pathCounts     `json:"unmapped,omitempty"`
	Skipped  []string       `json:"skipped,omitempty"`
	Plan     string         `json:"plan,omitempty"`
	Elapsed  float64        `json:"elapsed,omitempty"`
	Publish  []publication  `json:"publish,omitempty"`

	Withdraw []string `json:"withdraw,omitempty"` // these derived files
	Swap     bool     `json:"swap,omitempty"`     // puts the replacement in place
}

type header struct {
	Definition
	Tables []string `json:"tables"`
}

// touch notes that a complete source has moved or has a new time, and the same bytes.
type touch struct {
	Key     string    `json:"key"`
	NewKey  string    `json:"new_key"`
	ModTime time.Time `json:"modified"`
}

func (r *record) changesManifest() bool {
	return r.Begin != nil || r.Plan != "" ||
		len(r.Unlist)+len(r.Touched)+len(r.Sources)+len(r.Skipped)+len(r.Publish)+len(r.Withdraw) > 0
}

// state is what the manifest and the journal say together.
type state struct {
	manifest *Manifest
	current  *ledger     // the one being written; nil in an empty folder
	replaced *ledger     // the one that readers see while current is to replace it
	doomed   []FileEntry // files that left the dataset and may still exist
	garbage  []string    // staged objects of ledgers that were given up
	journal  []string    // its objects
	sequence int64       // of the last journal entry
	lastFile int64
}

func (s *state) visible() *ledger {
	if s.replaced != nil {
		return s.replaced
	}
	return s.current
}

func (s *state) apply(r *record) error {
	if r.Abandon && s.replaced != nil {
		s.giveUp(s.current)
		s.current, s.replaced = s.replaced, nil
	}
	if r.Begin != nil {
		s.current, s.replaced = newLedger(r.Begin.Definition, r.Begin.Tables), s.current
		s.current.newMapping = true
	}
	if s.current == nil {
		return errors.New("the manifest that it continues is missing")
	}
	if err := s.current.apply(r); err != nil {
		return err
	}
	for _, p := range r.Publish {
		s.lastFile = max(s.lastFile, fileNumber(p.File.Path))
	}
	for _, name := range r.Withdraw {
		for _, t := range s.current.tables {
			if f, ok := t.files[name]; ok {
				s.doomed = append(s.doomed, f)
				delete(t.files, name)
			}
		}
	}
	if r.Swap && s.replaced != nil {
		for _, t := range s.replaced.tables {
			s.doomed = append(s.doomed, t.sortedFiles()...)
		}
		s.giveUp(s.replaced)
		s.replaced = nil
	}
	return nil
}

func (s *state) giveUp(l *ledger) {
	names := map[string]bool{}
	l.staged(names)
	for name := range names {
		s.garbage = append(s.garbage, name)
	}
	s.garbage = append(s.garbage, l.garbage...)
}

func journalName(sequence int64) string { return fmt.Sprintf("%s/%012d", journalDir, sequence) }

func loadState(ctx context.Context, st store.Store) (*state, error) {
	m, err := loadManifest(ctx, st)
	if err != nil {
		return nil, err
	}
	s := &state{manifest: m}
	if m != nil {
		if s.current, err = ledgerOf(m); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", st.Location(ManifestName), err)
		}
		s.sequence, s.lastFile = m.Counters.Journal, m.Counters.File
	}
	for info, err := range st.List(ctx, journalDir) {
		if err != nil {
			return nil, err
		}
		sequence, err := strconv.ParseInt(path.Base(info.Name), 10, 64)
		if err != nil {
			continue // not ours
		}
		s.journal = append(s.journal, info.Name)
		if sequence > s.sequence {
			if err := s.replay(ctx, st, journalName(s.sequence+1)); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (s *state) replay(ctx context.Context, st store.Store, name string) error {
	data, err := store.ReadAll(ctx, st, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var entry journalEntry
	if err == nil {
		err = json.Unmarshal(data, &entry)
	}
	if entry.FormatVersion > FormatVersion {
		return newerFormat(st.Location(name), entry.FormatVersion)
	}
	for _, r := range entry.Records {
		if err == nil {
			err = s.apply(r)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot follow the journal at %s: %w; if no other run is using the dataset, it is damaged: choose another output folder",
			st.Location(name), err)
	}
	s.sequence++
	return nil
}

// log applies a record now, and has the next flush write it.
func (d *Dataset) log(r *record) error {
	// A record is encoded in one piece, so a long list of sources is spread over several.
	for len(r.Sources) > maxRecordSources {
		first := &record{Forget: r.Forget, Sources: r.Sources[:maxRecordSources]}
		r.Forget, r.Sources = nil, r.Sources[maxRecordSources:]
		if err := d.log(first); err != nil {
			return err
		}
	}
	d.unflushed = append(d.unflushed, r)
	return d.state.apply(r)
}

// flush makes the logged records durable.
func (d *Dataset) flush() error {
	if len(d.unflushed) == 0 {
		return nil
	}
	name := journalName(d.state.sequence + 1)
	if err := d.writeJSON(name, store.New, journalEntry{FormatVersion: FormatVersion}, linejson.Of("records", d.unflushed)); err != nil {
		return err
	}
	d.state.sequence++
	d.state.journal = append(d.state.journal, name)
	d.unflushed = nil
	return nil
}

// A derived file that must come first in its folder has zeros before its number.
const (
	filePrefix  = "part-"
	firstPrefix = filePrefix + "00000000-"
)

// nextFile names a file. No name is ever given twice, so a deletion is safe to repeat.
func (d *Dataset) nextFile(table int, folder string, role Role) string {
	d.state.lastFile++
	name := fmt.Sprintf("%s%08d", filePrefix, d.state.lastFile)
	if role == RoleSchema || role == RoleHead {
		name = fmt.Sprint(firstPrefix, d.state.lastFile)
	}
	return path.Join(d.tables[table].name, folder, name+d.opts.Writer.Extension())
}

func fileNumber(name string) int64 {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	n, _ := strconv.ParseInt(stem[strings.LastIndexByte(stem, '-')+1:], 10, 64)
	return n
}
