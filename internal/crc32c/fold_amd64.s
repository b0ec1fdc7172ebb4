//go:build !purego

#include "textflag.h"

// x^(2048+32) and x^(2048-32) modulo Castagnoli's polynomial, with their 33 bits reversed.
// They move the two halves of 16 bytes 256 bytes further on.
DATA shift<>+0(SB)/8, $0xDCB17AA4
DATA shift<>+8(SB)/8, $0xB9E02B86
GLOBL shift<>(SB), RODATA|NOPTR, $16

#define FOLD(offset, state) \
	VPCLMULQDQ $0x00, Z4, state, Z5;    \
	VPCLMULQDQ $0x11, Z4, state, state; \
	VPTERNLOGD $0x96, offset(SI), Z5, state

// func foldAVX512(state *[256]byte, blocks []byte)
TEXT ·foldAVX512(SB), NOSPLIT, $0-32
	MOVQ state+0(FP), DI
	MOVQ blocks_base+8(FP), SI
	MOVQ blocks_len+16(FP), CX

	VBROADCASTI32X4 shift<>(SB), Z4
	VMOVDQU64       0(DI), Z0
	VMOVDQU64       64(DI), Z1
	VMOVDQU64       128(DI), Z2
	VMOVDQU64       192(DI), Z3

block:
	FOLD(0, Z0)
	FOLD(64, Z1)
	FOLD(128, Z2)
	FOLD(192, Z3)
	ADDQ $256, SI
	SUBQ $256, CX
	JG   block

	VMOVDQU64 Z0, 0(DI)
	VMOVDQU64 Z1, 64(DI)
	VMOVDQU64 Z2, 128(DI)
	VMOVDQU64 Z3, 192(DI)
	VZEROUPPER
	RET
