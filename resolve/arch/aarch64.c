// aarch64. DWARF numbers x0 to x30 as 0 to 30, and the stack pointer as 31.
#include <elf.h>

#include "resolve/arch/aarch64_code.h"
#include "resolve/arch/syscalls.h"
#include "resolve/base/containers.h"

enum {
	FP = 29,
	LR = 30,
	SP = 31,
	PC_SLOT = 32
};

// The record lies anywhere in its frame, so it does not give the caller's stack pointer.
static const struct rule frame_record = {
	.via = VIA_FRAME_POINTER,
	.loses_sp = true,
	.cfa = { .kind = RECIPE_REG_PLUS, .source = FP, .offset = 16 },
	.return_address = SAVED_AT_CFA(0, -8),
	.saved_count = 1,
	.saved = (const struct recipe[]){ SAVED_AT_CFA(FP, -16) },
};

// The stack pointer is at a siginfo, which a ucontext follows.
#define IN_CONTEXT(reg) SAVED_AT_REG(reg, SP, 128 + 184 + 8 * (reg))
static const struct recipe context[] = { EACH_OF_32(IN_CONTEXT) };

static const struct trampoline trampolines[] = {
	// The kernel's vDSO leaves this without CFI on purpose: mov x8, #139; svc #0
	{ .code = { (const uint8_t[]){ 0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4 }, 8 },
	  .inner_offset = 4,
	  .rule = { .via = VIA_CFI,
		    .signal_frame = true,
		    .cfa = IN_CONTEXT(SP),
		    .return_address = IN_CONTEXT(PC_SLOT),
		    .saved = context,
		    .saved_count = ARRAY_SIZE(context) } },
	// A new thread in musl's clone: ldp x1, x0, [sp], #16; blr x1
	THREAD_START(0xe1, 0x03, 0xc1, 0xa8, 0x20, 0x00, 0x3f, 0xd6),
};

static const uint8_t in_order[] = { EACH_OF_32(ITSELF), REG_NONE };

// By the time of a stop, the kernel has forgotten the call and overwritten its first argument.
static long no_stopped_syscall(const struct arch *arch, const uint8_t *regset)
{
	(void)arch, (void)regset;
	return -1;
}

static uint64_t aarch64_call_target(const struct arch *arch, struct code code)
{
	struct cursor cursor = cursor_at(code.bytes, 0, arch->big_endian);
	uint64_t word = cursor_uint(&cursor, 4);
	return word >> 26 == 0x25 ? code.start.v + 4 * (uint64_t)sign_extend(word, 26) : 0;
}

static uint64_t aarch64_jump_target(const struct arch *arch, struct code code)
{
	struct cursor cursor = cursor_at(code.bytes, 0, arch->big_endian);
	uint64_t word = code.start.v % 4 ? 0 : cursor_uint(&cursor, 4);
	return word >> 26 == 5 ? code.start.v + 4 * (uint64_t)sign_extend(word, 26) : 0;
}

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.data_relocations = { R_AARCH64_ABS32, R_AARCH64_ABS64, R_AARCH64_PREL32,
			      R_AARCH64_PREL64 },
	.word_size = 8,
	.signs_return_addresses = true,
	.sp = SP,
	.fp = FP,
	.pc = REG_NONE,
	.lr = LR,
	.dwarf_lr = LR,
	.register_names = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 "
			  "x17 x18 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 x30 sp",
	.preserved = REG_SPAN(19, FP),
	.exceptions = { REG_SPAN(0, 3), 0, 98 * 8 },
	.go = { 28, 16, 16 },
	.regset = { .words = 34, .pc = PC_SLOT, .slots = in_order, .count = 32 },
	.perf = { .mask = REG_SPAN(0, PC_SLOT), .regs = in_order, .pc = PC_SLOT },
	.syscalls = &syscalls_aarch64,
	.syscall_instruction = { 4, 0xd4000001, 8, .rewound = true }, // svc #0
	.syscall_arguments = { 0, 1, 2, 3, 4, 5 },
	.chain = &frame_record,
	.trampolines = trampolines,
	.trampoline_count = ARRAY_SIZE(trampolines),
	.ends_in_call = aarch64_ends_in_call,
	.jump_target = aarch64_jump_target,
	.call_target = aarch64_call_target,
	.direct_call_size = 4,
	.is_table_jump = aarch64_is_table_jump,
	.decode = aarch64_decode,
	.read_stub = aarch64_read_stub,
	.stopped_syscall = no_stopped_syscall,
};
