#include "ui/cli/version.h"

#include "resolve/arch/arch.h"
#include "resolve/image/sections.h"
#include "resolve/image/source.h"

#ifdef LIVESTACK_STATIC
#define LINKING "static, with terminal descriptions built in"
#define DEBUGINFOD "no"
#else
#define LINKING "dynamic"
#define DEBUGINFOD "yes, where libdebuginfod is installed"
#endif

#ifdef HAVE_ZYDIS
#define X86_DECODER "yes"
#else
#define X86_DECODER "no"
#endif

static void print_architectures(FILE *stream)
{
	fputs("architectures:", stream);
	for (const struct arch *const *arch = arch_supported; *arch; arch++)
		fprintf(stream, " %s", (*arch)->name);
	fputc('\n', stream);
}

void version_print(FILE *stream)
{
	fputs("livestack " LIVESTACK_VERSION "\n", stream);
	print_architectures(stream);
	fputs("linking: " LINKING "\n", stream);
	fprintf(stream, "elfutils: %s\n", dwfl_version(NULL));
	fprintf(stream, "compressed sections: zlib%s\n", section_zstd_supported() ? " zstd" : "");
	fprintf(stream, "split DWARF: .dwo%s\n", source_packages_supported() ? " .dwp" : "");
	fputs("debuginfod: " DEBUGINFOD "\n", stream);
	fputs("x86 decoder (Zydis): " X86_DECODER "\n", stream);
}
