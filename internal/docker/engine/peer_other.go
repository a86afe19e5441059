//go:build !linux

package engine

func borrowed(string) bool { return false }
