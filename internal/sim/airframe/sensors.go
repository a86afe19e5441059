package airframe

import (
	"math"
	"math/rand/v2"
	"time"

	"tierloop/e2e/flight"
)

// averagedSteps is how many steps a Row's IMU is the mean of: 100 ms.
const averagedSteps = 40

// The streams of random numbers that one seed gives.
const (
	gustStream = iota + 1
	biasStream
	noiseStream // and up, one for each step
)

// Sensors are the readings at one time. Vectors are forward, right and down.
type Sensors struct {
	Gyro     [3]float64 // rad/s
	Acc      [3]float64 // specific force in m/s²: 0, 0, -9.81 at rest
	Mag      [3]float64 // milligauss, of a dipole field whose north is true north
	AltM     float64    // the barometer's, above sea level
	Airspeed float64    // the pitot's, m/s

	// The attitude, as a flight controller's own filter would have it.
	RollDeg, PitchDeg, HeadingDeg float64
}

// PressurePa is the barometer's reading, by the standard atmosphere.
func (s Sensors) PressurePa() float64 { return 101325 * math.Pow(1-2.25577e-5*s.AltM, 5.25588) }

// errorSize gives a reading's errors as standard deviations, in the reading's unit.
type errorSize struct {
	bias  float64 // constant for a flight
	drift float64 // changes over minutes
	noise float64 // new at every step
}

// The errors of a calibrated MEMS autopilot on a vibrating airframe, in the order of Sensors.readings.
var (
	gyroError  = errorSize{0.0005, 0.0002, 0.003}
	accError   = errorSize{0.03, 0.01, 0.1}
	magError   = errorSize{3, 1, 2}
	tiltError  = errorSize{0.15, 0.15, 0.02}
	errorSizes = [readings]errorSize{
		gyroError, gyroError, gyroError, accError, accError, accError, magError, magError, magError,
		{0, 0.5, 0.1},   // barometer, zeroed at boot
		{0.1, 0.1, 0.2}, // pitot
		tiltError, tiltError,
		{1, 0.5, 0.05}, // heading
	}
)

const readings, imuReadings = 14, 6

func (s *Sensors) readings() [readings]*float64 {
	return [...]*float64{
		&s.Gyro[0], &s.Gyro[1], &s.Gyro[2], &s.Acc[0], &s.Acc[1], &s.Acc[2], &s.Mag[0], &s.Mag[1], &s.Mag[2],
		&s.AltM, &s.Airspeed, &s.RollDeg, &s.PitchDeg, &s.HeadingDeg,
	}
}

// errorModel makes errors a function of the seed and the time alone, so that
// reading a sensor never changes what it reads later.
type errorModel struct {
	seed     uint64
	channels [readings]struct{ bias, drift, frequency float64 }
}

func newErrorModel(seed uint64) errorModel {
	e := errorModel{seed: seed}
	random := rand.New(rand.NewPCG(seed, biasStream))
	for i, size := range errorSizes {
		c := &e.channels[i]
		c.bias = size.bias * clamp(random.NormFloat64(), 2)
		c.drift = math.Copysign(size.drift*math.Sqrt2, random.NormFloat64())
		c.frequency = 2 * math.Pi / (120 + 480*random.Float64())
	}
	return e
}

// add puts errors on exact readings, whose IMU is the mean of so many steps.
func (e *errorModel) add(s Sensors, at time.Duration, imuSteps float64) Sensors {
	const spread = 0x9e3779b97f4a7c15 // sets neighbouring steps' generators far apart
	random := rand.New(rand.NewPCG(e.seed, (noiseStream+uint64(at/Period))*spread))
	for i, reading := range s.readings() {
		c, noise := e.channels[i], errorSizes[i].noise
		if i < imuReadings {
			noise /= math.Sqrt(imuSteps)
		}
		*reading += c.bias + c.drift*math.Sin(c.frequency*at.Seconds()) + noise*random.NormFloat64()
	}
	s.Airspeed, s.HeadingDeg = max(s.Airspeed, 0), compass(s.HeadingDeg)
	return s
}

// Exact is what faultless sensors would read now. The IMU is that of the last step.
func (m *Model) Exact() Sensors { return m.exact(&m.body, m.State()) }

// Sensors is Exact with the seed's errors.
func (m *Model) Sensors() Sensors { return m.errors.add(m.Exact(), m.Time(), 1) }

func (m *Model) exact(b *body, s flight.State) Sensors {
	// Nearer to the poles than this, a compass would have nothing to point by.
	sin, cos := math.Sincos(clamp(s.Position.Lat, 70) * degree)
	field := vec{cos, 0, 2 * sin}.times(310)
	return Sensors{
		Gyro:     b.rates.array(),
		Acc:      b.specificForce.array(),
		Mag:      attitude(s.RollDeg*degree, s.PitchDeg*degree, s.HeadingDeg*degree).toBody(field).array(),
		AltM:     s.AltM,
		Airspeed: max(0.99*m.air(b).x, 0),
		RollDeg:  s.RollDeg, PitchDeg: s.PitchDeg, HeadingDeg: s.HeadingDeg,
	}
}

// Row is what a flight controller would report now: Sensors, with the IMU
// averaged over the last 100 ms. Its Position and Velocity are the truth.
func (m *Model) Row() flight.Row { return m.row(&m.body, m.State()) }

func (m *Model) row(b *body, truth flight.State) flight.Row {
	s := m.exact(b, truth)
	s.Gyro, s.Acc = m.meanIMU()
	s = m.errors.add(s, truth.At, averagedSteps)
	return flight.Row{
		At:           truth.At,
		BootMS:       float64(truth.At) / float64(time.Millisecond),
		Acc:          vecOf(s.Acc).times(1000 / gravity).array(),
		Gyro:         vecOf(s.Gyro).times(1000).array(),
		Mag:          s.Mag,
		Position:     truth.Position,
		AltM:         s.AltM,
		RelativeAltM: s.AltM - m.groundAltM,
		Velocity:     truth.Velocity,
		HeadingDeg:   s.HeadingDeg,
		RollDeg:      s.RollDeg,
		PitchDeg:     s.PitchDeg,
		Airspeed:     s.Airspeed,
	}
}

func (m *Model) meanIMU() (gyro, acc [3]float64) {
	var rates, force vec
	for i := range m.recent {
		rates, force = rates.plus(m.recent[i].rates), force.plus(m.recent[i].specificForce)
	}
	return rates.times(1.0 / averagedSteps).array(), force.times(1.0 / averagedSteps).array()
}
