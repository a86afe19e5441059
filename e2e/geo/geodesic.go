package geo

import "math"

// The method is that of C. F. F. Karney, "Algorithms for geodesics" (2013): a
// geodesic is a great circle on an auxiliary sphere, and two short series map
// its arc to distance and longitude on the ellipsoid.

const (
	equatorialRadius = 6378137
	flattening       = 1 / 298.257223563
	polarRadius      = equatorialRadius * (1 - flattening)
	thirdFlattening  = flattening / (2 - flattening)
	eccentricity2    = flattening * (2 - flattening) / ((1 - flattening) * (1 - flattening)) // the second, squared
	degree           = math.Pi / 180
)

// latitude is a latitude on the auxiliary sphere.
type latitude struct{ sin, cos float64 }

// reduced never gives a cosine of zero, because math.Pi/2 falls just short of
// the pole. So a pole keeps its longitude, and bearings from it have a meaning.
func reduced(degrees float64) latitude {
	sin, cos := math.Sincos(degrees * degree)
	sin *= 1 - flattening
	norm := math.Hypot(sin, cos)
	return latitude{sin / norm, cos / norm}
}

// geodesic is a line leaving a point. Arcs count from where it crosses the
// equator going north.
type geodesic struct {
	sinEq, cosEq float64 // of its azimuth there
	arc, omega   float64 // to the starting point, and the longitude of that on the sphere
	k2, eps      float64 // the parameters of the series
}

func leaving(from latitude, sinAz, cosAz float64) geodesic {
	g := geodesic{sinEq: sinAz * from.cos, cosEq: math.Hypot(cosAz, sinAz*from.sin)}
	g.arc = math.Atan2(from.sin, cosAz*from.cos)
	g.omega = math.Atan2(sinAz*from.sin, cosAz)
	g.k2 = eccentricity2 * g.cosEq * g.cosEq
	g.eps = g.k2 / (2*(1+math.Sqrt(1+g.k2)) + g.k2)
	return g
}

// swept is the change, from the starting point to arc, of x + Σ c[i]·sin(2(i+1)x).
func (g geodesic) swept(arc float64, c ...float64) float64 {
	periodic := func(x float64) float64 {
		sin, cos := math.Sincos(2 * x)
		sum, previous := 0.0, 0.0
		for _, coefficient := range c {
			sum += coefficient * sin
			previous, sin = sin, 2*cos*sin-previous
		}
		return sum
	}
	return arc - g.arc + periodic(arc) - periodic(g.arc)
}

// distance is the metres from the starting point to arc.
func (g geodesic) distance(arc float64) float64 {
	e := g.eps
	e2 := e * e
	scale := (1 + e2/4 + e2*e2/64) / (1 - e)
	return polarRadius * scale * g.swept(arc, e*(3*e2/16-0.5), e2*(e2/32-1.0/16), -e*e2/48, -5*e2*e2/512)
}

// arcAfter inverts distance by Newton's method.
func (g geodesic) arcAfter(metres float64) float64 {
	arc := g.arc + metres/polarRadius
	for range 3 {
		sin := math.Sin(arc)
		arc -= (g.distance(arc) - metres) / (polarRadius * math.Sqrt(1+g.k2*sin*sin))
	}
	return arc
}

// longitude is the radians gained from the starting point to arc, where the
// longitude on the sphere is omega.
func (g geodesic) longitude(arc, omega float64) float64 {
	const n = thirdFlattening
	e := g.eps
	scale := 1 - e*((1-n)/2+e*((2+n-3*n*n)/8+e*(1+3*n)/16))
	lag := scale * g.swept(arc,
		e*((1-n)/4+e*((1-n*n)/8+e*3*(1+n)/64)),
		e*e*((2-3*n+n*n)/32+e*(3-2*n)/64),
		e*e*e*(5-9*n)/192)
	return omega - g.omega - flattening*g.sinEq*lag
}

// inverse returns the distance from a to b and the azimuth at a, in degrees.
func inverse(a, b Point) (metres, azimuth float64) {
	if !a.Valid() || !b.Valid() {
		return math.NaN(), math.NaN()
	}
	if a == b {
		return 0, 0
	}
	// Mirror the problem until it starts in the south, at the point farther
	// from the equator, and goes east.
	lon := math.Remainder(b.Lon-a.Lon, 360)
	swapped := math.Abs(a.Lat) < math.Abs(b.Lat)
	if swapped {
		a, b = b, a
		lon = -lon
	}
	east, south := math.Copysign(1, lon), -math.Copysign(1, a.Lat)
	line := shortest(reduced(a.Lat*south), reduced(b.Lat*south), math.Abs(lon)*degree)
	if swapped {
		return line.metres, math.Atan2(-line.sinEnd*east, -line.cosEnd*south) / degree
	}
	return line.metres, math.Atan2(line.sinStart*east, line.cosStart*south) / degree
}

// path has its azimuths as sine and cosine, each pair in any common scale.
type path struct{ metres, sinStart, cosStart, sinEnd, cosEnd float64 }

// shortest solves the mirrored problem. There, the longitude at which a line
// reaches the second latitude grows steadily with its azimuth, so the root
// stays bracketed, and bisection takes over where Newton's method is lost.
func shortest(from, to latitude, lon float64) path {
	if from.sin > -1e-18 && lon <= (1-flattening)*math.Pi {
		return path{equatorialRadius * lon, 1, 0, 1, 0}
	}
	spread := (to.cos - from.cos) * (to.cos + from.cos)
	if from.cos > -from.sin { // near the equator, the sines are the precise ones
		spread = (from.sin - to.sin) * (from.sin + to.sin)
	}

	// The unknown is the azimuth less 90 degrees: lines along the equator
	// turn on its smallest digits.
	low, high := -math.Pi/2, math.Pi/2
	sinLon, cosLon := math.Sincos(lon)
	x := math.Atan2(from.sin*to.cos*cosLon-from.cos*to.sin, to.cos*sinLon)
	for round := 0; ; round++ {
		cosAz, sinAz := math.Sincos(x)
		cosAz = -cosAz
		g := leaving(from, sinAz, cosAz)
		cosEnd := math.Sqrt(max(0, cosAz*cosAz*from.cos*from.cos+spread))
		arc := math.Atan2(to.sin, cosEnd)
		miss := g.longitude(arc, math.Atan2(g.sinEq*to.sin, cosEnd)) - lon
		if miss > 0 {
			high = x
		} else {
			low = x
		}
		next := x - miss*cosEnd/math.Sin(arc-g.arc)
		if round > 12 || !(low < next && next < high) {
			next = (low + high) / 2
		}
		if math.Abs(miss) < 2e-15 || next == low || next == high || round == 200 {
			return path{max(0, g.distance(arc)), sinAz, cosAz, g.sinEq, cosEnd}
		}
		x = next
	}
}
