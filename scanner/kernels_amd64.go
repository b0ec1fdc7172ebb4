//go:build !purego

package scanner

import "golang.org/x/sys/cpu"

var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

//go:noescape
func classifyAVX2(text, textStops, attrStops []byte) (newlines int, ascii bool)

//go:noescape
func crossAVX2(text, stops []byte, attrStops int, steps []Step, from *state, pos int) (n int, to *state, end int)

func classify(text, textStops, attrStops []byte) (newlines int, ascii bool) {
	if useAVX2 {
		return classifyAVX2(text, textStops, attrStops)
	}
	return classifyPortable(text, textStops, attrStops)
}

func cross(in *input, steps []Step, from *state, pos int) (n int, to *state, end int) {
	if useAVX2 {
		return crossAVX2(in.text, in.stops, in.attrStops, steps, from, pos)
	}
	return crossPortable(in, steps, from, pos)
}
