//go:build !amd64 || purego

package source

func widen(_, _ []byte, _ *[3][128]byte) (nDst, nSrc int) { return 0, 0 }
