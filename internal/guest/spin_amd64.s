#include "textflag.h"

// func spin(turns uint64)
TEXT ·spin(SB), NOSPLIT, $0-8
	MOVQ turns+0(FP), AX

turn:
	DECQ AX
	JNZ  turn
	RET
