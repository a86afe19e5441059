package flight

// ColdBoot is the pose that a flight controller holds when the SUT starts with
// no history: the first row's position, height and heading, level and at rest.
func (f Flight) ColdBoot() Row {
	pose := f.Rows[0]
	pose.At, pose.BootMS, pose.Spoof = 0, 0, nil
	pose.Acc, pose.Gyro, pose.Velocity = [3]float64{0, 0, -1000}, [3]float64{}, [3]float64{}
	return pose
}
