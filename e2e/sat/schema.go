// Package sat owns the satellite service's publish contract, its three kinds
// of authentication, and a client for the service and for its mock.
package sat

import "time"

// The size limits of the contract.
const (
	MaxBodyBytes = 16 << 20 // of one request
	MaxBatch     = 100      // tiles in one request
	MaxJPEGBytes = 5 << 20  // of one tile, before base64
	TilePixels   = 256      // a tile's width and height
)

// Batch is the body of POST /tiles.
type Batch struct {
	Items []Tile `json:"items"`
}

// Tile is one picture of the ground that the SUT publishes.
type Tile struct {
	Metadata
	JPEG []byte `json:"jpeg_base64"`
}

// Metadata is what the publisher declares about a tile.
type Metadata struct {
	FlightID   string    `json:"flight_id,omitempty"`
	Latitude   float64   `json:"latitude"` // of the centre, WGS84 degrees
	Longitude  float64   `json:"longitude"`
	Zoom       int       `json:"tile_zoom"`
	SizeMeters float64   `json:"tile_size_m"` // of one side on the ground
	Captured   time.Time `json:"capture_utc"`
	Quality    Quality   `json:"quality"`
}

// Quality says how well the publisher knew its position when it took a tile.
type Quality struct {
	SourceLabel    string  `json:"source_label"`
	AccuracyMeters float64 `json:"horizontal_accuracy_m"`
}

// Receipt is the body of a 202. Equal batches get equal receipts.
type Receipt struct {
	BatchID string   `json:"batch_id"`
	TileIDs []string `json:"tile_ids"` // in the order of the batch
}

// Entry is one accepted tile in the audit log.
type Entry struct {
	TileID  string `json:"tile_id"`
	BatchID string `json:"batch_id"`
	Metadata
	JPEGBytes  int       `json:"jpeg_bytes"`
	JPEGSHA256 string    `json:"jpeg_sha256"`
	Received   time.Time `json:"received_at"`
}

// Audit is the body of the audit routes.
type Audit struct {
	Entries []Entry `json:"entries"` // oldest first
}

// Behaviour is the body of POST /mock/config. It applies to POST /tiles, and
// its zero value is a healthy service.
type Behaviour struct {
	Down    bool `json:"down,omitempty"`     // close the connection without an answer
	DelayMS int  `json:"delay_ms,omitempty"` // wait this long first
	Status  int  `json:"status,omitempty"`   // answer with this error, 400 to 599
	Count   int  `json:"count,omitempty"`    // for this many requests; default: until changed
}
