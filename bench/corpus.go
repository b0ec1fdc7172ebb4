package main

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

const corpus = "../shared/corpus"

// repeat returns a public feed with its records repeated up to the chosen size, and its inferred mapping.
func (b *bench) repeat(file, dtd string) (input, error) {
	records, counts, err := listedRecords(file)
	if err != nil {
		return input{}, err
	}
	data, err := readInflated(filepath.Join(corpus, "feeds", file))
	if err != nil {
		return input{}, err
	}
	start, end := recordSpan(data, records)
	if start >= end {
		return input{}, fmt.Errorf("%s has no records at %s", file, records)
	}
	times := b.size/int64(end-start) + 1
	name := fmt.Sprintf("corpus-%d-%s", b.size, strings.ReplaceAll(file, "/", "-"))
	in := input{path: filepath.Join(b.work, name+".xml"), mapping: filepath.Join(b.scratch, name+".yaml")}
	in.truth.Bytes = int64(len(data)) + (times-1)*int64(end-start)
	for _, count := range counts {
		in.tables = append(in.tables, table{Rows: count * times})
	}
	if dtd != "" {
		in.args = []string{"--dtd", filepath.Join(corpus, "feeds", dtd)}
	}
	err = b.cached(in.path, func(w *bufio.Writer) error {
		_, _ = w.Write(data[:start]) // the last write reports any failure
		for range times {
			_, _ = w.Write(data[start:end])
		}
		_, err := w.Write(data[end:])
		return err
	})
	return in, err
}

// withoutTextOfXML drops from a mapping the columns of text that an xml column holds too.
func withoutTextOfXML(yaml string) (string, error) {
	m, err := mapping.Parse("inferred.yaml", []byte(yaml))
	if err != nil {
		return "", err
	}
	for i := range m.Tables {
		t, kept := &m.Tables[i], map[string]bool{}
		for _, c := range t.Columns {
			kept[c.Path.String()] = kept[c.Path.String()] || c.Form == mapping.XML
		}
		t.Columns = slices.DeleteFunc(t.Columns, func(c mapping.Column) bool { return c.Form == mapping.Text && kept[c.Path.String()] })
	}
	return string(m.YAML("")), nil
}

// listedRecords looks up a feed's record paths and their counts.
func listedRecords(file string) (paths []string, counts []int64, err error) {
	const folder, name, recordPaths, recordCounts = 0, 1, 6, 7
	list, err := os.ReadFile(filepath.Join(corpus, "SOURCES.tsv"))
	if err != nil {
		return nil, nil, err
	}
	for line := range strings.Lines(string(list)) {
		fields := strings.Split(line, "\t")
		if len(fields) <= recordCounts || fields[folder]+"/"+fields[name] != "feeds/"+file {
			continue
		}
		for text := range strings.SplitSeq(fields[recordCounts], " | ") {
			count, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return nil, nil, err
			}
			counts = append(counts, count)
		}
		return strings.Split(fields[recordPaths], " | "), counts, nil
	}
	return nil, nil, fmt.Errorf("%s is not in SOURCES.tsv", file)
}

// recordSpan runs from the first record to the last end tag of the records' parent. Roots repeat with their prolog.
func recordSpan(data []byte, records []string) (start, end int) {
	parent := path.Base(path.Dir(records[0]))
	if parent == "/" {
		return 0, len(data)
	}
	var names []string
	for _, record := range records {
		names = append(names, regexp.QuoteMeta(path.Base(record)))
	}
	body := max(0, bytes.Index(data, []byte("<"+parent))) // comments in a DTD may hold examples
	first := regexp.MustCompile(`<(` + strings.Join(names, "|") + `)[\s>]`).FindIndex(data[body:])
	if first == nil {
		return 0, 0
	}
	return body + first[0], bytes.LastIndex(data, []byte("</"+parent+">"))
}

func readInflated(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var r io.Reader = f
	switch filepath.Ext(name) {
	case ".bz2":
		r = bzip2.NewReader(f)
	case ".gz":
		if r, err = gzip.NewReader(f); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(r)
}
