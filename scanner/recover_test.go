package scanner

import (
	"slices"
	"strings"
	"testing"
)

const declaration = `<?xml version="1.0"?>`

// In each text, «» mark what is skipped.
var damaged = []string{
	`<a><r>1</r>«<r>x & y</r>»<r>2</r></a>`,
	`<a>«<r>1 < 2 <b 3</r>» <r/></a>`,
	`<a>«<r x="<"/>» <r/></a>`,
	`<a>«<r x="1<b"/>» <other/><r/></a>`,
	`<a>«<r x="1/>» <other>1</other><r/></a>`,
	`<a>«<r x="1><b>2</b></r>» <r x="2"/></a>`,
	`<a>«<r x=1">2</r>» <r/></a>`,
	`<a>«<r><b>1</r>» <r/></a>`,
	`<a>«<r><b>1</c></r>» <r/></a>`,
	`<a>«<r><b>1</b>» <r>2</r><r>3</r></a>`,
	`<a><r/>«<r><b>1</b>» </a>`,
	`<a>«<r>1»«<r>2»«<r>3»<r>4</r>«<r>5»</a>`,
	`<a>«<r>1</rr>» <other/> <r>2</r></a>`,
	`<a>«<r>1</r» <r>2</r></a>`,
	`<a>«<r>&<r>nested</r><r/><a>parent</a><!-- </r> --><![CDATA[<r>]]></r>» <r/></a>`,
	"<a>«<r>\xFF</r>»«<r x='\x01'/>»<r/></a>",
	`<a>«<r>&<!--></r>--></r>»<r/></a>`,
	`<a>«<r x="1" x="2"/>»«<r><p:b/></r>»«<p:r>1</p:r>»<r/></a>`,
	`<a><r/> «junk & more»<r/>«</stray>»<r/></a>`,
	`«junk»<a><r/></a>«junk»`,
	`<a><r/>«<r><b>1»`,
	`<a><r/>«<r x="»`,
	`<a><r/>«»`,
	`<a><r/>«</a»`,
	`<a><r/>«<r><b>1»` + "\n" + declaration + `<a><r/></a>`,
	`<a><r/>«»` + declaration + `<a><r/></a>`,
	`<a><r/>«</a»` + declaration + `<a><r/></a>`,
	declaration + `«<a x="1»` + declaration + `<a><r/></a>`,
	`«` + declaration + `<!DOCTYPE a [<!ENTITY e '<b/>'>]>» ` + declaration + `<a><r/></a>«` + declaration + `»`,
	`«<?xml vers»` + declaration + `<a><r/></a>«<?xml vers»`,
	`<!DOCTYPE a [<!ENTITY e "<b>">]><a>«<r>&e;</r>»<r/></a>`,
}

// These are for twoKinds.
var damagedAmongKinds = []string{
	`<a>«<r>1<b/>» <q>2</q><q/><r/></a>`,
	`<a>«<r><b><q>child</q></b>»<q>2</q></a>`,
	`<a>«<r><q>child</q><b/>»<r/></a>`,
	`<a>«<r>&<q>child</q></r>»<q/></a>`,
	`<a>«<rr x="1"><b>&</b></r>» <r/></a>`,
	`<a>«<rx="1"><b/></r>» <r/><q/></a>`,
	`<a>«<z& x="1"><r>child</r></q>»«<z&>1</r>» <r/></a>`,
	`<a>«<r:x="1"><b/></r>» <r/></a>`,
	`<a>«<junk &>» <r>1</r><q/></a>`,
	`<a>«<other &><r>child</r></other>» <r/></a>`,
	`<a><x><y>«</z>»«</x>»<r/></a>`,
}

func TestRecovery(t *testing.T) {
	wantSkips(t, records, damaged)
	wantSkips(t, twoKinds, damagedAmongKinds)
}

func wantSkips(t *testing.T, classify func(*Node) Role, texts []string) {
	options := Options{Limits: DefaultLimits, Classify: classify, Recover: true}
	for _, marked := range texts {
		tape, err := New(options).Scan(whole(strings.NewReplacer("«", "", "»", "").Replace(marked)))
		var got, want []string
		depth := 0
		for c := (Cursor{}); c != tape.End(); c = tape.Next(c) {
			switch tape.Event(c).Kind {
			case Skip:
				got = append(got, string(tape.Bytes(c)))
			case Open:
				depth++
			case Close:
				depth--
			default:
			}
		}
		for _, part := range strings.Split(marked, "«")[1:] {
			skipped, _, _ := strings.Cut(part, "»")
			want = append(want, skipped)
		}
		if err != nil || !slices.Equal(got, want) || len(tape.Faults) != len(want) || depth != 0 || tape.Scanned != tape.Size {
			t.Errorf("%q gives %q, %v", marked, render(tape), err)
		}
	}
}

func TestRecoveryInLongFeeds(t *testing.T) {
	options := testOptions()
	options.Recover = true
	tree := "<r>" + strings.Repeat("<r><r/></r>", maxNamesakes) + "</r>"
	for name, c := range map[string]struct {
		text          string
		good, skipped int
	}{
		"no end tags":        {strings.Repeat("<r><v>1</v>", 3000), 0, 3000},
		"every other":        {strings.Repeat("<r>1<r>2</r>", 3000), 3000, 3000},
		"misspelt":           {strings.Repeat("<r>1</x><q>2</y><p/>", 1000), 1000, 2000},
		"a rare kind":        {"<q>1</x>" + strings.Repeat("<r/>", 2*maxStrangers), 2 * maxStrangers, 1},
		"before large trees": {"<r>&" + tree + "<r>1</x>" + tree + tree, 3, 2},
	} {
		tape, err := New(options).Scan(whole("<a>" + c.text + "</a>"))
		good := 0
		for at := (Cursor{}); at != tape.End(); at = tape.Next(at) {
			if e := tape.Event(at); e.Kind == Open && e.Node.Record == e.Node {
				good++
			}
		}
		if err != nil || good != c.good || len(tape.Faults) != c.skipped {
			t.Errorf("%s: %d records and %d skips, want %d and %d: %v", name, good, len(tape.Faults), c.good, c.skipped, err)
		}
	}
}

func TestFaultsThatCannotBeSkipped(t *testing.T) {
	options := testOptions()
	options.Recover, options.Limits.RecordSize = true, 100
	options.Classify = func(n *Node) Role {
		if n.Local == "header" {
			return Whole
		}
		return records(n) | Wrapper
	}
	wantFault(t, options, `<a><header>^&</header><r/></a>`, "does not begin a reference")
	wantFault(t, options, `<a x=^1><r/></a>`, "must be in quotes")
	wantFault(t, options, `<!DOCTYPE a [^x]><a/>`, "the DTD is malformed")
	wantFault(t, options, `<a>^<r>`+strings.Repeat("x", 100)+`</r></a>`, "larger than the limit")
}
