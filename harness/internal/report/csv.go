package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
)

// CSV writes rows under their JSON names. What was not measured is left empty.
func CSV(w io.Writer, all []rows.Row) error {
	var header []string
	fields := slices.DeleteFunc(reflect.VisibleFields(reflect.TypeFor[rows.Row]()), func(f reflect.StructField) bool { return f.Anonymous || !f.IsExported() })
	for _, field := range fields {
		header = append(header, field.Tag.Get("json"))
	}
	out := csv.NewWriter(w)
	_ = out.Write(header) // Error reports the first failure
	for _, row := range all {
		var record []string
		for _, field := range fields {
			record = append(record, csvField(reflect.Indirect(reflect.ValueOf(row).FieldByIndex(field.Index))))
		}
		_ = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

func csvField(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Invalid:
		return ""
	case reflect.Float64:
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case reflect.Slice:
		return asText(strings.Join(v.Interface().([]string), "; "))
	case reflect.String:
		return asText(v.String())
	}
	return fmt.Sprint(v.Interface())
}

// asText keeps a spreadsheet from taking a name for a formula.
func asText(s string) string {
	if s != "" && strings.ContainsAny(s[:1], "=+-@\t\r") {
		return "'" + s
	}
	return s
}
