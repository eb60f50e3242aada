//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"quorate.dev/quorate/internal/control/load"
)

const (
	plotWidth, panelHeight = 760, 210
	plotLeft, plotRight    = 60, 745
	panelTop, panelBottom  = 30, 175
	columns                = 340
)

type panel struct {
	title  string
	result load.Result
}

// plot draws the slowest request of each moment, in panels that share their axes.
func plot(panels ...panel) []byte {
	var span time.Duration
	for _, p := range panels {
		span = max(span, p.result.Duration)
	}
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", plotWidth, panelHeight*len(panels))
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	for i, p := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(0 %d)">`+"\n", i*panelHeight)
		p.draw(&svg, span)
		svg.WriteString("</g>\n")
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

// height is on a logarithmic scale from 1 ms to 10 s.
func height(took time.Duration) float64 {
	return panelBottom - (panelBottom-panelTop)*math.Log10(max(1, took.Seconds()*1000))/4
}

func (p panel) draw(svg *bytes.Buffer, span time.Duration) {
	x := func(at time.Duration) float64 { return plotLeft + (plotRight-plotLeft)*float64(at)/float64(span) }
	fmt.Fprintf(svg, `<text x="%d" y="18"><tspan font-weight="bold">%s:</tspan> %d requests, %d failed, slowest %s</text>`+"\n",
		plotLeft, p.title, p.result.Requests, p.result.Failed, p.result.Slowest.Round(time.Millisecond))
	for took := time.Millisecond; took <= 10*time.Second; took *= 10 {
		fmt.Fprintf(svg, `<path d="M%d %.0fH%d" stroke="#ddd"/><text x="%d" y="%.0f" text-anchor="end">%s</text>`+"\n", plotLeft, height(took), plotRight, plotLeft-6, height(took)+4, took)
	}
	for at := time.Duration(0); at <= span; at += 5 * time.Second {
		fmt.Fprintf(svg, `<text x="%.0f" y="%d" text-anchor="middle">%s</text>`+"\n", x(at), panelBottom+16, at)
	}
	var slowest [columns + 1]time.Duration
	var failures bytes.Buffer
	for _, sample := range p.result.Samples {
		column := min(columns, int(columns*sample.At/span))
		if slowest[column] = max(slowest[column], sample.Took); sample.Failed {
			fmt.Fprintf(&failures, `<circle cx="%.0f" cy="%.0f" r="3.5" fill="#d62728"/>`, x(sample.At), height(sample.Took))
		}
	}
	svg.WriteString(`<path stroke="#1f77b4" stroke-width="2" d="`)
	for column, took := range slowest {
		if took > 0 {
			fmt.Fprintf(svg, "M%.0f %dV%.0f", x(span*time.Duration(column)/columns), panelBottom, height(took))
		}
	}
	fmt.Fprintf(svg, "\"/>\n%s\n", &failures)
}
