// One constant table for each ABI. All of them compile on every host.
#pragma once

#include <stddef.h>

#include "resolve/arch/rule.h"
#include "resolve/base/address.h"
#include "resolve/base/cursor.h"

#define SYSCALL_ARGUMENTS 6
#define CALL_BYTES 8 // Enough to hold any call instruction.
#define LONGEST_STUB 48 // In bytes, on any architecture.

// Machine code, and the address of its first byte.
struct code {
	struct bytes bytes;
	struct link_addr start;
};

struct flow_state;
struct flow_step;

// Code that C libraries and vDSOs give no CFI: where a signal handler returns or a thread starts.
struct trampoline {
	struct bytes code;
	unsigned inner_offset; // Where else than at its start a frame can be.
	struct rule rule;
	bool predates_vdso; // No vDSO has a trampoline with this rule.
};

// The bytes that end in a thread's first call.
#define THREAD_START(...)                                                                          \
	{                                                                                          \
		.code = { (const uint8_t[]){ __VA_ARGS__ },                                        \
			  sizeof((const uint8_t[]){ __VA_ARGS__ }) },                              \
		.inner_offset = sizeof((const uint8_t[]){ __VA_ARGS__ }), .rule = {                \
			.via = VIA_CODE,                                                           \
			.outermost = true                                                          \
		}                                                                                  \
	}

// How libgcc delivers an exception.
struct exception_abi {
	uint64_t regs; // Those that carry it to the handler.
	uint8_t first_argument; // The register for a static function's first argument.
	uint16_t context_cfa; // The offset of the CFA in struct _Unwind_Context. The return address
			      // is next.
};

// Go's own conventions. Its switches of stack are followed only where @g is not 0.
struct go_abi {
	uint8_t g; // The register that points to the running goroutine.
	uint8_t saved_system_sp; // The offset in cgocallback's frame of g0's earlier sp.
	uint8_t injected_frame; // The stack that a call made by a signal takes, for the link
				// register.
};

// The linker's code that jumps on to a function in another module.
struct stub {
	uint64_t size;
	uint64_t slot; // Where it finds that function's address.
};

// The NT_PRSTATUS register set, as ptrace and core files give it: an array of words.
struct regset_layout {
	unsigned words;
	unsigned pc;
	const uint8_t *slots; // The word of each register, REG_NONE where there is none.
	unsigned count;
	unsigned first_argument; // Where the kernel keeps a copy of a system call's; else 0.
};

struct syscall_instruction {
	uint8_t size;
	uint32_t code; // In the target's byte order.
	uint8_t number; // The register that holds it.
	bool rewound; // A stopped thread's pc is back at it, and the number is kept nowhere else.
};

struct perf_layout {
	uint64_t mask; // For sample_regs_user.
	const uint8_t *regs; // The register of each bit set in @mask, lowest first.
	unsigned pc; // An index into @regs.
};

struct syscall_table {
	const char *const *names;
	size_t count;
};

// The types of relocation that DWARF and .eh_frame use; 0 where the ABI has none.
struct data_relocations {
	uint16_t absolute_32, absolute_64, relative_32, relative_64;
};

struct arch {
	const char *name;
	uint16_t elf_machine;
	uint8_t word_size;
	bool big_endian;
	bool packs_64_bits; // In a structure, such a number is aligned to only 4 bytes.
	bool signs_return_addresses;
	bool has_descriptors; // A function's symbol points into .opd, not at its code.
	bool mmap_takes_pointer; // To its arguments.
	uint8_t local_entry_offset; // The bytes of a function that local calls skip.
	bool stubs_among_code; // Call stubs are not in a PLT section.

	const char *register_names; // In the order of struct regs, with a space between them.
	uint8_t sp, fp;
	uint8_t pc; // REG_NONE unless CFI expressions can name it.
	uint8_t lr; // REG_NONE where a call pushes the return address.
	uint8_t dwarf_lr; // The column of @lr in CFI.
	uint64_t preserved; // Registers that a callee leaves as it found them.
	struct exception_abi exceptions;
	struct go_abi go;
	unsigned red_zone; // Bytes below the stack pointer that a function may use.

	struct data_relocations data_relocations;
	struct regset_layout regset;
	struct perf_layout perf;
	const struct syscall_table *syscalls;
	struct syscall_instruction syscall_instruction;
	// The arguments' registers. On PowerPC and aarch64 the call's result replaces the first.
	uint8_t syscall_arguments[SYSCALL_ARGUMENTS];

	// The ABI's frame pointer chain, back chain or frame record.
	const struct rule *chain;
	const struct trampoline *trampolines;
	unsigned trampoline_count;

	// Whether the CALL_BYTES at @before end in a call.
	bool (*ends_in_call)(const struct arch *arch, const uint8_t *before);
	// Whom @code calls, if it starts with a direct call, which has that size; else 0.
	uint64_t (*call_target)(const struct arch *arch, struct code code);
	uint8_t direct_call_size;
	// Where the call that ends @code reads its target, if that is a fixed address; else 0.
	// @code has CALL_BYTES. NULL where such a call takes several instructions.
	uint64_t (*call_slot)(struct code code);
	// Where @code jumps to, if it starts with a direct jump; else 0.
	uint64_t (*jump_target)(const struct arch *arch, struct code code);
	// Whether the computed jump at @jump is a switch's, not a tail call. At least CALL_BYTES
	// lie on each side. NULL where that cannot be told.
	bool (*is_table_jump)(const uint8_t *jump);
	// Apply the instruction at the start of @code to @state.
	struct flow_step (*decode)(const struct arch *arch, struct code code,
				   struct flow_state *state);
	// Whether @code starts with a call stub. NULL where that takes more than the code to tell.
	bool (*read_stub)(const struct arch *arch, struct code code, uint64_t got,
			  struct stub *ret);
	// The @got of the stubs, from the PLT's first bytes. NULL where it is always @got_plt.
	uint64_t (*find_stub_base)(struct bytes plt, uint64_t got_plt);

	// The system call that a stopped thread is just leaving, or -1.
	long (*stopped_syscall)(const struct arch *arch, const uint8_t *regset);
	// Turn an EINTR in @regset into a restart, unless a handler runs. False if there is none.
	// NULL where the kernel leaves too little to restart the call with.
	bool (*undo_eintr)(const struct arch *arch, uint8_t *regset);
	// Make that call return 0, or fail with @error. NULL where undo_eintr is.
	void (*end_syscall)(const struct arch *arch, uint8_t *regset, int error);
};

extern const struct arch arch_x86_64, arch_i386, arch_aarch64, arch_ppc32, arch_ppc64, arch_ppc64le;
extern const struct arch *const arch_supported[]; // Ends with NULL.

// NULL for an ABI that is not supported; arch_describe() names it.
const struct arch *arch_find(unsigned elf_machine, unsigned word_size, bool big_endian);
const char *arch_describe(unsigned elf_machine, unsigned word_size);
const struct arch *arch_by_name(const char *name);

// The ABI in which this host's kernel runs programs of that word size, or NULL.
const struct arch *arch_host(unsigned word_size);

// NULL if the number is not known.
const char *arch_syscall_name(const struct arch *arch, long number);

// The rule of the trampoline that the pc is in, or NULL. @around has the pc in its middle.
#define TRAMPOLINE_WINDOW 20
const struct rule *arch_match_trampoline(const struct arch *arch, const uint8_t *around);

// @regset holds at least @arch->regset.words words.
void arch_decode_regset(const struct arch *arch, const uint8_t *regset, struct regs *ret);
uint64_t arch_regset_get(const struct arch *arch, const uint8_t *regset, unsigned slot);
void arch_regset_put(const struct arch *arch, uint8_t *regset, unsigned slot, uint64_t value);

// The index in struct regs of the register that has this DWARF number, or REG_NONE.
static inline uint8_t arch_register(const struct arch *arch, uint64_t number)
{
	if (arch->lr != REG_NONE && number == arch->dwarf_lr)
		return arch->lr;
	return number < REG_GENERAL_COUNT ? (uint8_t)number : REG_NONE;
}

// How far a call moves the stack pointer.
static inline int32_t arch_call_pushes(const struct arch *arch)
{
	return arch->lr == REG_NONE ? arch->word_size : 0;
}

// Whether every frame starts with a pointer to its caller's.
static inline bool arch_has_back_chain(const struct arch *arch)
{
	return arch->chain->cfa.source == arch->sp;
}

static inline uint64_t arch_wrap(const struct arch *arch, uint64_t value)
{
	return arch->word_size == 4 ? (uint32_t)value : value;
}

// How the kernel marks a call that it may restart (include/linux/errno.h). Only a tracer sees them.
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514 // Unless a handler runs.
#define ERESTART_RESTARTBLOCK 516
