#include "sampler/core/blocked.h"

static bool is_at(const struct syscall_instruction *instruction, const struct module *module,
		  uint64_t address)
{
	uint8_t code[8];
	return image_read(module->image, module_link_addr(module, (struct live_addr){ address }),
			  code, instruction->size) &&
	       load_uint(code, instruction->size, module->image->arch->big_endian) ==
		       instruction->code;
}

long blocked_syscall(const struct core *core, const struct core_thread *thread,
		     const struct frame *innermost)
{
	const struct syscall_instruction *instruction = &core->arch->syscall_instruction;
	// qemu-user, which lists no files, does not save what the kernel would have.
	if (core->notes.files && !instruction->rewound)
		return thread->syscall;
	const struct module *module = innermost ? innermost->module : NULL;
	uint64_t pc = thread->regs.pc;
	bool inside = module && module->image &&
		      (is_at(instruction, module, pc - instruction->size) ||
		       (instruction->rewound && is_at(instruction, module, pc)));
	return inside ? (long)thread->regs.value[instruction->number] : -1;
}
