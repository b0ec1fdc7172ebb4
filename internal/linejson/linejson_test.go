package linejson_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred/internal/linejson"
)

func TestLayout(t *testing.T) {
	var text strings.Builder
	err := linejson.Write(&text, map[string]string{"k": "<a>"}, linejson.Of("none", []int{}), linejson.Of("two", [][]string{{"&", "b"}, nil}))
	const want = "{\n  \"k\": \"<a>\",\n  \"none\": [\n  ],\n  \"two\": [\n    [\"&\",\"b\"],\n    null\n  ]\n}\n"
	if err != nil || text.String() != want {
		t.Errorf("got %v and\n%s", err, &text)
	}
}

func TestLongArraysKeepTheirOrder(t *testing.T) {
	items := make([]float64, 10_007)
	for i := range items {
		items[i] = float64(i)
	}
	var text strings.Builder
	var got struct{ Items []float64 }
	head := map[string]int{"n": len(items)}
	err := linejson.Write(&text, head, linejson.Of("items", items))
	if err != nil || json.Unmarshal([]byte(text.String()), &got) != nil || !slices.Equal(got.Items, items) {
		t.Errorf("got %v and %d items", err, len(got.Items))
	}
	items[5000] = math.NaN()
	if linejson.Write(&text, head, linejson.Of("items", items)) == nil {
		t.Error("an item that has no JSON gives no error")
	}
}
