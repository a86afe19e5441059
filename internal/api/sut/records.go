package sut

// Records names what scenarios look for in the FDR. Its tags make it the sut.fdr
// section of the configuration.
type Records struct {
	Estimate      string `yaml:"estimate" default:"outbound_estimate" doc:"Kind of a position estimate."`
	Header        string `yaml:"header" default:"flight_header" doc:"Kind of a flight's first record."`
	Rollover      string `yaml:"rollover" default:"segment_rollover" doc:"Kind written when a segment is dropped."`
	SceneChange   string `yaml:"scene_change" default:"scene-change-match" doc:"Kind written when a frame matches a tile of a changed scene."`
	FrameField    string `yaml:"frame_field" default:"frame_id" doc:"Payload field of an estimate that holds the number in its frame's file name."`
	LatField      string `yaml:"lat_field" default:"lat" doc:"Payload field of an estimate that holds its latitude, in degrees."`
	LonField      string `yaml:"lon_field" default:"lon" doc:"Payload field of an estimate that holds its longitude, in degrees."`
	StrategyField string `yaml:"strategy_field" doc:"Payload field that shows the active VIO strategy. Without it, run.json calls each cell unconfirmed."`
}
