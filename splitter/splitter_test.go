package splitter

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bulkshred/bulkshred/scanner"
)

// tally is the work that reading a document took.
type tally struct {
	verdicts [Held + 1]int
	scanned  int // bytes
	read     int
}

func (work *tally) from(text string) io.ReaderAt {
	return countingReader{strings.NewReader(text), &work.read}
}

type countingReader struct {
	io.ReaderAt
	read *int
}

func (r countingReader) ReadAt(p []byte, offset int64) (int, error) {
	*r.read += len(p)
	return r.ReaderAt.ReadAt(p, offset)
}

// prove scans all chunks, and checks that the tapes cover the text once.
func (work *tally) prove(t *testing.T, g *Guide, s *Splitter, text string) {
	t.Helper()
	scan := scanner.New(scanner.Options{Limits: scanner.DefaultLimits, Recover: true, Classify: func(n *scanner.Node) scanner.Role {
		if n.Local == "r" {
			return scanner.Record
		}
		return scanner.Wrapper
	}})
	proof := g.Proof(Position{Line: 1}, scanner.Options{Limits: scanner.DefaultLimits, Recover: true})
	var covered strings.Builder
	for c := new(Chunk); !c.Last || proof.Behind(); {
		next := s.Next
		if proof.Behind() {
			next = proof.Again
		}
		if err := errors.Join(next(c), c.Load()); err != nil {
			t.Fatal(err)
		}
		verdict, err := proof.Judge(c)
		if err != nil {
			t.Fatal(err)
		}
		if work.verdicts[verdict]++; verdict == Held {
			continue
		}
		tape, err := scan.Scan(scanner.Input{Text: c.Text, In: c.In, Follows: c.Follows, Endless: c.Endless})
		if err != nil {
			t.Fatal(err)
		}
		work.scanned += tape.Size
		covered.Write(tape.Buf[:tape.Scanned])
		proof.Advance(c, tape)
	}
	if covered.String() != text || !proof.Clean() || proof.Offset != int64(len(text)) || proof.Line != int64(1+strings.Count(text, "\n")) {
		t.Fatalf("the tapes cover %d of %d bytes, and end at %+v", covered.Len(), len(text), proof.Position)
	}
}

// both reads the text as a file and as a stream.
func both(t *testing.T, text string, size, reach int) (file, stream tally) {
	t.Helper()
	g := NewGuide(size, reach)
	file.prove(t, g, g.File(file.from(text), 0, int64(len(text)), int64(len(text)), nil), text)
	g = NewGuide(size, reach)
	stream.prove(t, g, g.Stream(iotest.HalfReader(strings.NewReader(text)), nil), text)
	return file, stream
}

func TestRegularFeedsAreGuessedRight(t *testing.T) {
	for _, record := range []string{"<r><v>1</v><rr/></r>", "\n <r>\n  <r>nested</r>\n </r>", "\r\n\t<r x='1'/>"} {
		file, stream := both(t, "<a>"+strings.Repeat(record, 5000)+"</a>", 1000, 1<<20)
		if v := file.verdicts; v != stream.verdicts || v[Proved] < 10*(v[Rescan]+v[Held]) {
			t.Errorf("%q gives the verdicts %v, and %v as a stream", record, v, stream.verdicts)
		}
	}
}

func TestWorkIsLinear(t *testing.T) {
	lead, long := "<a>"+strings.Repeat("<r>1</r>", 50), strings.Repeat("0123456789", 20_000)
	for name, rest := range map[string]string{
		"text":             "<r>" + long + "</r>",
		"attribute":        "<r x='" + long + "'/>",
		"comment":          "<!--" + long + "-->",
		"false boundaries": "<![CDATA[" + strings.Repeat("<r>1</r>", 20_000) + "]]>",
		"namesakes":        "<r>" + strings.Repeat("<r>1</r>", 20_000) + "</r>",
	} {
		text := lead + rest + "</a>"
		for _, size := range []int{1, 1000, 10 << 30} {
			file, stream := both(t, text, size, 1<<20)
			if max(file.scanned, stream.scanned) > 4*len(text) || size > 1 && file.read > 5*len(text) {
				t.Errorf("%s, in chunks of %d: %d bytes take %+v, and %+v as a stream", name, size, len(text), file, stream)
			}
		}
	}
}

func TestWorkOnUnclosedRecordsIsLinear(t *testing.T) {
	text := "<a>" + strings.Repeat("<r>"+strings.Repeat("<r>0123456789</r>", 500), 800) + "</a>"
	for _, size := range []int{1000, DefaultChunkSize} {
		if file, stream := both(t, text, size, 1<<20); max(file.scanned, stream.scanned) > 4*len(text) {
			t.Errorf("in chunks of %d, %d bytes take %+v, and %+v as a stream", size, len(text), file, stream)
		}
	}
}

func TestReadErrors(t *testing.T) {
	var c Chunk
	err := NewGuide(100, 0).File(strings.NewReader("<a/>"), 0, 50, 50, nil).Next(&c)
	if err = errors.Join(err, c.Load()); err == nil || !strings.Contains(err.Error(), "became shorter") {
		t.Errorf("a file that shrinks gives %v", err)
	}
	if err = NewGuide(100, 0).Stream(iotest.ErrReader(io.ErrUnexpectedEOF), nil).Next(&c); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a stream that breaks off gives %v", err)
	}
}
