//go:build !purego

#include "textflag.h"

// THIRD spreads 21 characters over three bytes each, and stores those that are first or not zero.
#define THIRD(places) \
	VMOVDQA64     Z0, Z3;             \
	VPERMT2B      Z1, places, Z3;     \
	VPERMB        Z2, places, K5, Z3; \
	VPTESTMB      Z3, Z3, K7, K2;     \
	KORQ          K6, K2, K2;         \
	VPCOMPRESSB.Z Z3, K2, Z3;         \
	VMOVDQU64     Z3, (DI)(AX*1);     \
	KMOVQ         K2, CX;             \
	POPCNTQ       CX, CX;             \
	ADDQ          CX, AX

// func widenAVX512(dst, src []byte, planes *[3][128]byte, thirds *[3][64]byte) (nDst, nSrc int)
TEXT ·widenAVX512(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), R9
	SUBQ $192, R8
	SUBQ $64, R9
	XORQ AX, AX
	XORQ BX, BX

	MOVQ      planes+48(FP), CX
	VMOVDQU64 0(CX), Z4
	VMOVDQU64 64(CX), Z5
	VMOVDQU64 128(CX), Z6
	VMOVDQU64 192(CX), Z7
	VMOVDQU64 256(CX), Z8
	VMOVDQU64 320(CX), Z9
	MOVQ      thirds+56(FP), CX
	VMOVDQU64 0(CX), Z10
	VMOVDQU64 64(CX), Z11
	VMOVDQU64 128(CX), Z12

	MOVQ  $0x4924924924924924, CX // the third bytes
	KMOVQ CX, K5
	MOVQ  $0x1249249249249249, CX // the first
	KMOVQ CX, K6
	MOVQ  $0x6DB6DB6DB6DB6DB6, CX // the second and third
	KMOVQ CX, K7

block:
	CMPQ AX, R8
	JG   done
	CMPQ BX, R9
	JG   done

	// Z0, Z1 and Z2 get each character's first, second and third byte.
	VMOVDQU64  (SI)(BX*1), Z0
	VPMOVB2M   Z0, K1
	VMOVDQA64  Z0, Z1
	VMOVDQA64  Z0, Z2
	VPERMI2B   Z5, Z4, K1, Z0
	VPERMI2B.Z Z7, Z6, K1, Z1
	VPERMI2B.Z Z9, Z8, K1, Z2
	VPTESTNMB  Z0, Z0, K1, K2
	KORTESTQ   K2, K2
	JNZ        done

	THIRD(Z10)
	THIRD(Z11)
	THIRD(Z12)
	ADDQ $63, BX
	JMP  block

done:
	MOVQ AX, nDst+64(FP)
	MOVQ BX, nSrc+72(FP)
	VZEROUPPER
	RET
