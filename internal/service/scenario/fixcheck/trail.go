package fixcheck

import (
	"math"

	"tierloop/e2e/geo"
)

// cellM is the side of a Trail's squares.
const cellM = 15

// Trail is the ground that positions have passed over, in memory that grows
// with the area and not with the time. The zero value is empty.
type Trail struct {
	origin geo.Point
	cells  map[[2]int]geo.Point
}

func (t *Trail) cell(p geo.Point) [2]int {
	north, east := Offset(t.origin, p)
	return [2]int{int(math.Floor(north / cellM)), int(math.Floor(east / cellM))}
}

// Add marks a position, unless it is not on Earth.
func (t *Trail) Add(p geo.Point) {
	if !p.Valid() {
		return
	}
	if t.cells == nil {
		t.origin, t.cells = p, map[[2]int]geo.Point{}
	}
	t.cells[t.cell(p)] = p
}

// Near reports whether the trail comes within about so many metres of p.
func (t *Trail) Near(p geo.Point, metres float64) bool {
	if !p.Valid() || t.cells == nil {
		return false
	}
	middle, reach := t.cell(p), int(math.Ceil(min(metres, 5000)/cellM))
	for north := -reach; north <= reach; north++ {
		for east := -reach; east <= reach; east++ {
			if _, marked := t.cells[[2]int{middle[0] + north, middle[1] + east}]; marked && north*north+east*east <= reach*reach+1 {
				return true
			}
		}
	}
	return false
}

// PercentNear is the share of this trail that another comes near, and NaN for an empty one.
func (t *Trail) PercentNear(other *Trail, metres float64) float64 {
	near := 0.0
	for _, p := range t.cells {
		if other.Near(p, metres) {
			near++
		}
	}
	return 100 * near / float64(len(t.cells))
}
