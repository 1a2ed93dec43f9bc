// x86-64 and i386. DWARF numbers are from each one's System V psABI.
#include <elf.h>
#include <errno.h>

#include "resolve/arch/arch.h"
#include "resolve/arch/syscalls.h"
#include "resolve/arch/x86_code.h"
#include "resolve/base/containers.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP
};
enum {
	EAX,
	ECX,
	EDX,
	EBX,
	ESP,
	EBP,
	ESI,
	EDI,
	EIP
};

// The bytes that follow a ModRM byte, from the Intel manual's addressing tables.
static unsigned operand_bytes(uint8_t modrm, uint8_t sib)
{
	unsigned mod = modrm >> 6;
	bool has_sib = mod != 3 && (modrm & 7) == 4;
	bool no_base = mod == 0 && ((has_sib ? sib : modrm) & 7) == 5;
	return has_sib + (mod == 1 ? 1U : mod == 2 || no_base ? 4U : 0U);
}

static bool x86_ends_in_call(const struct arch *arch, const uint8_t *before)
{
	(void)arch;
	if (before[CALL_BYTES - 5] == 0xe8)
		return true;
	for (unsigned length = 2; length <= 7; length++) {
		const uint8_t *call = before + CALL_BYTES - length;
		if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 &&
		    2 + operand_bytes(call[1], length > 2 ? call[2] : 0) == length)
			return true;
	}
	return false;
}

// jmp *TABLE(, %index, size), or a jump straight after adding the table's address to an entry.
static bool x86_is_table_jump(const uint8_t *jump)
{
	bool after_add = jump[-2] == 0x01 && jump[-1] >= 0xc0;
	jump += jump[0] == 0x3e; // notrack
	jump += jump[0] >> 4 == 4; // REX
	return jump[1] == 0x24 ? (jump[2] & 7) == 5 : after_add && jump[1] >= 0xe0;
}

// Every linker's entry has one indirect jump, after at most endbr, a move of the index and bnd.
static bool x86_read_stub(const struct arch *arch, struct code code, uint64_t got, struct stub *ret)
{
	struct cursor cursor = cursor_at(code.bytes, 0, false);
	for (uint64_t opcode; (opcode = cursor_uint(&cursor, 1)) != 0xff;) {
		if (opcode == 0xf3) // endbr
			cursor_take(&cursor, 3);
		else if (opcode == 0xb9 || opcode == 0xbb) // mov $index, %ecx or %r11d
			cursor_take(&cursor, 4);
		else if (opcode != 0xf2 && opcode != 0x41) // bnd, REX.B
			return false;
	}
	uint64_t modrm = cursor_uint(&cursor, 1);
	uint64_t displacement = (uint64_t)cursor_int(&cursor, 4);
	uint64_t base = modrm == 0xa3	       ? got
			: arch->word_size == 8 ? code.start.v + cursor.offset
					       : 0;
	ret->slot = arch_wrap(arch, base + displacement);
	if (cursor.failed || cursor.offset > 16 || (modrm != 0x25 && modrm != 0xa3))
		return false;
	// An entry that is never bound lazily may be just the jump and a nop.
	ret->size = cursor.offset < 8 && cursor_uint(&cursor, 1) != 0x68 ? 8 : 16;
	return true;
}

// Other linkers point %ebx at .got.plt. mold does not, but its PLT shows how far off it is.
static uint64_t i386_find_stub_base(struct bytes plt, uint64_t got_plt)
{
	// endbr32; push %ecx; lea OFFSET(%ebx), %ecx, which gives the second word of .got.plt.
	static const uint8_t header[] = { 0xf3, 0x0f, 0x1e, 0xfb, 0x51, 0x8d, 0x8b };
	struct cursor cursor = cursor_at(plt, sizeof(header), false);
	uint64_t offset = cursor_uint(&cursor, 4);
	if (cursor.failed || memcmp(plt.data, header, sizeof(header)) != 0)
		return got_plt;
	return (uint32_t)(got_plt + 4 - offset);
}

static uint64_t x86_call_target(const struct arch *arch, struct code code)
{
	struct cursor cursor = cursor_at(code.bytes, 0, arch->big_endian);
	bool is_call = cursor_uint(&cursor, 1) == 0xe8;
	int64_t distance = cursor_int(&cursor, 4);
	return is_call ? arch_wrap(arch, code.start.v + cursor.offset + (uint64_t)distance) : 0;
}

// call *slot(%rip)
static uint64_t x86_64_call_slot(struct code code)
{
	struct cursor cursor = cursor_at(code.bytes, CALL_BYTES - 6, false);
	bool is_call = cursor_uint(&cursor, 2) == 0x15ff;
	int64_t distance = cursor_int(&cursor, 4);
	return is_call && !cursor.failed ? code.start.v + CALL_BYTES + (uint64_t)distance : 0;
}

static uint64_t x86_jump_target(const struct arch *arch, struct code code)
{
	struct cursor cursor = cursor_at(code.bytes, 0, arch->big_endian);
	uint64_t opcode = cursor_uint(&cursor, 1);
	bool near = opcode == 0xe9 || (opcode == 0x0f && cursor_uint(&cursor, 1) >> 4 == 8);
	int64_t distance = cursor_int(&cursor, near ? 4 : 1);
	return near || opcode == 0xeb ? code.start.v + cursor.offset + (uint64_t)distance : 0;
}

static int64_t signed_slot(const struct arch *arch, const uint8_t *regset, unsigned slot)
{
	return sign_extend(arch_regset_get(arch, regset, slot), 8 * arch->word_size);
}

static long x86_stopped_syscall(const struct arch *arch, const uint8_t *regset)
{
	unsigned orig_ax = arch->word_size == 8 ? 15 : 11;
	return MAX(signed_slot(arch, regset, orig_ax), -1);
}

static bool x86_undo_eintr(const struct arch *arch, uint8_t *regset)
{
	unsigned result = arch->regset.slots[RAX];
	if (signed_slot(arch, regset, result) != -EINTR)
		return false;
	arch_regset_put(arch, regset, result, (uint64_t)-ERESTARTNOHAND);
	return true;
}

static void x86_end_syscall(const struct arch *arch, uint8_t *regset, int error)
{
	arch_regset_put(arch, regset, arch->regset.slots[RAX], -(uint64_t)error);
}

#define FRAME_POINTER_CHAIN(fp, word)                                                              \
	{                                                                                          \
		.via = VIA_FRAME_POINTER,                                                          \
		.cfa = { .kind = RECIPE_REG_PLUS, .source = (fp), .offset = 2 * (word) },          \
		.return_address = SAVED_AT_CFA(0, -(word)), .saved_count = 1,                      \
		.saved = (const struct recipe[]){ SAVED_AT_CFA(fp, -2 * (word)) },                 \
	}

static const struct rule x86_64_chain = FRAME_POINTER_CHAIN(RBP, 8);
static const struct rule i386_chain = FRAME_POINTER_CHAIN(EBP, 4);

// The stack pointer is at a ucontext, whose sigcontext starts at byte 40.
#define IN_CONTEXT(reg, index) SAVED_AT_REG(reg, RSP, 40 + 8 * (index))
static const struct recipe x86_64_context[] = {
	IN_CONTEXT(R8, 0),   IN_CONTEXT(R9, 1),	  IN_CONTEXT(R10, 2),  IN_CONTEXT(R11, 3),
	IN_CONTEXT(R12, 4),  IN_CONTEXT(R13, 5),  IN_CONTEXT(R14, 6),  IN_CONTEXT(R15, 7),
	IN_CONTEXT(RDI, 8),  IN_CONTEXT(RSI, 9),  IN_CONTEXT(RBP, 10), IN_CONTEXT(RBX, 11),
	IN_CONTEXT(RDX, 12), IN_CONTEXT(RAX, 13), IN_CONTEXT(RCX, 14),
};

static const struct trampoline x86_64_trampolines[] = {
	// mov $15, %rax; syscall
	{ .code = { (const uint8_t[]){ 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 }, 9 },
	  .inner_offset = 7,
	  .rule = { .via = VIA_CFI,
		    .signal_frame = true,
		    .cfa = IN_CONTEXT(RSP, 15),
		    .return_address = IN_CONTEXT(RIP, 16),
		    .saved = x86_64_context,
		    .saved_count = ARRAY_SIZE(x86_64_context) } },
	// A new thread in musl's clone: xor %ebp, %ebp; pop %rdi; call *%r9
	THREAD_START(0x31, 0xed, 0x5f, 0x41, 0xff, 0xd1),
};

// The stack pointer is at the handler's arguments, and the sigcontext starts at byte 160.
#define IN_CONTEXT_32(reg, index) SAVED_AT_REG(reg, ESP, 160 + 4 * (index))
static const struct recipe i386_context[] = {
	IN_CONTEXT_32(EDI, 4),	IN_CONTEXT_32(ESI, 5), IN_CONTEXT_32(EBP, 6),
	IN_CONTEXT_32(EBX, 8),	IN_CONTEXT_32(EDX, 9), IN_CONTEXT_32(ECX, 10),
	IN_CONTEXT_32(EAX, 11),
};

static const struct trampoline i386_trampolines[] = {
	// mov $173, %eax; int $0x80
	{ .code = { (const uint8_t[]){ 0xb8, 173, 0, 0, 0, 0xcd, 0x80 }, 7 },
	  .inner_offset = 5,
	  .rule = { .via = VIA_CFI,
		    .signal_frame = true,
		    .cfa = IN_CONTEXT_32(ESP, 7),
		    .return_address = IN_CONTEXT_32(EIP, 14),
		    .saved = i386_context,
		    .saved_count = ARRAY_SIZE(i386_context) } },
	// A new thread in musl's clone: mov %ebp, %eax; xor %ebp, %ebp; call *%eax
	THREAD_START(0x89, 0xe8, 0x31, 0xed, 0xff, 0xd0),
};

// Slots of struct user_regs_struct.
static const uint8_t x86_64_slots[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0 };
static const uint8_t i386_slots[] = { 6, 1, 2, 0, 15, 5, 3, 4 };

// In the order of enum perf_event_x86_regs, without the flags and segment registers.
#define PERF_MASK (REG_SPAN(0, 8) | REG_SPAN(16, 23))
static const uint8_t x86_64_perf[] = { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
				       R8,  R9,	 R10, R11, R12, R13, R14, R15 };
static const uint8_t i386_perf[] = { EAX,      EBX,	 ECX,	   EDX,	     ESI,      EDI,
				     EBP,      ESP,	 EIP,	   REG_NONE, REG_NONE, REG_NONE,
				     REG_NONE, REG_NONE, REG_NONE, REG_NONE, REG_NONE };

#define X86_HOOKS                                                                                  \
	.lr = REG_NONE, .jump_target = x86_jump_target, .call_target = x86_call_target,            \
	.direct_call_size = 5, .ends_in_call = x86_ends_in_call, .decode = x86_decode,             \
	.is_table_jump = x86_is_table_jump, .read_stub = x86_read_stub,                            \
	.stopped_syscall = x86_stopped_syscall, .undo_eintr = x86_undo_eintr,                      \
	.end_syscall = x86_end_syscall

const struct arch arch_x86_64 = {
	.call_slot = x86_64_call_slot,
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.data_relocations = { R_X86_64_32, R_X86_64_64, R_X86_64_PC32, R_X86_64_PC64 },
	.word_size = 8,
	.sp = RSP,
	.fp = RBP,
	.pc = RIP,
	.register_names = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15",
	.preserved = REG_BIT(RBX) | REG_BIT(RBP) | REG_SPAN(R12, R15),
	.exceptions = { REG_BIT(RAX) | REG_BIT(RDX), RDI, 18 * 8 },
	.go = { R14, 0, 0 },
	.red_zone = 128,
	.regset = { .words = 27,
		    .pc = 16,
		    .slots = x86_64_slots,
		    .count = ARRAY_SIZE(x86_64_slots) },
	.perf = { .mask = PERF_MASK, .regs = x86_64_perf, .pc = 8 },
	.syscalls = &syscalls_x86_64,
	.syscall_instruction = { 2, 0x050f, RAX, .rewound = false }, // syscall
	.syscall_arguments = { RDI, RSI, RDX, R10, R8, R9 },
	.chain = &x86_64_chain,
	.trampolines = x86_64_trampolines,
	.trampoline_count = ARRAY_SIZE(x86_64_trampolines),
	X86_HOOKS,
};

const struct arch arch_i386 = {
	.name = "i386",
	.elf_machine = EM_386,
	.packs_64_bits = true,
	.data_relocations = { .absolute_32 = R_386_32, .relative_32 = R_386_PC32 },
	.word_size = 4,
	.sp = ESP,
	.fp = EBP,
	.pc = EIP,
	.register_names = "eax ecx edx ebx esp ebp esi edi",
	.preserved = REG_BIT(EBX) | REG_SPAN(EBP, EDI),
	.exceptions = { REG_BIT(EAX) | REG_BIT(EDX), EAX, 18 * 4 },
	.regset = { .words = 17, .pc = 12, .slots = i386_slots, .count = ARRAY_SIZE(i386_slots) },
	.perf = { .mask = PERF_MASK, .regs = i386_perf, .pc = 8 },
	.syscalls = &syscalls_i386,
	.syscall_instruction = { 2, 0x80cd, EAX, .rewound = false }, // int $0x80
	.mmap_takes_pointer = true,
	.syscall_arguments = { EBX, ECX, EDX, ESI, EDI, EBP },
	.chain = &i386_chain,
	.trampolines = i386_trampolines,
	.trampoline_count = ARRAY_SIZE(i386_trampolines),
	.find_stub_base = i386_find_stub_base,
	X86_HOOKS,
};
