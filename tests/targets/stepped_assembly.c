// Passes through the kinds of x86-64 assembly that numeric code, hashes and interpreters have.
#include <signal.h>

#include "target.h"

void long_kernel(void), stores_old_sp(void), dispatches(void), interpreter(void);
void slides_its_frame(void), saves_in_red_zone(void);

#define FUNCTION(name, body)                                                                       \
	__asm__(".text; .p2align 4; .type " #name ", @function\n" #name ":\n" body                 \
		"\n.size " #name ", . - " #name "\n")

// So that what follows belongs to no other symbol when its own are removed.
FUNCTION(unused, "ret");

// No CFI, the old stack pointer in %rbx, and 60 KB of code, of which a few dozen parts are run.
FUNCTION(long_kernel, "sub $24, %rsp; mov %rbx, (%rsp); mov %rbp, 8(%rsp)\n"
		      "mov %rsp, %rbx; sub $512, %rsp; and $-256, %rsp; xor %ebp, %ebp\n"
		      "call leaf; xor %eax, %eax\n"
		      ".rept 40\n"
		      "	test %eax, %eax; jz 1f\n"
		      "	.rept 300; add $1, %rbp; .endr\n"
		      "	mov %rbp, 16(%rsp)\n"
		      "1:\n"
		      ".endr\n"
		      "mov %rbx, %rsp; mov (%rsp), %rbx; mov 8(%rsp), %rbp; add $24, %rsp; ret");

// No CFI, and the old stack pointer only in the realigned frame.
FUNCTION(stores_old_sp, "push %rbp; mov %rsp, %rax; sub $200, %rsp; and $-64, %rsp\n"
			"mov %rax, 40(%rsp); xor %eax, %eax; xor %ebp, %ebp\n"
			"call leaf\n"
			"mov 40(%rsp), %rsp; pop %rbp; ret");

// No CFI, and no way to its return but through a table.
FUNCTION(dispatches,
	 "push %rbx; lea 2f(%rip), %rbx; movslq (%rbx), %rax; add %rbx, %rax; jmp *%rax\n"
	 "1: pop %rbx; ret\n"
	 ".pushsection .rodata; 2: .long 1b - 2b; .popsection");

// Its helper shares its CFI, which is one word off there.
FUNCTION(interpreter, ".cfi_startproc; push $0; .cfi_adjust_cfa_offset 8\n"
		      "lea 2f(%rip), %rax; jmp *%rax\n"
		      "1: add $1, %eax; add $2, %eax; ret\n"
		      "2: call 1b; pop %rax; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc");

// DW_CFA_def_cfa_expression: the word at %rsp + @offset (one byte of SLEB128), plus 8.
#define CFA_STORED_AT(offset) ".cfi_escape 0x0f, 5, 0x77, " #offset ", 0x06, 0x23, 8\n"

// Moves its stack pointer in a loop, and keeps the old one just below it for the CFI.
FUNCTION(slides_its_frame,
	 ".cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
	 "sub $400, %rsp; and $-512, %rsp; add $320, %rsp\n"
	 "mov %rax, 24(%rsp); mov %rax, -8(%rsp)\n" CFA_STORED_AT(0x78) //
	 "xor %eax, %eax; mov $4, %ecx\n"
	 "1: sub $32, %rsp\n" CFA_STORED_AT(24) //
	 "push 24(%rsp)\n" CFA_STORED_AT(0) //
	 "add $8, %rsp\n" CFA_STORED_AT(0x78) //
	 "dec %ecx; jnz 1b\n"
	 "mov -8(%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc");

FUNCTION(saves_in_red_zone, ".cfi_startproc; mov %rbp, -8(%rsp); .cfi_offset %rbp, -16\n"
			    "mov $64, %ebp; add $8, %rbp\n"
			    "mov -8(%rsp), %rbp; .cfi_restore %rbp; ret; .cfi_endproc");

DISTINCT void leaf(void)
{
	NO_TAIL_CALL();
}

DISTINCT static void course(void)
{
	long_kernel();
	stores_old_sp();
	dispatches();
	interpreter();
	slides_its_frame();
	saves_in_red_zone();
	NO_TAIL_CALL();
}

int main(void)
{
	raise(SIGSTOP);
	course();
	_exit(0);
}
