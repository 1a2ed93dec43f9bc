// x86-64 functions whose symbols have no type and no size, and things that must not get their
// names.
#include "target.h"

void bare(void);

__asm__(".text\n"
	".globl bare, with_cfi, short_one, short_one_end, before_fde, inside_sized\n"
	"bare:	push %rbx\n"
	"bare.loop: call with_cfi\n"
	"	pop %rbx; ret\n"
	"helper: push %rbx; call pause@plt\n"
	"	pop %rbx; ret\n"
	".type table, @object\n"
	"table:	.quad 0\n"
	"with_cfi: .cfi_startproc\n"
	"	push %rbx; .cfi_adjust_cfa_offset 8\n"
	"retry:	call helper\n"
	"	pop %rbx; .cfi_adjust_cfa_offset -8\n"
	"	ret; .cfi_endproc\n"
	"short_one: nop; ret\n"
	"short_one_end: nop; ret\n"
	"jumps_on: jz 1f; ret; 1: jmp short_one\n"
	"	nop; ret\n"
	"before_fde: nop; ret\n"
	"	.cfi_startproc; nop; ret; .cfi_endproc\n"
	"	nop; ret\n"
	".type sized, @function\n"
	"sized:	nop\n"
	"inside_sized: nop; ret\n"
	".size sized, . - sized\n"
	"	nop; ret\n"
	".section .one, \"ax\"\n"
	"last_in_section: nop; ret\n"
	".section .another, \"ax\"\n"
	"	nop; ret\n"
	".text\n");

int main(void)
{
	announce_ready();
	bare();
	return 1;
}
