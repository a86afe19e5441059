package config

// Data binds the user's recorded input.
type Data struct {
	Dir             string `yaml:"dir" is:"dir" doc:"Folder with the flight (video and data_imu.csv), the stills and coordinates.csv."`
	ExpectedResults string `yaml:"expected_results" is:"dir" doc:"Folder of expected results. Default: expected_results in data.dir."`
}

// TileCache binds the user's tiles.
type TileCache struct {
	Dir string `yaml:"dir" is:"dir" doc:"A prebuilt tile cache: tiles/, manifest.csv and descriptors.index."`
}

// Camera describes the camera.
type Camera struct{}

// World describes simulated flights.
type World struct{}
