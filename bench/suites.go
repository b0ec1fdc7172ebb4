package main

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkshred/bulkshred/testdata/gen/feed"
)

var suiteNames = []string{"orders", "shapes", "corpus", "features"}

// The targets: bulkshred's time over that of a yardstick.
const (
	plainTarget      = 1.0 / 4 // gosax + parquet-go
	compressedTarget = 1.0 / 3 // the same
	markupTarget     = 2.0     // tokenising alone
	textTarget       = 1.3     // compressing the text alone
	splitTarget      = 3.0     // cp
	tinySeconds      = 0.020
)

const subject = "bulkshred"

func (b *bench) allRows() []row {
	return slices.Concat(b.orderRows(), b.shapeRows(), b.corpusRows(), b.featureRows())
}

func (b *bench) feed(shape string, o feed.Options) func() (input, error) {
	return func() (input, error) { return b.generate(shape, o) }
}

func (b *bench) orderRows() []row {
	packed := func(name, compression string, target float64) row {
		o := feed.Options{Records: b.orders, Compression: compression}
		return row{"orders", name, b.feed("orders", o), func(in input) ([]contender, error) {
			all := []contender{
				b.shred(in),
				b.gosax(in, target),
				b.peer("pugixml + Parquet C++", "pugixml", in, b.out("lines"), strconv.Itoa(max(2, runtime.GOMAXPROCS(0)))),
				slowly(b.peer("encoding/xml + parquet-go", "encodingxml", in, b.out("lines", "part.parquet"))),
				slowly(b.peer("lxml + pyarrow", "lxml", in, b.out("lines", "part.parquet"))),
			}
			if compression == "" {
				all = append(all, slowly(b.peer("Spark, JVM start included", "spark", in, b.out("lines"))))
			}
			return all, nil
		}}
	}
	return []row{packed("plain", "", plainTarget), packed("gzip", "gzip", compressedTarget), packed("zstd", "zstd", compressedTarget)}
}

func (b *bench) shapeRows() []row {
	sized := feed.Options{Size: b.size}
	var rows []row
	add := func(name, shape string, o feed.Options, contenders func(input) ([]contender, error)) {
		rows = append(rows, row{"shapes", name, b.feed(shape, o), contenders})
	}
	for _, shape := range []string{"votes", "osm", "iso20022", "pubmed", "wide", "unique", "non-ascii", "minified", "rejects"} {
		add(shape, shape, sized, b.againstTokens)
	}
	for _, shape := range []string{"posts", "wiki"} {
		add(shape, shape, sized, b.againstCompression)
	}
	for _, e := range []struct{ encoding, shape string }{{"utf-16", "minified"}, {"latin-1", "accents"}} {
		add(e.encoding, e.shape, feed.Options{Size: b.size, Encoding: e.encoding}, func(in input) ([]contender, error) {
			twin, err := b.generate(e.shape, sized) // gosax reads only UTF-8
			yardstick := tokens(twin)
			yardstick.name += ", on UTF-8"
			return []contender{b.shred(in), yardstick}, err
		})
	}
	for _, compression := range []string{"bgzf", "zstd-frames"} {
		add(compression, "orders", feed.Options{Records: b.orders, Compression: compression}, func(in input) ([]contender, error) {
			return []contender{b.shred(in), b.gosax(in, compressedTarget)}, nil
		})
	}
	add("small-files", "documents", feed.Options{Records: max(1, b.size/1500)}, func(in input) ([]contender, error) {
		return []contender{b.shred(in), {name: "reading alone", program: "readfiles", args: []string{in.path}}}, nil
	})
	add("10kb", "tiny", feed.Options{}, func(in input) ([]contender, error) {
		c := b.shred(in)
		c.maxSeconds = tinySeconds
		return []contender{c}, nil
	})
	return rows
}

// usptoOnce maps each value once, as the yardstick compresses it once.
const usptoOnce = "uspto-once"

func (b *bench) corpusRows() []row {
	var rows []row
	for _, f := range []struct {
		name, file, dtd string
		against         func(input) ([]contender, error)
	}{
		{"medline", "pubmed/medline16n0902.xml.gz", "", b.againstTokens},
		{"se-votes", "stackexchange/Votes.xml", "", b.againstTokens},
		{"se-badges", "stackexchange/Badges.xml", "", b.againstTokens},
		{"openstreetmap", "osm/benchmark.osm", "", b.againstTokens},
		{"dblp", "dblp/dblp-soc-papers.xml", "dblp/dblp.dtd", b.againstTokens},
		{"camt.053", "iso20022/camt053.v8.xml", "", b.againstTokens},
		{"sec-13f", "sec-13f/information_table.xml", "", b.againstTokens},
		{"gpx", "gpx/korita-zbevnica.gpx", "", b.againstTokens},
		{"jmdict", "jmdict/JMdict_mini.xml", "", b.againstTokens},
		{"kanjidic", "jmdict/kanjidic2_mini.xml", "", b.againstTokens},
		{"se-posts", "stackexchange/Posts.xml", "", b.againstCompression},
		{"uspto", "uspto/ipg050104.small.xml", "", b.againstCompression},
		{usptoOnce, "uspto/ipg050104.small.xml", "", b.againstCompression},
		{"wikipedia", "mediawiki/enwiki-pages-articles1-shortened.xml.bz2", "", b.againstCompression},
	} {
		rows = append(rows, row{"corpus", f.name, func() (input, error) {
			in, err := b.repeat(f.file, f.dtd)
			if err != nil {
				return in, err
			}
			mapping, err := b.bulkshred(append([]string{"infer", in.path}, in.args...)...)
			if err == nil && f.name == usptoOnce {
				mapping, err = withoutTextOfXML(mapping)
			}
			if err != nil {
				return in, err
			}
			return in, os.WriteFile(in.mapping, []byte(mapping), 0o644)
		}, f.against})
	}
	return rows
}

func (b *bench) featureRows() []row {
	var rows []row
	add := func(name string, contenders func(input) ([]contender, error)) {
		rows = append(rows, row{"features", name, b.feed("orders", feed.Options{Records: b.orders}), func(in input) ([]contender, error) {
			all, err := contenders(in)
			if err != nil {
				return all, err
			}
			api := all[0]
			api.name, api.program = "the Go API", "api"
			return slices.Insert(all, 1, api), nil
		}})
	}
	anyTable := func(in input) []table { return []table{{"", in.truth.Rows["lines"], "qty * price", in.truth.Sum}} }

	add("mapped", b.againstTokens)
	add("inferred", func(in input) ([]contender, error) {
		in.mapping, in.tables = "", anyTable(in)
		return b.againstTokens(in)
	})
	add("nested", func(in input) ([]contender, error) {
		in.mapping = "bench/mappings/nested.yaml"
		in.tables = []table{{"orders", in.truth.Records, "list_sum([l.qty * l.price FOR l IN lines])", in.truth.Sum}}
		return b.againstTokens(in)
	})
	add("partitioned", func(in input) ([]contender, error) {
		in.mapping = filepath.Join(b.scratch, "partitioned.yaml")
		return []contender{b.shred(in), tokens(in)}, os.WriteFile(in.mapping, []byte(partitionedMapping()), 0o644)
	})
	add("csv", func(in input) ([]contender, error) {
		in.args = []string{"--format", "csv"}
		return b.againstTokens(in)
	})
	add("infer", func(in input) ([]contender, error) {
		return []contender{cli(func() error {
			if _, err := b.bulkshred("shred", in.path, "-m", b.stdoutPath(), "-o", b.out()); err != nil {
				return err
			}
			return checkTables(b.out(), anyTable(in))
		}, "infer", in.path), tokens(in)}, nil
	})
	add("verify", func(in input) ([]contender, error) {
		dataset := filepath.Join(b.scratch, "dataset")
		_, err := b.bulkshred("shred", in.path, "-m", in.mapping, "-o", dataset)
		yardstick := tokens(in)
		yardstick.maxRatio = 0 // verify's reader is plain on purpose, and has no target
		return []contender{cli(nil, "verify", dataset), yardstick}, err
	})
	add("split", func(in input) ([]contender, error) {
		check := func() error { return checkPieces(b.out(), in.truth.Records) }
		return []contender{
			cli(check, "split", in.path, "-o", b.out(), "--compression", "none"),
			{name: "cp", program: "cp", args: []string{in.path, b.out()}, folder: b.out(), check: check, maxRatio: splitTarget},
			slowly(contender{name: "xml_split", program: "xml_split", args: []string{"-s", "16Mb", "-b", b.out("piece"), in.path}, folder: b.out(), check: check}),
		}, nil
	})
	return rows
}

// partitionedMapping is a hard case: orders come in no order of date, so each chunk feeds all 365 partitions.
func partitionedMapping() string {
	return strings.Replace(feed.Orders().Mapping(), "    columns:", "    partition_by: [placed]\n    columns:", 1)
}

func cli(check func() error, args ...string) contender {
	return contender{name: subject, program: "bulkshred", args: args, check: check}
}

func (b *bench) shred(in input) contender {
	c := cli(func() error { return checkTables(b.out(), in.tables) }, append([]string{"shred", in.path, "-o", b.out()}, in.args...)...)
	if in.mapping != "" {
		c.args = append(c.args, "-m", in.mapping)
	}
	if in.truth.Rejected > 0 {
		c.exit = 3
	}
	return c
}

// peer is a program that was written for the orders feed alone.
func (b *bench) peer(name, program string, in input, args ...string) contender {
	return contender{
		name: name, program: program, args: append([]string{in.path}, args...), folder: b.out("lines"),
		check: func() error { return checkTables(b.out(), in.tables) },
	}
}

func (b *bench) gosax(in input, target float64) contender {
	c := b.peer("gosax + parquet-go", "gosax", in, b.out("lines", "part.parquet"))
	c.maxRatio = target
	return c
}

func slowly(c contender) contender {
	c.slow = true
	return c
}

func tokens(in input) contender {
	return contender{name: "gosax tokenising alone", program: "tokens", args: []string{in.path}, maxRatio: markupTarget}
}

func (b *bench) againstTokens(in input) ([]contender, error) {
	return []contender{b.shred(in), tokens(in)}, nil
}

func (b *bench) againstCompression(in input) ([]contender, error) {
	text, err := b.textOf(in.path)
	return []contender{b.shred(in), {
		name: "zstd on the text alone", program: "compress", args: []string{text, b.out("text.zst")}, folder: b.out(), maxRatio: textTarget,
	}}, err
}
