//go:build !amd64 || purego

package scanner

func classify(text, textStops, attrStops []byte) (newlines int, ascii bool) {
	return classifyPortable(text, textStops, attrStops)
}

func cross(in *input, steps []Step, from *state, pos int) (n int, to *state, end int) {
	return crossPortable(in, steps, from, pos)
}

func unescape(dst, text, stops []byte, pos int, harmless byte) (n, end int) {
	return unescapePortable(dst, text, stops, pos, harmless)
}
