package config

import "time"

// Data binds the user's recorded input.
type Data struct {
	Dir             string `yaml:"dir" is:"dir" import:"flight LOG VIDEO" doc:"Folder with the flight (video and data_imu.csv), the stills and coordinates.csv."`
	ExpectedResults string `yaml:"expected_results" is:"dir" doc:"Folder of expected results. Default: expected_results in data.dir."`
}

// TileCache binds the user's tiles.
type TileCache struct {
	Dir string `yaml:"dir" is:"dir" import:"map SOURCE" doc:"A prebuilt tile cache: tiles/, manifest.csv and, if the SUT needs it, descriptors.index."`
}

// Camera describes the camera. The zero value is the default one, with no flaws.
type Camera struct {
	Calibration string  `yaml:"calibration" is:"file" doc:"Size, intrinsics and distortion, as OpenCV, ROS or Kalibr save them."`
	Width       int     `yaml:"width" min:"16" max:"8192" doc:"Pixels. Default: the recording's, the calibration's, or 320."`
	Height      int     `yaml:"height" min:"16" max:"8192" doc:"Pixels. Default: what keeps the picture's shape, which is 4:3 without a calibration."`
	FOV         float64 `yaml:"fov" min:"5" max:"160" doc:"Degrees from left to right, when there is no calibration. Default: 60."`
	Channels    int     `yaml:"channels" oneof:"1 3" doc:"1 is grey, and 3 is colour. Default: the recording's, or 1."`
	Rate        float64 `yaml:"rate" default:"3" min:"0.1" max:"60" doc:"Frames a second."`
	RTSP        bool    `yaml:"rtsp" doc:"Also stream the frames to CAMERA_URL, as Motion JPEG. Rows then have the wall clock."`
	Mount       Mount   `yaml:"mount" doc:"How the camera is turned from straight down, with the top of the picture towards the nose."`

	Blur       float64       `yaml:"blur" min:"0" max:"50" doc:"Standard deviation of a Gaussian blur, in pixels."`
	MotionBlur time.Duration `yaml:"motion_blur" min:"0s" max:"200ms" doc:"Exposure time, over which the motion smears a rendered frame."`
	Noise      float64       `yaml:"noise" min:"0" max:"255" doc:"Standard deviation of the noise, in grey levels."`
	Exposure   float64       `yaml:"exposure" min:"-16" max:"16" doc:"Stops too bright, or too dark when negative."`
	Haze       float64       `yaml:"haze" min:"0" max:"1" doc:"Share of the contrast that is lost."`
	Cloud      float64       `yaml:"cloud" min:"0" max:"1" doc:"Share of each picture that cloud covers."`
	Dropped    float64       `yaml:"dropped" min:"0" max:"1" doc:"Share of the frames that never appear."`
	Frozen     float64       `yaml:"frozen" min:"0" max:"1" doc:"Share of the frames that repeat the picture before."`
	Late       time.Duration `yaml:"late" min:"0s" max:"10s" doc:"Time from a frame's capture until it appears."`
}

// Mount is camera.Mount as users write it.
type Mount struct {
	Roll   float64 `yaml:"roll" min:"-180" max:"180" doc:"Degrees, applied last. Positive tilts the view to the left."`
	Pitch  float64 `yaml:"pitch" min:"-180" max:"180" doc:"Degrees. Positive tilts the view forward."`
	Yaw    float64 `yaml:"yaw" min:"-360" max:"360" doc:"Degrees, applied first. Positive turns the top of the picture to the right."`
	Gimbal bool    `yaml:"gimbal" doc:"Leave out the airframe's roll and pitch, and keep its heading."`
}

// World describes simulated flights. The zero value is the default route in calm air.
type World struct {
	Map            string   `yaml:"map" is:"dir" import:"map SOURCE" doc:"The ground that the camera sees: a tile cache, or ZOOM/X/Y.jpg files. Default: synthetic."`
	Route          string   `yaml:"route" is:"file" doc:"A mission (.plan, .waypoints), or a CSV file of lat, lon and height. Default: a lap on the map."`
	Height         float64  `yaml:"height" min:"15" max:"3000" doc:"Metres above the ground; it replaces the heights of world.route. Default: those, or 100."`
	Speed          float64  `yaml:"speed" min:"8" max:"60" doc:"Airspeed in m/s. Default: that of world.route, or 20."`
	Wind           float64  `yaml:"wind" default:"3" min:"0" max:"45" doc:"Wind speed in m/s."`
	WindFrom       float64  `yaml:"wind_from" default:"250" min:"0" max:"360" doc:"Where the wind comes from, in degrees clockwise from north."`
	Gusts          float64  `yaml:"gusts" default:"0.5" min:"0" max:"10" doc:"Standard deviation of the gusts, in m/s."`
	GroundAltitude *float64 `yaml:"ground_altitude" min:"-450" max:"6000" doc:"Metres of the flat ground above sea level. Default: the recording's, or 140."`
}
