// odd_returns HOW: blocks on an x86-64 stack whose return addresses were not all left by calls.
#include <pthread.h>
#include <string.h>

#include "target.h"

#define STACK_BYTES 65536

// Each of these switches to the stack at @top, and runs @function there.
void start_with_label(void *top, void (*function)(void));
void start_with_zero(void *top, void (*function)(void));
void start_with_call(void *top, void (*function)(void));
void outlines_its_call(void (*function)(void));

#define FUNCTION(name, body)                                                                       \
	__asm__(".text; .type " #name ", @function\n" #name ":\n" body "\n.size " #name            \
		", . - " #name "\n")

FUNCTION(start_with_label, "mov %rdi, %rsp; lea 1f(%rip), %rax; push %rax; jmp *%rsi\n"
			   "1: mov $1, %edi; call _exit@PLT; hlt");
FUNCTION(start_with_zero, "mov %rdi, %rsp; push $0; jmp *%rsi");
FUNCTION(start_with_call, "mov %rdi, %rsp; call *%rsi; ud2");

// As glibc 2.17 waits for a lock. The stub's CFI gives the place that it jumps back to, as
// DW_CFA_val_expression: the pc plus a distance.
FUNCTION(outlines_its_call, ".cfi_startproc; push %rbx; .cfi_adjust_cfa_offset 8; jmp outlined\n"
			    ".Lresume: pop %rbx; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc");
FUNCTION(outlined, "sub $128, %rsp\n"
		   ".cfi_startproc simple; .cfi_def_cfa %rsp, 128\n"
		   ".cfi_escape 0x16, 16, 2, 0x80, (.Lresume - .Lreturned) & 0x7f\n"
		   "call *%rdi\n"
		   ".Lreturned: .cfi_endproc; add $128, %rsp; jmp .Lresume");

DISTINCT static void rest(void)
{
	announce_ready();
	while (pause())
		;
}

DISTINCT static void fiber(void)
{
	rest();
	NO_TAIL_CALL();
}

DISTINCT static void *smash(void *unused)
{
	((void *volatile *)__builtin_frame_address(0))[1] = NULL;
	rest();
	return unused;
}

int main(int argc, char **argv)
{
	const char *how = argv[argc - 1];
	static _Alignas(16) char stack[STACK_BYTES];
	char *top = stack + STACK_BYTES - 16;
	pthread_t thread;
	if (strcmp(how, "label") == 0)
		start_with_label(top, fiber);
	else if (strcmp(how, "zero") == 0)
		start_with_zero(top, fiber);
	else if (strcmp(how, "call") == 0)
		start_with_call(top, fiber);
	else if (strcmp(how, "outlined") == 0)
		outlines_its_call(fiber);
	else if (strcmp(how, "smashed") == 0)
		smash(NULL);
	else if (pthread_create(&thread, NULL, smash, NULL) == 0)
		pthread_join(thread, NULL);
	return 1;
}
