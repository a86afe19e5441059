package site

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/s2"

	"tierloop/internal/wire"
)

const (
	callList      wire.Call[wire.None, []File] = "site.fdr.list"
	streamRead    wire.Stream[string]          = "site.fdr.read"
	streamCollect wire.Stream[wire.None]       = "site.fdr.collect"
)

// ListFDR returns the FDR's regular files, without hashes.
func (c *Client) ListFDR(ctx context.Context) ([]File, error) {
	return callList.Do(ctx, c.peer, wire.None{})
}

// ReadFDR streams one file of the FDR as it is now. One that the SUT has
// rotated away since it was listed is empty.
func (c *Client) ReadFDR(ctx context.Context, name string) (io.ReadCloser, error) {
	return streamRead.Open(ctx, c.peer, name)
}

// CollectFDR copies the FDR into dir; see Unpack.
func (c *Client) CollectFDR(ctx context.Context, dir string, limit int64) (Unpacked, error) {
	conn, err := streamCollect.Open(ctx, c.peer, wire.None{})
	if err != nil {
		return Unpacked{}, err
	}
	defer conn.Close()
	return Unpack(s2.NewReader(conn, s2.ReaderMaxBlockSize(copyBuffer)), dir, limit)
}

func (s *Server) list(context.Context, wire.None) ([]File, error) {
	var files []File
	err := walk(s.dirs.FDR, func(name string, entry fs.DirEntry) error {
		// Info fails only for a file that was removed meanwhile.
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, File{Path: name, Size: info.Size()})
		}
		return nil
	})
	return files, err
}

func (s *Server) read(_ context.Context, name string, rw io.ReadWriter) error {
	root, err := os.OpenRoot(s.dirs.FDR)
	if err != nil {
		return err
	}
	defer root.Close()
	f, size, err := openRegular(root, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.CopyBuffer(rw, io.LimitReader(f, size), make([]byte, copyBuffer))
	return err
}

// collect sends the FDR as a compressed archive. Compressing is several times faster
// than Docker's attach or a board's network would carry the same records.
func (s *Server) collect(_ context.Context, _ wire.None, rw io.ReadWriter) error {
	packed := s2.NewWriter(rw, s2.WriterConcurrency(1), s2.WriterBlockSize(copyBuffer))
	err := Pack(packed, s.dirs.FDR)
	return errors.Join(err, packed.Close())
}
