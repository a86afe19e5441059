package align

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"math"
	"slices"
	"time"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"tierloop/e2e/flight"
)

const (
	chartWidth, chartHeight = 1200, 150
	margin                  = 24
)

var (
	logColour   = color.RGBA{0x00, 0x72, 0xB2, 0xFF}
	videoColour = color.RGBA{0xE6, 0x7F, 0x00, 0xFF}
	keptColour  = color.RGBA{0xDD, 0xF0, 0xDD, 0xFF}
)

// Draw writes a PNG for a person to check an offset by: the log's height with the part that is
// kept, and the picture's motion over what the gyros predict, in the 20 s that have most of it.
func Draw(w io.Writer, m *Motion, rows []flight.Row, offset, from, to time.Duration) error {
	page := image.NewRGBA(image.Rect(0, 0, chartWidth+2*margin, 4*(chartHeight+2*margin)))
	draw.Draw(page, page.Rect, image.White, image.Point{}, draw.Src)

	end := rows[len(rows)-1].At
	heights := make([]float64, chartWidth)
	for x, i := 0, 0; x < chartWidth; x++ {
		for rows[i].At < end/chartWidth*time.Duration(x) {
			i++
		}
		heights[x] = rows[i].RelativeAltM
	}
	c := chart{page, 0, 0, end.Seconds(), min(slices.Min(heights), 0), max(slices.Max(heights), 1)}
	draw.Draw(page, image.Rect(c.x(from.Seconds()), c.y(c.high), c.x(to.Seconds()), c.y(c.low)), image.NewUniform(keptColour), image.Point{}, draw.Src)
	c.frame(fmt.Sprintf("Height above home, up to %.0f m. Green is kept. The video starts at %.3f s of the log.", c.high, offset.Seconds()))
	c.plot(heights, logColour)

	seen := m.seen()
	low, high := max(int((from-offset).Seconds()*m.Rate), 0), min(int((to-offset).Seconds()*m.Rate), len(m.steps))
	if high-low < 2 {
		return png.Encode(w, page)
	}
	for axis := range seen {
		seen[axis] = seen[axis][low:high]
	}
	start := offset + time.Duration(float64(low)/m.Rate*float64(time.Second))
	seen, gyros := seen.highPass(m.Rate), gyroRates(rows, start, m.Rate, high-low).highPass(m.Rate)
	both := compare(seen, gyros)
	fit, mixes := both.at(0)
	count, first, most := min(max(int(20*m.Rate), 2), high-low), 0, 0.0
	for i := range high - low - count {
		if sum := both.motions[0][i+count] - both.motions[0][i] + both.motions[2][i+count] - both.motions[2][i]; sum > most {
			first, most = i, sum
		}
	}
	for axis, name := range []string{"Shift to the right", "Shift downwards", "Turn"} {
		shown, predicted := seen[axis][first:first+count], make([]float64, count)
		for i := range predicted {
			predicted[i] = mixes[axis][0]*gyros[0][first+i] + mixes[axis][1]*gyros[1][first+i] + mixes[axis][2]*gyros[2][first+i]
		}
		reach := max(slices.Max(shown), -slices.Min(shown), slices.Max(predicted), -slices.Min(predicted), 1e-3)
		left := start.Seconds() + (float64(first)+0.5)/m.Rate
		c := chart{page, axis + 1, left, left + float64(count-1)/m.Rate, -reach, reach}
		c.frame(fmt.Sprintf("%s, less its mean over a second: in the picture (orange) and by the gyros (blue). They should coincide. Fit of all three: %.0f%%.", name, 100*fit))
		c.plot(predicted, logColour)
		c.plot(shown, videoColour)
	}
	return png.Encode(w, page)
}

// chart is one of the page's rows, with seconds of the log from left to right.
type chart struct {
	page        *image.RGBA
	row         int
	left, right float64
	low, high   float64
}

func (c chart) x(seconds float64) int {
	return margin + int((seconds-c.left)/(c.right-c.left)*chartWidth)
}

func (c chart) y(value float64) int {
	return c.row*(chartHeight+2*margin) + margin + int((c.high-value)/(c.high-c.low)*chartHeight)
}

func (c chart) write(x, y int, text string) {
	(&font.Drawer{Dst: c.page, Src: image.Black, Face: basicfont.Face7x13, Dot: fixed.P(x, y)}).DrawString(text)
}

func (c chart) frame(title string) {
	c.write(margin, c.y(c.high)-6, title)
	step := math.Pow(10, math.Ceil(math.Log10((c.right-c.left)/22)))
	for tick := math.Ceil(c.left / step); tick*step <= c.right; tick++ {
		x := c.x(tick * step)
		draw.Draw(c.page, image.Rect(x, c.y(c.high), x+1, c.y(c.low)), image.NewUniform(color.Gray{0xCC}), image.Point{}, draw.Src)
		c.write(x-10, c.y(c.low)+14, fmt.Sprintf("%.6gs", tick*step))
	}
}

// plot spreads values evenly from left to right.
func (c chart) plot(values []float64, colour color.Color) {
	pen, before := image.NewUniform(colour), c.y(values[0])
	for x := range chartWidth {
		i, share := math.Modf(float64(x) / chartWidth * float64(len(values)-1))
		y := c.y((1-share)*values[int(i)] + share*values[int(i)+1])
		draw.Draw(c.page, image.Rect(margin+x, min(y, before), margin+x+1, max(y, before)+2), pen, image.Point{}, draw.Src)
		before = y
	}
}
