package report

import (
	"html/template"
	"io"

	"tierloop/internal/results"
)

func writeHTML(out io.Writer, r *results.Record) error {
	page, err := template.New("").Parse(`<!doctype html><meta charset="utf-8"><title>{{.Run.ID}}</title><p>{{.Run.State}}<table>{{range .Rows}}<tr><td>{{.Label}}<td>{{.Result}}<td>{{.ErrorMessage}}{{end}}</table>`)
	if err != nil {
		return err
	}
	return page.Execute(out, r)
}
