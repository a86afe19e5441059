package config

// FC binds the flight controllers.
type FC struct {
	ArduPilot Firmware `yaml:"ardupilot" doc:"ArduPlane SITL."`
	INav      Firmware `yaml:"inav" doc:"iNav SITL."`
}

// Firmware is a simulator image of the user's own.
type Firmware struct {
	Image  string `yaml:"image" doc:"Your own simulator image. Default: the one made by tierloop sitl add."`
	Binary string `yaml:"binary" is:"remote" doc:"Path of the firmware in that image."`
}
