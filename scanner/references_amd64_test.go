//go:build !purego

package scanner

func init() {
	if useAVX512 {
		unescapeTwins = append(unescapeTwins, unescapeAVX2)
	}
}
