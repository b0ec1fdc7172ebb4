//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// A byte's classes are the AND of two tables, indexed by its low and its high four bits.
// Bit 0: controls 0x00 to 0x0F but tab and line feed. Bit 1: controls 0x10 to 0x1F.
// Bit 2: tab, line feed. Bit 3: &. Bit 4: quotes. Bit 5: <. Bit 6: >. Bit 7: 0xEF.
DATA nibbles<>+0(SB)/8, $0x130b030303130303
DATA nibbles<>+8(SB)/8, $0x8343032303060603
DATA nibbles<>+16(SB)/8, $0x0000000060180205
DATA nibbles<>+24(SB)/8, $0x0080000000000000
GLOBL nibbles<>(SB), RODATA|NOPTR, $32

#define TEXT_CLASSES $0xEB
#define ATTR_CLASSES $0xBF

#define SPLAT(value, x, y) \
	MOVL         value, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTB x, y

// CLASSIFY handles 32 bytes. It stores the complement of each mask of bytes without a class.
#define CLASSIFY(from, to) \
	VMOVDQU   from(SI), Y0; \
	VPOR      Y0, Y15, Y15; \
	VPSRLW    $4, Y0, Y1;   \
	VPAND     Y10, Y0, Y2;  \
	VPAND     Y10, Y1, Y1;  \
	VPSHUFB   Y2, Y8, Y2;   \
	VPSHUFB   Y1, Y9, Y1;   \
	VPAND     Y1, Y2, Y1;   \
	VPAND     Y11, Y1, Y2;  \
	VPAND     Y12, Y1, Y1;  \
	VPCMPEQB  Y14, Y2, Y2;  \
	VPCMPEQB  Y14, Y1, Y1;  \
	VPCMPEQB  Y13, Y0, Y0;  \
	VPMOVMSKB Y2, AX;       \
	VPMOVMSKB Y1, BX;       \
	VPMOVMSKB Y0, DX;       \
	NOTL      AX;           \
	NOTL      BX;           \
	POPCNTL   DX, DX;       \
	MOVL      AX, to(DI);   \
	MOVL      BX, to(R8);   \
	ADDQ      DX, R9

// func classifyAVX2(text, textStops, attrStops []byte) (newlines int, ascii bool)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-81
	MOVQ text_base+0(FP), SI
	MOVQ text_len+8(FP), CX
	MOVQ textStops_base+24(FP), DI
	MOVQ attrStops_base+48(FP), R8
	XORQ R9, R9

	VBROADCASTI128 nibbles<>+0(SB), Y8
	VBROADCASTI128 nibbles<>+16(SB), Y9
	SPLAT($0x0F, X10, Y10)
	SPLAT(TEXT_CLASSES, X11, Y11)
	SPLAT(ATTR_CLASSES, X12, Y12)
	SPLAT($0x0A, X13, Y13)
	VPXOR Y14, Y14, Y14
	VPXOR Y15, Y15, Y15

block:
	CLASSIFY(0, 0)
	CLASSIFY(32, 4)
	ADDQ $64, SI
	ADDQ $8, DI
	ADDQ $8, R8
	SUBQ $64, CX
	JG   block

	VPMOVMSKB Y15, AX
	TESTL     AX, AX
	SETEQ     ascii+80(FP)
	MOVQ      R9, newlines+72(FP)
	VZEROUPPER
	RET

// func crossAVX2(text, stops []byte, attrStops int, steps []Step, from *state, pos int) (n int, to *state, end int)
//
// SI text, R8 and R9 the bitmaps, DI next step, R10 end of steps, R11 state, BX link, DX position.
TEXT ·crossAVX2(SB), NOSPLIT, $0-120
	MOVQ text_base+0(FP), SI
	MOVQ stops_base+24(FP), R8
	MOVQ attrStops+48(FP), R9
	MOVQ steps_base+56(FP), DI
	MOVQ steps_len+64(FP), R10
	SHLQ $4, R10
	ADDQ DI, R10
	MOVQ from+80(FP), R11
	MOVQ pos+88(FP), DX

step:
	CMPQ    DI, R10
	JAE     done
	MOVQ    R11, BX
	VMOVDQU (SI)(DX*1), Y0

try:
	VPCMPEQB  link_head(BX), Y0, Y1
	VPMOVMSKB Y1, AX
	ANDNL     link_mask(BX), AX, AX
	JNZ       other
	MOVL      link_size(BX), CX
	CMPL      CX, $32
	JA        long

matched:
	MOVL link_edge(BX), AX
	MOVL AX, Step_Edge(DI)
	MOVL DX, Step_At(DI)
	ADDQ CX, DX
	MOVL DX, Step_Start(DI)
	MOVQ link_attrMask(BX), R12
	ANDQ R9, R12
	ADDQ R8, R12
	MOVQ link_to(BX), R11

search:
	MOVQ   DX, AX
	SHRQ   $3, AX
	MOVL   DX, CX
	ANDL   $7, CX
	SHRXQ  CX, (R12)(AX*1), AX
	TZCNTQ AX, AX
	JCS    further
	ADDQ   AX, DX
	MOVL   DX, Step_End(DI)
	ADDQ   $16, DI
	JMP    step

further:
	ADDQ $56, DX
	JMP  search

	// Compares 32 bytes at a time, the last ones overlapping. A mismatch at the padding ends it.
long:
	MOVQ link_literal(BX), R12
	LEAQ (SI)(DX*1), R13
	LEAQ -32(CX), R14
	XORL R15, R15

more:
	ADDQ      $32, R15
	CMPQ      R15, R14
	CMOVQHI   R14, R15
	VMOVDQU   (R13)(R15*1), Y1
	VPCMPEQB  (R12)(R15*1), Y1, Y1
	VPMOVMSKB Y1, AX
	INCL      AX
	JNZ       other
	CMPQ      R15, R14
	JB        more
	JMP       matched

other:
	MOVQ  link_other(BX), BX
	TESTQ BX, BX
	JNZ   try

done:
	SUBQ steps_base+56(FP), DI
	SHRQ $4, DI
	MOVQ DI, n+96(FP)
	MOVQ R11, to+104(FP)
	MOVQ DX, end+112(FP)
	VZEROUPPER
	RET
