package mapping

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const configHeader = "id,xml_type,tag_path,column_name,data_type\n"

const configTable = configHeader + `10,DEPT,staff.größe,size,"NUMBER(10,2)"
100,ORDER,total,total,FLOAT
9,DEPT,dept_id,dept_id,INTEGER
`

func TestConfigTablesAsExported(t *testing.T) {
	want := mustParse(t, "", `tables:
  final_dept:
    rows: /*
    document: DEPT
    columns:
      dept_id: {path: dept_id, type: int64}
      size: {path: staff/größe, type: "decimal(10,2)"}
  final_order: {rows: /*, document: ORDER, columns: {total: {path: total, type: float64}}}
`)
	separated := func(by string) string {
		return strings.NewReplacer(`"NUMBER(10,2)"`, "NUMBER(10,2)", ",", by, "\n", "\r\n").Replace(configTable)
	}
	for name, text := range map[string]string{
		"plain":            configTable,
		"BOM, semicolons":  "\ufeff" + separated(";") + ";;;;\r\n\r\n",
		"separator line":   "sep=;\r\n" + separated(";"),
		"UTF-16, tabs":     utf16(t, unicode.LittleEndian, separated("\t")),
		"carriage returns": strings.ReplaceAll(configTable, "\n", "\r"),
		"typed":            strings.NewReplacer("10,2", "10,2", ",", ", ", "\n9", "\n 9 ", "FLOAT", "FLOAT ").Replace(configTable),
		"reordered": `"DATA_TYPE","Column Name","NOTE","TAG_PATH","XML_TYPE","ID"
"INTEGER","dept_id","a, b","dept_id","DEPT","1"
"NUMBER(10,2)","""size""","two
lines","staff.größe","dept","2.0"
"FLOAT","total",\N,"total","ORDER","3"`,
	} {
		for _, file := range []string{"XML_CONFIG.CSV", "data_0_0_0"} {
			if got := mustParse(t, file, text); !reflect.DeepEqual(got, want) {
				t.Errorf("%s as %s: got:\n%s", name, file, got.YAML(""))
			}
		}
	}
}

func TestYAMLMayMentionTheConfigHeader(t *testing.T) {
	mustParse(t, "m.yaml", "# from "+configHeader+withColumns("a: a"))
	mustParse(t, "m.yaml", "tables: {t: {rows: /d, columns: {a: {path: a, null_if: [x, id, xml_type, tag_path, y]}}}}")
}

func TestTagPaths(t *testing.T) {
	for tagPath, want := range map[string]string{
		"a.b.c": "a/b/c", "a[1].@b": "a[1]/@b", "ns:a.ns:b.@x:c": "a/b/@c", "a.@xml:lang": "a/@xml:lang",
		`a[@k="x..y:z/"].b`: "a[@k='x..y:z/']/b", "./a.b": "a.b", ".": ".",
	} {
		m := mustParse(t, "c.csv", configHeader+"1,T,"+tagPath+",c,STRING")
		if got := m.Tables[0].Columns[0].Path.String(); got != want {
			t.Errorf("%s: got %s, want %s", tagPath, got, want)
		}
	}
}

func TestConfigMistakes(t *testing.T) {
	checkMistakes(t, "c.csv", []mistake{
		{"", 0, "does not start with its header"},
		{"1,T,a,a,STRING\n", 1, "start the file with"},
		{"id,xml_type,path,column_name,data_type\n", 1, "no tag_path"},
		{"ID," + configTable, 1, "id twice"},
		{configHeader, 1, "no rows"},
		{configTable + "2,T,a,a,NUMBER(10,2)", 5, "quotes"},
		{configTable + "2,T,a,a", 5, "4 fields"},
		{configTable + "2,T,\"a,a,STRING\n3,T,b,b,STRING", 5, "close every quote"},
		{configTable + "x,T,a,a,STRING", 5, "whole number"},
		{configTable + `2,T,\N,a,STRING`, 5, "tag_path is empty"},
		{configTable + "2,T,a,a,STRNG", 5, "did you mean string"},
		{configTable + "2,T,.a,a,STRING", 5, "stray dot"},
		{configTable + "2,T,a..b,a,STRING", 5, "stray dot"},
		{configTable + "2,T,a.,a,STRING", 5, "stray dot"},
		{configTable + "2,../T,a,a,STRING", 5, "folder"},
		{configTable + "11,DEPT,a,SIZE,STRING", 5, "clashes"},
		{configTable + "2,T,gr\xf6\xdfe,a,STRING", 5, "UTF-8"},
	})
}
