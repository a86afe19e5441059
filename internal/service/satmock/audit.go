package satmock

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"tierloop/e2e/sat"
)

// maxEntries bounds the mock's memory when a SUT publishes in a loop.
const maxEntries = 100_000

type auditLog struct {
	mu      sync.Mutex
	entries []sat.Entry
	file    *os.File // nil when the log is only kept in memory
}

func newAuditLog(path string) (*auditLog, error) {
	if path == "" {
		return &auditLog{}, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	return &auditLog{file: file}, err
}

// add records a batch. The ids are digests of what was sent.
func (a *auditLog) add(tiles []sat.Tile, now time.Time) (sat.Receipt, *sat.Error) {
	var receipt sat.Receipt
	entries := make([]sat.Entry, len(tiles))
	for i, tile := range tiles {
		sum := sha256.Sum256(tile.JPEG)
		entries[i] = sat.Entry{Metadata: tile.Metadata, JPEGBytes: len(tile.JPEG), JPEGSHA256: hex.EncodeToString(sum[:])}
		entries[i].TileID = digest(entries[i])
		receipt.TileIDs = append(receipt.TileIDs, entries[i].TileID)
	}
	receipt.BatchID = digest(receipt.TileIDs)
	var lines bytes.Buffer
	for i := range entries {
		entries[i].BatchID, entries[i].Received = receipt.BatchID, now.UTC()
		_ = json.NewEncoder(&lines).Encode(entries[i]) // it was parsed from JSON
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.entries)+len(entries) > maxEntries {
		return sat.Receipt{}, &sat.Error{
			Status:  http.StatusInsufficientStorage,
			Message: fmt.Sprintf("the audit log is full at %d tiles: POST /mock/reset empties it", maxEntries),
		}
	}
	if a.file != nil {
		if _, err := a.file.Write(lines.Bytes()); err != nil {
			return sat.Receipt{}, fileError(err)
		}
	}
	a.entries = append(a.entries, entries...)
	return receipt, nil
}

func (a *auditLog) all() []sat.Entry {
	a.mu.Lock()
	defer a.mu.Unlock()
	return append([]sat.Entry{}, a.entries...)
}

func (a *auditLog) reset() *sat.Error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.entries = nil
	if a.file != nil {
		if err := a.file.Truncate(0); err != nil {
			return fileError(err)
		}
	}
	return nil
}

func (a *auditLog) close() error {
	if a.file == nil {
		return nil
	}
	return a.file.Close()
}

func digest(v any) string {
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(v)
	return hex.EncodeToString(h.Sum(nil)[:16])
}

func fileError(err error) *sat.Error {
	return &sat.Error{Status: http.StatusInternalServerError, Message: "audit log: " + err.Error()}
}
