package writer

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"time"
)

// AppendText appends the canonical text of v's i-th stored value: i counts
// neither nulls nor Index entries (Picker.Value finds it for a row).
// Decimals show all of their scale, floats the fewest digits that read back
// the same, times are ISO 8601, and binary is base64.
func AppendText(dst []byte, t Type, v *Vector, i int) []byte {
	switch t.Kind {
	case String, JSON:
		return append(dst, v.Bytes[v.Spans[i].Start:v.Spans[i].End]...)
	case Binary:
		return base64.StdEncoding.AppendEncode(dst, v.Bytes[v.Spans[i].Start:v.Spans[i].End])
	case Bool:
		return strconv.AppendBool(dst, v.Int32[i] != 0)
	case Int8, Int16, Int32:
		return appendScaled(dst, int64(v.Int32[i]), 0)
	case Int64:
		return appendScaled(dst, v.Int64[i], 0)
	case Float32:
		return appendFloat(dst, float64(v.Float32[i]), 32)
	case Float64:
		return appendFloat(dst, v.Float64[i], 64)
	case Decimal:
		if t.storage() == inInt128 {
			return appendDecimal(dst, v.Int128[i], t.Scale)
		}
		return appendScaled(dst, v.Int64[i], t.Scale)
	case Date:
		return appendDate(dst, int64(v.Int32[i]))
	}
	return appendTime(dst, t, v.Int64[i])
}

var jsonEscapes = [...]byte{'\t': 't', '\n': 'n', '\r': 'r', '"': '"', '\\': '\\'}

// AppendJSONString appends text in quotes, changing only what JSON requires.
func AppendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	plain := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		if dst, plain = append(dst, text[plain:i]...), i+1; jsonEscapes[c] != 0 {
			dst = append(dst, '\\', jsonEscapes[c])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(append(dst, text[plain:]...), '"')
}

func widen(n int64) Int128 { return Int128{Hi: n >> 63, Lo: uint64(n)} }

func appendFloat(dst []byte, f float64, size int) []byte {
	switch abs := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case abs != 0 && (abs < 1e-6 || abs >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, size)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, size)
}

func appendDecimal(dst []byte, n Int128, scale int) []byte {
	hi, lo := uint64(n.Hi), n.Lo
	if n.Hi < 0 {
		dst = append(dst, '-')
		var borrow uint64
		lo, borrow = bits.Sub64(0, lo, 0)
		hi = -hi - borrow
	}
	if hi == 0 && scale == 0 {
		return strconv.AppendUint(dst, lo, 10)
	}
	var room [48]byte
	at := len(room)
	for digits := 0; hi|lo != 0 || digits <= scale; digits++ {
		if digits == scale && scale > 0 {
			at--
			room[at] = '.'
		}
		var digit uint64
		if hi == 0 {
			lo, digit = lo/10, lo%10
		} else {
			lo, digit = bits.Div64(hi%10, lo, 10)
			hi /= 10
		}
		at--
		room[at] = '0' + byte(digit)
	}
	return append(dst, room[at:]...)
}

// appendScaled finds all of up to eight digits at once, one to a byte of a word.
func appendScaled(dst []byte, value int64, scale int) []byte {
	n := uint64(value)
	switch {
	case n < 10 && scale == 0:
		return append(dst, '0'+byte(n))
	case value <= -1e8 || value >= 1e8 || scale >= 8:
		return appendDecimal(dst, widen(value), scale)
	case value < 0:
		dst, n = append(dst, '-'), -n
	}
	n = n/1e4 | n%1e4<<32
	hundreds := n * 10486 >> 20 & 0x7f_0000_007f
	n = hundreds | (n-100*hundreds)<<16
	tens := n * 103 >> 10 & 0x000f_000f_000f_000f
	n = tens | (n-10*tens)<<8
	zeros := min(bits.TrailingZeros64(n)/8, 7-scale)
	n |= 0x3030_3030_3030_3030
	dst = binary.LittleEndian.AppendUint64(dst, n>>(8*zeros&63))
	dst = dst[:len(dst)-zeros-scale]
	if scale == 0 {
		return dst
	}
	dst = binary.LittleEndian.AppendUint64(append(dst, '.'), n>>(8*(8-scale)&63))
	return dst[:len(dst)-8+scale]
}

const secondsPerDay = 24 * 60 * 60

func appendDate(dst []byte, days int64) []byte {
	t := time.Unix(days*secondsPerDay, 0).UTC()
	y, m, d := t.Date()
	if y < 0 || y > 9999 {
		return t.AppendFormat(dst, time.DateOnly)
	}
	return appendTriple(appendPair(dst, y/100), y%100, int(m), d, '-')
}

func appendPair(dst []byte, n int) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }

func appendTriple(dst []byte, a, b, c int, mark byte) []byte {
	dst = append(appendPair(dst, a), mark)
	dst = append(appendPair(dst, b), mark)
	return appendPair(dst, c)
}

func appendTime(dst []byte, t Type, ticks int64) []byte {
	perSecond := int64(1e6)
	if t.Nanos {
		perSecond = 1e9
	}
	seconds, fraction := floorDivide(ticks, perSecond)
	if t.Kind != Time {
		var days int64
		days, seconds = floorDivide(seconds, secondsPerDay)
		dst = append(appendDate(dst, days), 'T')
	}
	dst = appendTriple(dst, int(seconds/3600), int(seconds/60%60), int(seconds%60), ':')
	if fraction != 0 {
		// The leading 1 keeps the zeros after it, and becomes the point.
		point := len(dst)
		dst = bytes.TrimRight(strconv.AppendInt(dst, perSecond+fraction, 10), "0")
		dst[point] = '.'
	}
	if t.Kind == TimestampTZ {
		dst = append(dst, 'Z')
	}
	return dst
}

func floorDivide(a, b int64) (quotient, rest int64) {
	if quotient, rest = a/b, a%b; rest < 0 {
		return quotient - 1, rest + b
	}
	return quotient, rest
}
