#include "resolve/arch/arch.h"

#include <elf.h>
#include <link.h>

#include "resolve/base/containers.h"

const struct arch *const arch_supported[] = { &arch_x86_64, &arch_i386,	 &arch_aarch64,
					      &arch_ppc32,  &arch_ppc64, &arch_ppc64le,
					      NULL };

static const struct {
	uint16_t machine;
	const char *name32, *name64;
} machine_names[] = {
	{ EM_X86_64, "x32", "x86-64" },
	{ EM_ARM, "32-bit Arm", "32-bit Arm" },
	{ EM_AARCH64, "aarch64 ILP32", "big-endian aarch64" },
	{ EM_PPC, "little-endian 32-bit PowerPC", "PowerPC" },
	{ EM_RISCV, "32-bit RISC-V", "64-bit RISC-V" },
	{ EM_S390, "s390", "s390x" },
	{ EM_MIPS, "32-bit MIPS", "64-bit MIPS" },
};

const struct arch *arch_find(unsigned elf_machine, unsigned word_size, bool big_endian)
{
	for (size_t i = 0; arch_supported[i]; i++) {
		const struct arch *arch = arch_supported[i];
		if (arch->elf_machine == elf_machine && arch->word_size == word_size &&
		    arch->big_endian == big_endian)
			return arch;
	}
	return NULL;
}

const struct arch *arch_by_name(const char *name)
{
	for (size_t i = 0; arch_supported[i]; i++) {
		if (strcmp(arch_supported[i]->name, name) == 0)
			return arch_supported[i];
	}
	return NULL;
}

const char *arch_describe(unsigned elf_machine, unsigned word_size)
{
	for (size_t i = 0; i < ARRAY_SIZE(machine_names); i++) {
		if (machine_names[i].machine == elf_machine)
			return word_size == 4 ? machine_names[i].name32 : machine_names[i].name64;
	}
	return "an unknown machine";
}

// The linker's name for our own ELF header.
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

const struct arch *arch_host(unsigned word_size)
{
	unsigned machine = own_header.e_machine;
	if (word_size == 4 && machine == EM_X86_64)
		machine = EM_386;
	else if (word_size == 4 && machine == EM_PPC64)
		machine = EM_PPC;
	return arch_find(machine, word_size, HOST_BIG_ENDIAN);
}

const char *arch_syscall_name(const struct arch *arch, long number)
{
	if (number < 0 || (size_t)number >= arch->syscalls->count)
		return NULL;
	return arch->syscalls->names[number];
}

const struct rule *arch_match_trampoline(const struct arch *arch, const uint8_t *around)
{
	const uint8_t *pc = around + TRAMPOLINE_WINDOW / 2;
	for (unsigned i = 0; i < arch->trampoline_count; i++) {
		const struct trampoline *trampoline = &arch->trampolines[i];
		struct bytes code = trampoline->code;
		if (memcmp(pc, code.data, code.size) == 0 ||
		    memcmp(pc - trampoline->inner_offset, code.data, code.size) == 0)
			return &trampoline->rule;
	}
	return NULL;
}

uint64_t arch_regset_get(const struct arch *arch, const uint8_t *regset, unsigned slot)
{
	return load_uint(regset + (size_t)slot * arch->word_size, arch->word_size,
			 arch->big_endian);
}

void arch_regset_put(const struct arch *arch, uint8_t *regset, unsigned slot, uint64_t value)
{
	store_uint(regset + (size_t)slot * arch->word_size, arch->word_size, arch->big_endian,
		   value);
}

void arch_decode_regset(const struct arch *arch, const uint8_t *regset, struct regs *ret)
{
	*ret = (struct regs){ .pc = arch_regset_get(arch, regset, arch->regset.pc) };
	for (unsigned reg = 0; reg < arch->regset.count; reg++) {
		if (arch->regset.slots[reg] != REG_NONE)
			regs_set(ret, reg, arch_regset_get(arch, regset, arch->regset.slots[reg]));
	}
}
