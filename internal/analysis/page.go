package analysis

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"html/template"
	"slices"
	"strings"

	"genbound/internal/config"
	"genbound/internal/stored"
)

//go:embed page.html
var pageSource string

func (r *Report) page(files map[string][]byte) ([]byte, error) {
	type picture struct {
		Name, Caption string
		Source        template.URL
		Narrow        bool
	}
	type section struct {
		*experiment
		Runs []*stored.Saved
	}
	content := struct {
		Title, Version, Statement string
		Warnings, Remarks, Notes  []string
		Tables                    []Table
		HasBounds, Reloads        bool
		Pictures                  []picture
		Settings                  [][2]string
		Sections                  []section
	}{Title: strings.Join(r.Paths, ", "), Version: r.Version, Remarks: r.Remarks, Reloads: r.Watch && r.IsUnderWay,
		Statement: r.Statement, Notes: r.Notes, Warnings: r.Warnings,
		Tables: r.Tables, HasBounds: r.reporter.hasBounds}
	for _, s := range r.sheets {
		if !s.isPart {
			source := template.URL("data:image/svg+xml;base64," +
				base64.StdEncoding.EncodeToString(files[s.name+".svg"]))
			content.Pictures = append(content.Pictures, picture{s.name, s.caption, source, s.Columns == 1})
		}
	}
	var shared config.Values
	if r.experiments != nil {
		shared = r.experiments[0].values.Without(r.varied...)
	}
	for _, key := range shared.Keys() {
		content.Settings = append(content.Settings, [2]string{key, shared[key]})
	}
	for _, e := range r.experiments {
		content.Sections = append(content.Sections, section{e, e.runs})
	}

	layout, err := template.New("page").Funcs(template.FuncMap{"value": boundValue, "withError": withError,
		"devices": devices}).Parse(pageSource)
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = layout.Execute(&page, content)
	return page.Bytes(), err
}

func devices(run *stored.Saved) string {
	var names []string
	for _, segment := range run.Summary.Segments {
		names = append(names, segment.Device)
	}
	return strings.Join(slices.Compact(names), "; ")
}
