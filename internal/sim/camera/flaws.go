package camera

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"tierloop/e2e/flight"
)

// The Y, Cb and Cr of haze and of cloud.
var (
	hazeColour  = [3]float64{190, 134, 124}
	cloudColour = [3]float64{232, 130, 127}
)

// spoils reports whether spoil would change a picture.
func spoils(f flight.Flaws) bool {
	return f.Cloud > 0 || f.Haze > 0 || f.Exposure != 0 || f.Blur > 0 || f.Noise > 0
}

// spoil applies the flaws that need no pose to a picture from newPicture, in the order in which light meets them.
func (p picture) spoil(f flight.Flaws, seed uint64) {
	if f.Cloud > 0 {
		p.cloud(min(f.Cloud, 1), rand.New(rand.NewPCG(seed, 1)))
	}
	for channel := range p {
		if f.Haze > 0 || f.Exposure != 0 {
			p[channel].tone(channel, min(f.Haze, 1), f.Exposure)
		}
		if f.Blur > 0 {
			sigma := f.Blur / float64(1+min(channel, 1))
			p[channel] = p[channel].filtered(gaussian(p[channel].width, sigma), gaussian(p[channel].height, sigma))
		}
	}
	if f.Noise > 0 {
		p[0].noise(f.Noise, rand.NewPCG(seed, 2))
	}
}

func level(value float64) uint8 { return uint8(min(max(value+0.5, 0), 255)) }

func (p plane) tone(channel int, haze, stops float64) {
	gain := math.Exp2(stops / 2.2) // grey levels are light to the power of 1/2.2
	zero := float64(black[channel])
	var table [256]uint8
	for i := range table {
		table[i] = level(zero + gain*(float64(i)*(1-haze)+hazeColour[channel]*haze-zero))
	}
	for i, value := range p.pix {
		p.pix[i] = table[value]
	}
}

func gaussian(length int, sigma float64) []taps {
	all, reach := make([]taps, length), int(min(math.Ceil(3*sigma), MaxSide))
	for i := range all {
		if i > reach && i+reach < length {
			all[i] = taps{i - reach, all[i-1].weights}
			continue
		}
		all[i] = tapsOf(i-reach, i+reach, length, func(x float64) float64 { return math.Exp(-math.Pow((x-float64(i))/sigma, 2) / 2) })
	}
	return all
}

// quantiles of the normal distribution turn 12 random bits into a sample of it.
var quantiles = sync.OnceValue(func() (q [4096]float64) {
	for i := range q {
		q[i] = math.Sqrt2 * math.Erfinv((float64(i)+0.5)/2048-1)
	}
	return q
})

func (p plane) noise(sigma float64, random *rand.PCG) {
	var table [4096]int32
	for i, q := range quantiles() {
		table[i] = int32(math.Round(q * min(sigma, 1e6)))
	}
	for five := range slices.Chunk(p.pix, 5) {
		bits := random.Uint64()
		for i, value := range five {
			five[i] = uint8(min(max(int32(value)+table[bits&4095], 0), 255))
			bits >>= 12
		}
	}
}

// cloud covers the share of the picture where a random, billowing field is highest. Its edges are soft.
func (p picture) cloud(share float64, random *rand.Rand) {
	const width = 128
	height := min(max(width*p[0].height/p[0].width, 8), 8*width)
	field := make([]float64, width*height)
	for cells, weight := 3, 1.0; cells < width/2; cells, weight = 2*cells+1, weight/2 {
		coarse := newPlane(cells, max(cells*height/width, 2))
		for i := range coarse.pix {
			coarse.pix[i] = uint8(random.Uint32())
		}
		for i, value := range coarse.resized(width, height).pix {
			field[i] += weight * float64(value)
		}
	}
	edge := slices.Sorted(slices.Values(field))[int((1-share)*float64(len(field)-1))]
	if share == 1 {
		edge -= 20
	}
	cover := newPlane(width, height)
	for i, value := range field {
		cover.pix[i] = level(128 + 8*(value-edge))
	}
	for channel, out := range p {
		for i, opacity := range cover.resized(out.width, out.height).pix {
			out.pix[i] = level(float64(out.pix[i]) + (cloudColour[channel]-float64(out.pix[i]))*float64(opacity)/255)
		}
	}
}
