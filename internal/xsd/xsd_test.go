package xsd

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred/internal/infer"
	"github.com/bulkshred/bulkshred/internal/infer/infertest"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/internal/testenv"
)

func wrap(attrs, body string) string {
	return `<schema xmlns="http://www.w3.org/2001/XMLSchema" xmlns:t="urn:t" xmlns:o="urn:o" ` + attrs + `>` + body + `</schema>`
}

func inT(body string) string {
	return wrap(`targetNamespace="urn:t" elementFormDefault="qualified"`, body)
}

// list declares <items> with any number of <item> of the type t:T.
const list = `<element name="items"><complexType><sequence><element name="item" type="t:T" maxOccurs="unbounded"/></sequence></complexType></element>`

func fields(body string) string {
	return list + `<complexType name="T"><sequence>` + body + `</sequence></complexType>`
}

// load writes the files, which are names and texts in turn, and loads the first.
func load(t testing.TB, roots []string, files ...string) (*infer.Model, error) {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load([]string{filepath.Join(dir, files[0])}, roots)
}

func mapped(t *testing.T, model *infer.Model, err error) *mapping.Mapping {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	m, err := infer.Mapping(model, infer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestStructure(t *testing.T) {
	for _, c := range []struct {
		name, schema string
		more         []string
		want         string // the outline, from the table of <item> on
	}{
		{name: "repetition", schema: fields(`
			<choice><element name="a" type="int"/><sequence><element name="a" type="int"/><element name="b" type="date"/></sequence></choice>
			<sequence maxOccurs="3"><choice><element name="c" type="string"/></choice></sequence>
			<element name="d" type="string"/><element name="e" type="string" maxOccurs="0"/><element name="d" type="string"/>`),
			want: "item: id parent_id position a:int64 b:date\nc: id parent_id position c\nd: id parent_id position d"},
		{name: "groups and refs", schema: list + `
			<complexType name="T"><group ref="t:G"/><attributeGroup ref="t:A"/></complexType>
			<group name="G"><all><element ref="t:n" minOccurs="0"/></all></group><element name="n" type="boolean" nillable="true"/>
			<attributeGroup name="A"><attribute ref="t:k"/><attribute ref="xml:lang"/></attributeGroup><attribute name="k" type="long"/>`,
			want: "item: id parent_id position k:int64 lang n:bool"},
		{name: "extension, restriction and xsi:type", schema: list + `
			<complexType name="B"><sequence><element name="a" type="int" maxOccurs="9"/></sequence><attribute name="x"/><attribute name="y"/></complexType>
			<complexType name="T"><complexContent><restriction base="t:B"><sequence><element name="a" type="int"/></sequence>
				<attribute name="y" use="prohibited"/></restriction></complexContent></complexType>
			<complexType name="E"><complexContent><extension base="t:T"><sequence><element name="cost"><complexType><simpleContent>
				<extension base="double"><attribute name="unit"/></extension></simpleContent></complexType></element></sequence></extension></complexContent></complexType>`,
			want: "item: id parent_id position type x a:int64 cost:float64 cost_unit"},
		{name: "substitution group", schema: fields(`<element ref="t:head"/>`) + `<element name="head" type="date" abstract="true"/>
			<element name="a" substitutionGroup="t:head"/><element name="b" substitutionGroup="t:a"/>`,
			want: "item: id parent_id position a:date b:date"},
		{name: "kept whole", schema: fields(`
			<element name="text"><complexType mixed="true"><sequence><element name="b" type="string" maxOccurs="9"/></sequence></complexType></element>
			<element name="extra"><complexType><sequence><any maxOccurs="unbounded"/></sequence></complexType></element>
			<element name="untyped"/><element name="next" type="t:T" minOccurs="0"/>`),
			want: "item: id parent_id position text text_xml:xml extra:xml untyped:xml next:xml"},
		{name: "chameleon include, and import", schema: `<include schemaLocation="c%20d.xsd"/><import namespace="urn:o" schemaLocation="https://example.invalid/o.xsd"/>` +
			fields(`<element name="a" type="t:C"/><element ref="o:b"/>`),
			more: []string{
				"c d.xsd", `<x:schema xmlns:x="http://www.w3.org/2001/XMLSchema"><x:include schemaLocation="main.xsd"/><x:simpleType name="C"><x:restriction base="D"/></x:simpleType>
					<x:simpleType name="D"><x:restriction base="x:date"/></x:simpleType></x:schema>`,
				"o.xsd", wrap(`targetNamespace="urn:o"`, `<element name="b" type="int"/><element name="unused" type="t:T"/>`),
			},
			want: "item: id parent_id position a:date b:int64"},
		{name: "an import that is not at hand", schema: `<import namespace="urn:o" schemaLocation="https://example.invalid/o.xsd"/>` + fields(`<element ref="o:b"/>`),
			want: "item: id parent_id position b:xml"},
		{name: "redefine", schema: `<redefine schemaLocation="old.xsd"><complexType name="T"><complexContent><extension base="t:T">
			<attribute name="new"/></extension></complexContent></complexType></redefine>`,
			more: []string{"old.xsd", inT(fields(`<element name="old" type="int"/>`))},
			want: "item: id parent_id position new old:int64"},
	} {
		t.Run(c.name, func(t *testing.T) {
			model, err := load(t, nil, append([]string{"main.xsd", inT(c.schema)}, c.more...)...)
			if got, want := infertest.Outline(mapped(t, model, err)), "/items/item\nitems: id schema_location\n"+c.want; got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestSimpleTypes(t *testing.T) {
	restrict := func(base, facets string) string {
		return `<restriction base="` + base + `">` + facets + `</restriction>`
	}
	for _, c := range [][2]string{
		{restrict("decimal", `<totalDigits value="10"/><fractionDigits value="2"/>`), "decimal(12,2)"},
		{restrict("decimal", `<totalDigits value="15"/><fractionDigits value="0"/>`), "int64"},
		{restrict("decimal", `<minInclusive value="-90"/><maxInclusive value="90"/><fractionDigits value="7"/>`), "decimal(9,7)"},
		{restrict("decimal", `<totalDigits value="50"/>`), "string"},
		{restrict("decimal", ""), "decimal(38,18)"},
		{restrict("integer", `<totalDigits value="25"/>`), "decimal(25,0)"},
		{restrict("integer", `<pattern value="\d{5}"/>`), "string"},
		{restrict("unsignedLong", ""), "decimal(20,0)"},
		{restrict("dateTime", ""), "string"},
		{restrict("dateTime", `<pattern value=".*Z"/>`), "timestamptz"},
		{restrict("base64Binary", ""), "binary"},
		{`<list itemType="int"/>`, "string"},
		{`<union memberTypes="int short"/>`, "int64"},
		{`<union memberTypes="int date"/>`, "string"},
		{`<union memberTypes="int"><simpleType>` + restrict("string", "") + `</simpleType></union>`, "string"},
	} {
		model, err := load(t, nil, "main.xsd", inT(fields(`<element name="v"><simpleType>`+c[0]+`</simpleType></element>`)))
		if got := mapped(t, model, err).Tables[1].Columns[3].TypeName(); got != c[1] {
			t.Errorf("%s gives %s, want %s", c[0], got, c[1])
		}
	}
}

func TestDataSettlesDateTime(t *testing.T) {
	model, err := load(t, nil, "main.xsd", inT(fields(`<element name="a" type="dateTime"/><element name="b" type="dateTime"/>`)))
	if err != nil {
		t.Fatal(err)
	}
	model.Refine(infertest.Model(t, `<items xmlns="urn:t"><item><a>2026-01-02T03:04:05Z</a><b>2026-01-02T03:04:05</b></item></items>`))
	if got := infertest.Outline(mapped(t, model, nil)); !strings.HasSuffix(got, "a:timestamptz b:timestamp") {
		t.Error(got)
	}
}

func TestRoots(t *testing.T) {
	schema := inT(fields(`<element ref="t:part"/>`) + `<element name="part" type="t:T"/><element name="reply" type="t:T"/><element name="note" type="string"/>`)
	for _, c := range []struct {
		roots []string
		want  string
	}{{nil, "items reply "}, {[]string{"part"}, "part "}} {
		model, err := load(t, c.roots, "main.xsd", schema)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, root := range model.Roots {
			got += root.Name.Local + " "
		}
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	if _, err := load(t, []string{"x"}, "main.xsd", schema); err == nil || !strings.Contains(err.Error(), "its roots are items, reply") {
		t.Errorf("got %v", err)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][2]string{
		{`<orders/>`, "not an XML Schema"},
		{"<a>\n&</a>", `main.xsd:2: "&" does not begin`},
		{`<schema xmlns="` + xsNamespace + `"><element type="int"/></schema>`, "main.xsd:1: this <element> has no name"},
		{inT(fields("\n<element/>")), "main.xsd:2: this <element> has no name"},
		{inT(fields(`<element ref=""/>`)), "this <element> names no element"},
		{inT(""), "no global element"},
		{inT(list), `main.xsd:1: no type "t:T" is declared`},
		{inT(fields(`<element name="a" type="z:T"/>`)), `the prefix of "z:T" is not declared`},
		{inT(`<include schemaLocation="gone.xsd"/>`), "gone.xsd, which does not exist"},
		{inT(`<include schemaLocation="https://example.invalid/a.xsd"/>`), "only local files are read"},
		{inT(`<include schemaLocation="\\example.invalid\share\a.xsd"/>`), "only local files are read"},
		{inT(fields(`<group ref="t:G"/>`) + `<group name="G"><sequence><group ref="t:G"/></sequence></group>`), "in terms of itself"},
		{inT(list + `<complexType name="T"><complexContent><extension base="t:T"/></complexContent></complexType>`), "in terms of itself"},
	} {
		if _, err := load(t, nil, "main.xsd", c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want %q", err, c[1])
		}
	}
}

func TestEntitiesInASchema(t *testing.T) {
	model, err := load(t, nil, "main.xsd", `<!DOCTYPE schema [<!ENTITY e "<element name='a&n;'/>"><!ENTITY n "1">]>`+inT("&e;"))
	if err != nil || model.Roots[0].Name.Local != "a1" {
		t.Fatalf("got %+v, %v", model, err)
	}
}

func TestExpansionIsBounded(t *testing.T) {
	schema := fields(`<element name="top" type="t:T0"/><group ref="t:G0"/>`)
	for i := range 60 {
		schema += fmt.Sprintf(`<complexType name="T%d"><sequence><element name="a" type="t:T%d"/><element name="b" type="t:T%[2]d"/>
			<element name="v" type="int"/></sequence></complexType>
			<group name="G%[1]d"><sequence><group ref="t:G%[2]d"/><group ref="t:G%[2]d"/></sequence></group>`, i, i+1)
	}
	model, err := load(t, nil, "main.xsd", inT(schema+`<complexType name="T60"/><group name="G60"><sequence/></group>`))
	m := mapped(t, model, err)
	deep := strings.Repeat("<a>", 40) + "<v>7</v>" + strings.Repeat("</a>", 40)
	infertest.Lossless(t, m, `<items xmlns="urn:t"><item><top>`+deep+`<v>1</v></top></item></items>`)
}

func TestPublishedSchemasFitTheirSamples(t *testing.T) {
	for _, c := range []struct {
		schema, sample, record string
		records                int64
	}{
		{"iso20022/camt.053.001.02.xsd", "iso20022/camt053.v2.multi.statement.xml", "/Document/BkToCstmrStmt/Stmt/Ntry", 2},
		{"iso20022/camt.053.001.08.xsd", "iso20022/camt053.v8.xml", "/Document/BkToCstmrStmt/Stmt/Ntry", 1},
		{"iso20022/pain.001.001.03.xsd", "iso20022/pain.001.001.03.xml", "/Document/CstmrCdtTrfInitn/PmtInf/CdtTrfTxInf", 4},
		{"sec-13f/eis_13FDocument.xsd", "sec-13f/information_table.xml", "/informationTable/infoTable", 169},
	} {
		t.Run(c.schema, func(t *testing.T) {
			model, err := Load([]string{testenv.Shared(t, "corpus/feeds/"+c.schema)}, nil)
			m := mapped(t, model, err)
			sample, err := source.ReadText(testenv.Shared(t, "corpus/feeds/"+c.sample))
			if err != nil {
				t.Fatal(err)
			}
			if got := infertest.Lossless(t, m, string(sample)).Records; got != c.records || m.Record.String() != c.record {
				t.Errorf("got %d records at %s", got, m.Record)
			}
		})
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(inT(fields(`<element ref="t:h" maxOccurs="2"/><any/>`) + `<element name="h" type="t:S"/><element name="m" substitutionGroup="t:h"/>
		<simpleType name="S"><restriction base="decimal"><totalDigits value="3"/><fractionDigits value="1"/></restriction></simpleType>`))
	f.Fuzz(func(t *testing.T, schema string) {
		if strings.Contains(schema, "schemaLocation") {
			t.Skip("it would read files outside the test's folder")
		}
		if model, err := load(t, nil, "main.xsd", schema); err == nil {
			_, _ = infer.Mapping(model, infer.Options{}) // it may refuse, but not crash
		}
	})
}
