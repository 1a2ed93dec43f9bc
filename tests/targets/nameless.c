// Spins in a loop of many instructions that has no name: "generated" code, or assembly.
#include <string.h>
#include <sys/mman.h>

#include "target.h"

// Labels that begin with .L leave no symbols, and there is no CFI.
__asm__(".pushsection .text\n"
	".Lloop: .rept 200\n"
	"imul %rax, %rax\n"
	".endr\n"
	"jmp .Lloop\n"
	".Lend:\n"
	".popsection");
extern char loop[] __asm__(".Lloop"), end[] __asm__(".Lend");

int main(int argc, char **argv)
{
	void *code = loop;
	if (argc > 1 && strcmp(argv[1], "generated") == 0) {
		size_t size = (size_t)(end - loop);
		code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		memcpy(code, loop, size);
	}
	announce_ready();
	((void (*)(void))code)();
}
