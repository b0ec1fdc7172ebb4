package dataset

import (
	"github.com/bulkshred/bulkshred/writer"
)

// derive brings the files with a Role up to date.
func (d *Dataset) derive(schemas bool) error {
	r := &record{}
	for i, known := range d.state.current.tables {
		t := d.tables[i]
		var derived []FileEntry
		var folders []string
		for _, f := range known.sortedFiles() {
			if f.Role == "" {
				folders = append(folders, folderOf(f.Path))
			} else {
				derived = append(derived, f)
			}
		}
		p := publication{Table: i}
		schema, rows := t.schema, (*writer.Batch)(nil)
		var sources sourceList
		switch {
		case i == len(d.tables)-1:
			if rows, sources = d.droppedRows(); rows != nil {
				p.File.Role = RoleDropped
			}
		case len(folders) == 0 && schemas:
			p.File.Role = RoleSchema
		case len(folders) > 0 && t.router != nil && d.opts.Writer.Format == writer.Parquet:
			if p.Folder, schema = t.router.head(folders); schema != nil {
				p.File.Role = RoleHead
			}
		}
		wanted := p.File.Role != ""
		for _, f := range derived {
			if f.Role == p.File.Role && f.Role != RoleDropped && folderOf(f.Path) == p.Folder {
				wanted = false
			} else {
				r.Withdraw = append(r.Withdraw, f.Path)
			}
		}
		if !wanted {
			continue
		}
		p.File.Path = d.nextFile(i, p.Folder, p.File.Role)
		totals, err := d.stage(&p, schema, sources, func(file *writer.File) error {
			if rows == nil {
				return nil
			}
			return file.Append(rows).Do()
		})
		if err != nil {
			return err
		}
		if rows != nil {
			p.File.Totals = totals
		}
		r.Publish = append(r.Publish, p)
	}
	return d.log(r)
}

func (d *Dataset) droppedRows() (*writer.Batch, sourceList) {
	var rejects []Reject
	var sources sourceList
	for _, entry := range d.state.current.incomplete() {
		if entry.Dropped != nil {
			rejects = append(rejects, *entry.Dropped)
			sources.add(entry.Name)
		}
	}
	return rejectsBatch(rejects), sources
}
