package sut

// Records names what scenarios look for in the FDR. Its tags make it the sut.fdr
// section of the configuration.
type Records struct {
	Estimate      string `yaml:"estimate" json:"estimate" default:"outbound_estimate" doc:"Kind of a position estimate."`
	Header        string `yaml:"header" json:"header" default:"flight_header" doc:"Kind of a flight's first record."`
	Rollover      string `yaml:"rollover" json:"rollover" default:"segment_rollover" doc:"Kind written when a segment is dropped."`
	SceneChange   string `yaml:"scene_change" json:"scene_change" default:"scene-change-match" doc:"Kind written when a frame matches a tile of a changed scene."`
	FrameField    string `yaml:"frame_field" json:"frame_field" default:"frame_id" doc:"Payload field of an estimate that holds the number in its frame's file name."`
	LatField      string `yaml:"lat_field" json:"lat_field" default:"lat" doc:"Payload field of an estimate that holds its latitude, in degrees."`
	LonField      string `yaml:"lon_field" json:"lon_field" default:"lon" doc:"Payload field of an estimate that holds its longitude, in degrees."`
	StrategyField string `yaml:"strategy_field" json:"strategy_field" doc:"Payload field that shows the active VIO strategy. Without it, run.json calls each cell unconfirmed."`

	// A scenario that needs one of these is not planned until it is named.
	RegisteredField  string `yaml:"registered_field" json:"registered_field" doc:"Payload field of an estimate that is true when its frame registered against the one before."`
	FrameErrorField  string `yaml:"frame_error_field" json:"frame_error_field" doc:"Payload field of an estimate that holds the reprojection error between frames, in pixels."`
	AnchorErrorField string `yaml:"anchor_error_field" json:"anchor_error_field" doc:"Payload field of an estimate that holds the reprojection error against tiles, in pixels."`
	CandidatesField  string `yaml:"candidates_field" json:"candidates_field" doc:"Payload field of an estimate that lists [lat, lon] of the tiles that retrieval ranked best."`
	Smoothed         string `yaml:"smoothed" json:"smoothed" doc:"Kind of a smoothed estimate, with the same frame and position fields as an estimate."`
	CapVariable      string `yaml:"cap_variable" json:"cap_variable" doc:"Environment variable that sets the SUT's cap on its FDR, in bytes. Only NFT-LIM-02-cap sets it."`
	SmallCap         int    `yaml:"small_cap" json:"small_cap" min:"0" doc:"A cap in bytes that the SUT can keep to, and fills in well under a minute."`
}

// Texts are what scenarios look for in the SUT's STATUSTEXT messages. Its tags
// make it the sut.texts section of the configuration.
type Texts struct {
	Anchored      string `yaml:"anchored" json:"anchored" default:"satellite_anchored" doc:"Label of an estimate that rests on the tile cache."`
	Propagated    string `yaml:"propagated" json:"propagated" default:"visual_propagated" doc:"Label of one that rests on the motion between frames."`
	DeadReckoned  string `yaml:"dead_reckoned" json:"dead_reckoned" default:"dead_reckoned" doc:"Label of one that rests on no picture."`
	Blackout      string `yaml:"blackout" json:"blackout" default:"VISUAL_BLACKOUT_IMU_ONLY" doc:"Repeated while the camera sees nothing."`
	Failsafe      string `yaml:"failsafe" json:"failsafe" default:"VISUAL_BLACKOUT_FAILSAFE" doc:"Sent when it gives up its position."`
	HintRequest   string `yaml:"hint_request" json:"hint_request" default:"OPERATOR_RELOC_REQUEST" doc:"Asks the operator for a position."`
	HintTaken     string `yaml:"hint_taken" json:"hint_taken" default:"RELOC_ACK" doc:"Acknowledges the operator's position."`
	SpoofRejected string `yaml:"spoof_rejected" json:"spoof_rejected" default:"GPS_SPOOF_REJECTED" doc:"Says that it disbelieves the aircraft's GPS."`
}
