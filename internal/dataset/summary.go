package dataset

import (
	"slices"
)

// Summary says what one run did. A source that it resumed counts in full.
type Summary struct {
	SourcesDone    int
	SourcesSkipped int // an earlier run finished them
	SourcesDropped int
	SourcesFailed  int
	Records        Records
	Tables         []TableSummary // in the mapping's order
	Rejects        TableSummary
	Unmapped       []PathCount
	UnmappedOther  int64
	// Manifest is the whole dataset after the run, without its Sources. It is nil after a dry run,
	// a task, a failed replacement and an error.
	Manifest *Manifest

	unmapped pathCounts
	files    map[string]TableSummary
}

// TableSummary counts the rows that a run gave a table, and the files it published.
type TableSummary struct {
	Name  string
	Rows  int64
	Files int
	Bytes int64
}

func (s *Summary) countFiles(l *ledger, published []publication) {
	if s.files == nil {
		s.files = map[string]TableSummary{}
	}
	for _, p := range published {
		name := l.tables[p.Table].name
		s.files[name] = TableSummary{Files: s.files[name].Files + 1, Bytes: s.files[name].Bytes + p.File.Bytes}
	}
}

func (d *Dataset) summarise() Summary {
	s, l := d.summary, d.state.current
	counted := l.complete[min(d.firstComplete, len(l.complete)):]
	if d.planned == nil && d.task == nil {
		counted = nil
	}
	counted = slices.DeleteFunc(slices.Clone(counted), (*SourceEntry).PassedOver)
	s.SourcesDone, s.SourcesDropped = len(counted), len(d.dropped)
	if d.task != nil {
		for _, p := range l.progress {
			counted = append(counted, &p.Source)
			s.unmapped.merge(p.Unmapped)
		}
	}
	for _, t := range d.tables {
		files := s.files[t.name]
		s.Tables = append(s.Tables, TableSummary{Name: t.name, Files: files.Files, Bytes: files.Bytes})
	}
	for _, entry := range counted {
		s.Records.add(entry.Records)
		for i, rows := range entry.Rows {
			s.Tables[i].Rows += rows
		}
	}
	last := len(s.Tables) - 1
	s.Tables, s.Rejects = s.Tables[:last], s.Tables[last]
	s.Rejects.Rows = s.Records.Rejected
	s.Unmapped, s.UnmappedOther = s.unmapped.sorted()
	s.unmapped, s.files = nil, nil
	return s
}
