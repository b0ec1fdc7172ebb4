//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// func unescapeAVX2(dst, text, stops []byte, pos int, harmless byte) (n, end int)
//
// Each round copies up to the next stop or the end of a block, and only the last one branches. A common
// reference holds no stop but its "&", so the next stop is found without waiting for this one's length.
//
// SI text, R11 how much of it is done, DI output, R12 its limit, R8 bitmap, R9 offset of R10's word in it.
TEXT ·unescapeAVX2(SB), NOSPLIT, $0-104
	MOVQ  dst_base+0(FP), DI
	MOVQ  dst_len+8(FP), R12
	LEAQ  -const_unescapeRoom(DI)(R12*1), R12
	MOVQ  text_base+24(FP), SI
	MOVQ  stops_base+48(FP), R8
	MOVQ  pos+72(FP), R11
	MOVB  harmless+80(FP), R15
	LEAQ  ·commonReferences(SB), R13
	MOVL  $(const_referenceSlots*commonReference__size), R14
	MOVQ  R11, R9
	SHRQ  $6, R9
	SHLQ  $3, R9
	SHRXQ R11, (R8)(R9*1), R10
	SHLXQ R11, R10, R10

round:
	CMPQ    DI, R12
	JGT     done
	VMOVDQU (SI)(R11*1), Y0
	VMOVDQU 32(SI)(R11*1), Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)

	TZCNTQ  R10, AX
	LEAQ    (AX)(R9*8), AX
	MOVQ    (SI)(AX*1), DX
	IMUL3L  $const_referenceMultiplier, DX, BX
	SHRL    $27, BX
	SHLL    $5, BX
	CMPB    DX, R15
	CMOVQEQ R14, BX
	LEAQ    8(R9), CX
	BLSRQ   R10, R10            // carries if the word had no stop left
	CMOVQCS R14, BX
	CMOVQCS 8(R8)(R9*1), R10
	CMOVQCS CX, R9

	SUBQ    R11, AX
	MOVL    $0, CX
	CMOVQLT CX, AX              // the last reference went past the end of the block
	ADDQ    AX, DI
	ADDQ    AX, R11
	ANDQ    commonReference_mask(R13)(BX*1), DX
	CMPQ    DX, commonReference_word(R13)(BX*1)
	JNE     done
	MOVBLZX commonReference_char(R13)(BX*1), AX
	MOVB    AX, (DI)
	MOVL    commonReference_written(R13)(BX*1), AX
	ADDQ    AX, DI
	ADDQ    commonReference_size(R13)(BX*1), R11
	JMP     round

done:
	SUBQ dst_base+0(FP), DI
	MOVQ DI, n+88(FP)
	MOVQ R11, end+96(FP)
	VZEROUPPER
	RET

// func unescapeAVX512(dst, text, stops []byte, pos int, harmless byte) (n, end int)
//
// Each round matches all the references that begin in a block, and squeezes out all but their first bytes.
// Only the bytes after an "&" are read beyond the block, so the padding is enough.
//
// SI text, R9 offset of the block, R10 its bytes that are still to do, DI output, R12 its limit, R8 bitmap.
TEXT ·unescapeAVX512(SB), NOSPLIT, $0-104
	MOVQ  dst_base+0(FP), DI
	MOVQ  dst_len+8(FP), R12
	LEAQ  -const_unescapeRoom(DI)(R12*1), R12
	MOVQ  text_base+24(FP), SI
	MOVQ  stops_base+48(FP), R8
	MOVQ  pos+72(FP), R9
	MOVQ  $-1, R10
	SHLXQ R9, R10, R10
	ANDQ  $-64, R9

	MOVBLZX      harmless+80(FP), AX
	VPBROADCASTB AX, Z14
	MOVL         $0x26, AX // &
	VPBROADCASTB AX, Z15
	VMOVDQU64    ·referenceBytes+0(SB), Z8
	VMOVDQU64    ·referenceBytes+64(SB), Z9
	VMOVDQU64    ·referenceBytes+128(SB), Z10
	VMOVDQU64    ·referenceBytes+192(SB), Z11
	VMOVDQU64    ·referenceBytes+256(SB), Z12
	VMOVDQU64    ·referenceBytes+320(SB), Z13

round:
	CMPQ       DI, R12
	JGT        done
	VMOVDQU64  (SI)(R9*1), Z0
	VPCMPEQB   Z0, Z14, K7
	VPCMPEQB   Z0, Z15, K1
	VMOVDQU8.Z 1(SI)(R9*1), K1, Z1
	VMOVDQU8.Z 2(SI)(R9*1), K1, Z2
	VMOVDQU8.Z 3(SI)(R9*1), K1, Z3
	VPADDB     Z1, Z2, Z4
	VPADDB     Z3, Z4, Z4

	// K1 has four bytes right. K2 and K3 need a fifth and a sixth, which K4 and K5 have wrong.
	VPERMB     Z9, Z4, Z5
	VPXORQ     Z5, Z1, Z1
	VPERMB     Z10, Z4, Z5
	VPTERNLOGQ $0xF6, Z5, Z2, Z1 // Z1 | Z2^Z5
	VPERMB     Z11, Z4, Z5
	VPTERNLOGQ $0xF6, Z5, Z3, Z1
	VPTESTNMB  Z1, Z1, K1, K1
	VPERMB     Z12, Z4, Z5
	VPTESTMB   Z5, Z5, K1, K2
	VPCMPB     $4, 4(SI)(R9*1), Z5, K2, K4
	VPERMB     Z13, Z4, Z5
	VPTESTMB   Z5, Z5, K1, K3
	VPCMPB     $4, 5(SI)(R9*1), Z5, K3, K5
	VPERMB     Z8, Z4, K1, Z0
	KORQ       K4, K5, K4
	KANDNQ     K1, K4, K1
	KORQ       K1, K7, K7

	// R11 is the other stops. AX is what the references drop here, and BX in the next block.
	MOVQ  R9, AX
	SHRQ  $3, AX
	KMOVQ K7, R11
	ANDNQ (R8)(AX*1), R11, R11
	KMOVQ K1, DX
	ANDQ  R10, DX
	KMOVQ K2, R13
	KMOVQ K3, R14
	ANDQ  DX, R13
	ANDQ  DX, R14
	MOVL  $14, CX
	MULXQ CX, AX, BX
	MOVQ  R13, CX
	SHLQ  $4, CX
	SHRQ  $60, R13
	ORQ   CX, AX
	ORQ   R13, BX
	MOVQ  R14, CX
	SHLQ  $5, CX
	SHRQ  $59, R14
	ORQ   CX, AX
	ORQ   R14, BX

	ANDNQ         R10, AX, AX
	ANDQ          R10, R11
	BLSMSKQ       R11, CX
	ANDNQ         CX, R11, CX // what is before the first of those stops
	ANDQ          CX, AX
	KMOVQ         AX, K1
	VPCOMPRESSB   Z0, K1, Z0
	VMOVDQU64     Z0, (DI)
	POPCNTQ       AX, AX
	ADDQ          AX, DI
	MOVQ          R11, R10
	TESTQ         R11, R11
	JNZ           done
	MOVQ          BX, R10
	NOTQ          R10
	ADDQ          $64, R9
	JMP           round

done:
	TZCNTQ R10, AX
	ADDQ   R9, AX
	MOVQ   AX, end+96(FP)
	SUBQ   dst_base+0(FP), DI
	MOVQ   DI, n+88(FP)
	VZEROUPPER
	RET
