// Spins in a frame whose CFI leads to an address next to null, where no memory can be.
#include "target.h"

__asm__(".pushsection .text\n"
	".type null_frame, @function\n"
	"null_frame: .cfi_startproc\n"
	"mov $8, %ebp\n"
	"and $-64, %rsp\n"
	".cfi_def_cfa %rbp, 16\n"
	"1: jmp 1b\n"
	".cfi_endproc\n"
	".size null_frame, . - null_frame\n"
	".popsection");
void null_frame(void);

int main(void)
{
	announce_ready();
	null_frame();
}
