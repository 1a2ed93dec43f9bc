// PowerPC: the 32-bit System V ABI, big-endian ELFv1 and little-endian ELFv2.
#include <elf.h>
#include <errno.h>

#include "resolve/arch/ppc_code.h"
#include "resolve/arch/syscalls.h"
#include "resolve/base/containers.h"

enum {
	SP = 1,
	RESULT = 3,
	FP = 31,
	DWARF_LR = 65
};

// Slots of struct pt_regs.
enum {
	SLOT_PC = 32,
	SLOT_ORIG_GPR3 = 34,
	SLOT_LR = 36,
	SLOT_CONDITION = 38,
	SLOT_TRAP = 40
};

#define TRAP_SC 0xc00
#define TRAP_SCV 0x3000
#define SUMMARY_OVERFLOW 0x10000000 // How sc reports an error; scv returns it negated.

// The kernel sets a flag in the trap word once the call can no longer be restarted.
static long ppc_stopped_syscall(const struct arch *arch, const uint8_t *regset)
{
	uint64_t trap = arch_regset_get(arch, regset, SLOT_TRAP);
	return trap == TRAP_SC || trap == TRAP_SCV ? (long)arch_regset_get(arch, regset, 0) : -1;
}

static bool ppc_undo_eintr(const struct arch *arch, uint8_t *regset)
{
	bool negated = arch_regset_get(arch, regset, SLOT_TRAP) == TRAP_SCV;
	int64_t sign = negated ? -1 : 1;
	if ((int64_t)arch_regset_get(arch, regset, RESULT) != sign * EINTR ||
	    !(negated || arch_regset_get(arch, regset, SLOT_CONDITION) & SUMMARY_OVERFLOW))
		return false;
	arch_regset_put(arch, regset, RESULT, (uint64_t)(sign * ERESTARTNOHAND));
	return true;
}

static void ppc_end_syscall(const struct arch *arch, uint8_t *regset, int error)
{
	bool negated = arch_regset_get(arch, regset, SLOT_TRAP) == TRAP_SCV;
	arch_regset_put(arch, regset, RESULT, negated ? -(uint64_t)error : (uint64_t)error);
	if (!negated && !error)
		arch_regset_put(arch, regset, SLOT_CONDITION,
				arch_regset_get(arch, regset, SLOT_CONDITION) &
					~(uint64_t)SUMMARY_OVERFLOW);
}

// A function saves the link register in its caller's frame.
#define BACK_CHAIN(lr_offset)                                                                      \
	{                                                                                          \
		.via = VIA_FRAME_POINTER, .cfa = SAVED_AT_REG(0, SP, 0),                           \
		.return_address = SAVED_AT_CFA(0, lr_offset)                                       \
	}

static const struct rule back_chain_32 = BACK_CHAIN(4);
static const struct rule back_chain_64 = BACK_CHAIN(16);

// The kernel's trampolines have CFI. These are qemu-user's: li r0, NUMBER; sc
#define TRAMPOLINE(bytes, IN_CONTEXT, old)                                                         \
	{                                                                                          \
		.code = { bytes, 8 }, .inner_offset = 4, .predates_vdso = (old), .rule = {         \
			.via = VIA_CFI,                                                            \
			.signal_frame = true,                                                      \
			.cfa = IN_CONTEXT(SP),                                                     \
			.return_address = IN_CONTEXT(SLOT_PC),                                     \
			.saved_count = REG_COUNT,                                                  \
			.saved = (const struct recipe[]){ EACH_OF_32(IN_CONTEXT),                  \
							  IN_CONTEXT(SLOT_LR) }                    \
		}                                                                                  \
	}
#define IN_PT_REGS(slot, start, word)                                                              \
	SAVED_AT_REG((int)(slot) == SLOT_LR ? REG_PPC_LR : (slot), SP, (start) + (word) * (slot))
#define IN_SIGFRAME_32(slot) IN_PT_REGS(slot, 96, 4)
#define IN_RT_SIGFRAME_32(slot) IN_PT_REGS(slot, 400, 4)
#define IN_RT_SIGFRAME_64(slot) IN_PT_REGS(slot, 360, 8)
#define IN_QEMU_7_SIGFRAME_64(slot) IN_PT_REGS(slot, 376, 8)

static const uint8_t sigreturn_big[] = { 0x38, 0, 0, 119, 0x44, 0, 0, 2 };
static const uint8_t rt_sigreturn_big[] = { 0x38, 0, 0, 172, 0x44, 0, 0, 2 };
static const uint8_t rt_sigreturn_little[] = { 172, 0, 0, 0x38, 2, 0, 0, 0x44 };

static const struct trampoline trampolines_32[] = {
	TRAMPOLINE(sigreturn_big, IN_SIGFRAME_32, false),
	TRAMPOLINE(rt_sigreturn_big, IN_RT_SIGFRAME_32, false)
};
static const struct trampoline trampolines_64[] = {
	TRAMPOLINE(rt_sigreturn_big, IN_QEMU_7_SIGFRAME_64, true),
	TRAMPOLINE(rt_sigreturn_big, IN_RT_SIGFRAME_64, false)
};
static const struct trampoline trampolines_64le[] = {
	TRAMPOLINE(rt_sigreturn_little, IN_QEMU_7_SIGFRAME_64, true),
	TRAMPOLINE(rt_sigreturn_little, IN_RT_SIGFRAME_64, false)
};

static uint64_t ppc_call_target(const struct arch *arch, struct code code)
{
	struct cursor cursor = cursor_at(code.bytes, 0, arch->big_endian);
	uint64_t word = cursor_uint(&cursor, 4);
	return word >> 26 == 18 && word % 4 == 1
		       ? code.start.v + (uint64_t)sign_extend(word - 1, 26)
		       : 0;
}

static uint64_t ppc_jump_target(const struct arch *arch, struct code code)
{
	struct cursor cursor = cursor_at(code.bytes, 0, arch->big_endian);
	uint64_t word = code.start.v % 4 ? 0 : cursor_uint(&cursor, 4);
	return word >> 26 == 18 && word % 4 == 0 ? code.start.v + (uint64_t)sign_extend(word, 26)
						 : 0;
}

static const uint8_t slots[] = { EACH_OF_32(ITSELF), SLOT_LR };
static const uint8_t perf_regs[] = { EACH_OF_32(ITSELF), REG_NONE, REG_PPC_LR };

#define PPC_COMMON                                                                                 \
	.sp = SP, .fp = FP, .pc = REG_NONE, .lr = REG_PPC_LR, .dwarf_lr = DWARF_LR,                \
	.register_names = "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 "             \
			  "r17 r18 r19 r20 r21 r22 r23 r24 r25 r26 r27 r28 r29 r30 r31 lr",        \
	.preserved = REG_SPAN(14, 31),                                                             \
	.regset = { .words = 48,                                                                   \
		    .pc = SLOT_PC,                                                                 \
		    .slots = slots,                                                                \
		    .count = ARRAY_SIZE(slots),                                                    \
		    .first_argument = SLOT_ORIG_GPR3 },                                            \
	.syscall_instruction = { 4, 0x44000002, 0, false }, .jump_target = ppc_jump_target,        \
	.call_target = ppc_call_target, .direct_call_size = 4,                                     \
	.perf = { .mask = REG_SPAN(0, SLOT_PC) | REG_BIT(SLOT_LR),                                 \
		  .regs = perf_regs,                                                               \
		  .pc = SLOT_PC },                                                                 \
	.syscall_arguments = { 3, 4, 5, 6, 7, 8 }, .ends_in_call = ppc_ends_in_call,               \
	.decode = ppc_decode, .stopped_syscall = ppc_stopped_syscall,                              \
	.undo_eintr = ppc_undo_eintr, .end_syscall = ppc_end_syscall

#define PPC64_COMMON                                                                               \
	PPC_COMMON, .elf_machine = EM_PPC64, .word_size = 8, .red_zone = 288,                      \
		    .go = { 30, 32, 32 }, .exceptions = { REG_SPAN(3, 6), 3, 112 * 8 },            \
		    .syscalls = &syscalls_ppc64, .chain = &back_chain_64,                          \
		    .trampoline_count = ARRAY_SIZE(trampolines_64), .read_stub = ppc64_read_stub,  \
		    .stubs_among_code = true,                                                      \
		    .data_relocations = { R_PPC64_ADDR32, R_PPC64_ADDR64, R_PPC64_REL32,           \
					  R_PPC64_REL64 }

const struct arch arch_ppc32 = {
	PPC_COMMON,
	.name = "ppc",
	.elf_machine = EM_PPC,
	.data_relocations = { .absolute_32 = R_PPC_ADDR32, .relative_32 = R_PPC_REL32 },
	.word_size = 4,
	.big_endian = true,
	.syscalls = &syscalls_ppc32,
	.chain = &back_chain_32,
	.exceptions = { REG_SPAN(3, 6), 3, 112 * 4 },
	.trampolines = trampolines_32,
	.trampoline_count = ARRAY_SIZE(trampolines_32),
};

const struct arch arch_ppc64 = {
	PPC64_COMMON,
	.name = "ppc64",
	.big_endian = true,
	.has_descriptors = true,
	.trampolines = trampolines_64,
};

const struct arch arch_ppc64le = {
	PPC64_COMMON,
	.name = "ppc64le",
	.local_entry_offset = 8,
	.trampolines = trampolines_64le,
};
