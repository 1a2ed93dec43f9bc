#include "resolve/runtime/hotspot/interpreter.h"

#include "resolve/base/scoped.h"
#include "resolve/runtime/hotspot/instructions.h"
#include "resolve/runtime/hotspot/methods.h"

// How far below the frame pointer these are.
#define CALLER_SP_SLOT WORD
#define METHOD_SLOT (3 * WORD)
#define BYTECODE_SLOT (8 * WORD)

#define SAVES_CALLER_SP 5 // From `push rax` to `push r13`.
#define MAX_CODELETS 1024
#define MAX_EXIT_BYTES 64

// A piece of the interpreter: for one bytecode, one kind of method's entry, or some returns.
struct codelet {
	uint64_t start, end;
	bool is_return;
	bool is_entry;
	bool handles_exceptions;
	// In an entry that builds a frame: where it pops its return address, and pushes it again.
	uint64_t pops_at, pushes_at;
};

// From after a `leave` to the jump to the caller.
struct exit {
	uint64_t start, pops_at, end;
	uint8_t pc_register, sp_register;
};

struct interpreter {
	struct codelet *codelets; // A sorted vector.
	struct exit *exits; // A sorted vector.
};

static uint8_t dwarf_number(uint64_t encoding, bool is_high)
{
	static const uint8_t low[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	return is_high ? 8 + encoding % 8 : low[encoding % 8];
}

// Matches `pop PC; mov rsp, SP`, and later `jmp PC`. @cursor is just after a `leave`.
static bool read_exit(struct cursor cursor, uint64_t start, struct exit *ret)
{
	ret->start = start + cursor.offset;
	struct cursor ahead = cursor;
	// JDK 25 first clears a flag of the thread's: mov byte [r15 + N], 0.
	if ((cursor_uint(&ahead, 8) & 0xffffff) == 0x87c641)
		cursor = ahead;
	ret->pops_at = start + cursor.offset;
	uint64_t pop = cursor_uint(&cursor, 1);
	bool is_high = pop == 0x41;
	pop = is_high ? cursor_uint(&cursor, 1) : pop;
	uint64_t move = cursor_uint(&cursor, 4);
	if (pop >> 3 != 0x58 >> 3 || (move & 0xf8fffe) != 0xe08b48)
		return false;
	ret->pc_register = dwarf_number(pop, is_high);
	ret->sp_register = dwarf_number(move >> 16, move & 1);
	uint64_t offset = cursor.offset - 1;
	struct bytes rest = { cursor.bytes.data + offset,
			      MIN(cursor.bytes.size - offset, MAX_EXIT_BYTES) };
	// A loop that has been compiled is entered by jmp [rbx + N].
	uint64_t jump =
		code_find(rest, start + offset, (char[]){ '\xff', (char)(0xe0 | pop % 8) }, 2)
			?: CODE_FIND(rest, start + offset, "\xff\xa3");
	ret->end = jump ? jump + 1 : ret->start;
	return true;
}

static void read_codelet(struct interpreter *interpreter, struct codelet codelet, struct bytes code)
{
	// pop rax; lea r14, [rsp + rcx * 8 - 8]. And push rax; push rbp; mov rbp, rsp; push r13.
	codelet.pops_at = CODE_FIND(code, codelet.start, "\x58\x4c\x8d\x74\xcc\xf8");
	codelet.pushes_at = CODE_FIND(code, codelet.start, "\x50\x55\x48\x8b\xec\x41\x55");
	for (uint64_t at = 0; at < code.size; at++) {
		struct exit exit;
		if (code.data[at] != 0xc9 ||
		    !read_exit(cursor_at(code, at + 1, false), codelet.start, &exit))
			continue;
		// What follows there runs between two frames, and calls into the JVM.
		if (codelet.handles_exceptions)
			exit.end = codelet.end;
		arrput(interpreter->exits, exit);
	}
	arrput(interpreter->codelets, codelet);
}

static struct interpreter *read_interpreter(struct jvm *jvm)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t queue = jvm_word(jvm, jvm->layout.statics.interpreter);
	uint64_t start = jvm_word(jvm, queue + at->queue_buffer);
	SCOPED(bytes_free)
	struct bytes code = jvm_copy(jvm, start, start + jvm_uint(jvm, queue + at->queue_end, 4));
	struct interpreter *interpreter = XCNEW(struct interpreter);
	for (uint64_t offset = 0; arrlen(interpreter->codelets) < MAX_CODELETS;) {
		struct cursor field = cursor_at(code, offset + at->codelet_size, false);
		uint64_t size = cursor_uint(&field, 4);
		if (!size || size > code.size - offset)
			break;
		field = cursor_at(code, offset + at->codelet_name, false);
		char name[48];
		hotspot_text(&jvm->runtime.memory, cursor_uint(&field, WORD), name, sizeof(name));
		read_codelet(interpreter,
			     (struct codelet){ start + offset, start + offset + size,
					       strstr(name, "return entry points") ||
						       strstr(name, "deoptimization entry points"),
					       strstr(name, "method entry point") ||
						       strstr(name, "signature handler"),
					       .handles_exceptions =
						       strstr(name, "exception handling") },
			     (struct bytes){ code.data + offset, size });
		offset += size;
	}
	return interpreter;
}

static const struct codelet *codelet_at(struct jvm *jvm, uint64_t pc)
{
	if (!jvm->interpreter)
		jvm->interpreter = read_interpreter(jvm);
	const struct codelet *codelet = vec_floor(jvm->interpreter->codelets, pc);
	return codelet && pc < codelet->end ? codelet : NULL;
}

bool interpreter_is_return(struct jvm *jvm, uint64_t pc)
{
	const struct codelet *codelet = codelet_at(jvm, pc);
	return codelet && codelet->is_return;
}

// The callee's locals, and any adapter's arguments, lie between the return address and the caller.
bool interpreter_unwind_built(struct stack_reader *stack, struct position frame,
			      struct position *ret)
{
	return position_has_fp(frame) && position_linked(stack, frame, frame.fp + 2 * WORD, ret) &&
	       stack_read(stack, frame.fp - CALLER_SP_SLOT, WORD, &ret->sp) && ret->sp > frame.fp;
}

static void name_entering(struct jvm *jvm, struct runtime_step *step, uint64_t address)
{
	const struct method *method = method_of_frame(jvm, address);
	if (method)
		arrput(step->names, method_site(jvm, method, 0));
}

static void name_built(struct jvm *jvm, struct runtime_step *step, uint64_t fp)
{
	uint64_t address, saved;
	const struct method *method =
		stack_read(step->stack, fp - METHOD_SLOT, WORD, &address) &&
				stack_read(step->stack, fp - BYTECODE_SLOT, WORD, &saved)
			? method_of_frame(jvm, address)
			: NULL;
	if (!method)
		return;
	// The frame's copy is brought up to date only for calls.
	uint64_t size = method->identity.code_size;
	uint64_t current = register_or_zero(step->regs, R13) - method->code;
	uint64_t index = current < size ? current : saved - method->code;
	if (method->is_native || saved - method->code < size)
		arrput(step->names, method_site(jvm, method, (int64_t)index));
}

// rbx is the method and r13 the caller's stack pointer, until both have been pushed.
static bool step_entering(struct jvm *jvm, struct runtime_step *step, const struct codelet *codelet,
			  struct position frame, struct position *ret)
{
	const struct regs *regs = step->regs;
	*ret = (struct position){ register_or_zero(regs, RAX), register_or_zero(regs, R13),
				  frame.fp };
	step->is_plumbing = !codelet->pops_at;
	if (codelet->pops_at)
		name_entering(jvm, step, register_or_zero(regs, RBX));
	if (frame.pc > codelet->pops_at && frame.pc <= codelet->pushes_at)
		return true;
	if (!codelet->pops_at || frame.pc <= codelet->pushes_at + 1)
		return stack_read(step->stack, frame.sp, WORD, &ret->pc);
	return stack_read(step->stack, frame.sp, WORD, &ret->fp) &&
	       stack_read(step->stack, frame.sp + WORD, WORD, &ret->pc);
}

static bool step_leaving(struct runtime_step *step, const struct exit *exit, struct position frame,
			 struct position *ret)
{
	*ret = (struct position){ register_or_zero(step->regs, exit->pc_register),
				  register_or_zero(step->regs, exit->sp_register), frame.fp };
	step->is_plumbing = true;
	return frame.pc > exit->pops_at || stack_read(step->stack, frame.sp, WORD, &ret->pc);
}

// With its frame gone and the caller's sp in rbx, it pushes an exception and the return address.
static bool step_seeking_handler(struct runtime_step *step, struct position frame,
				 struct position *ret)
{
	*ret = (struct position){ 0, register_or_zero(step->regs, RBX), frame.fp };
	step->is_plumbing = true;
	return !step->frame->exact && ret->sp - frame.sp <= 3 * WORD &&
	       stack_read(step->stack, ret->sp - 2 * WORD, WORD, &ret->pc);
}

bool interpreter_step(struct jvm *jvm, struct runtime_step *step, struct position frame,
		      struct position *ret)
{
	const struct codelet *codelet = codelet_at(jvm, frame.pc);
	if (!codelet)
		return false;
	const struct exit *exit = vec_floor(jvm->interpreter->exits, frame.pc);
	if (exit && frame.pc < exit->end)
		return codelet->handles_exceptions ? step_seeking_handler(step, frame, ret)
						   : step_leaving(step, exit, frame, ret);
	// Some entries, as for Math.sqrt, never build a frame.
	if (codelet->is_entry &&
	    (!codelet->pops_at || frame.pc <= codelet->pushes_at + SAVES_CALLER_SP))
		return step_entering(jvm, step, codelet, frame, ret);
	if (!interpreter_unwind_built(step->stack, frame, ret))
		return false;
	uint64_t method = register_or_zero(step->regs, RBX);
	if (frame.sp <= frame.fp - BYTECODE_SLOT)
		name_built(jvm, step, frame.fp);
	else if (codelet->is_entry &&
		 (frame.sp > frame.fp - METHOD_SLOT ||
		  stack_read(step->stack, frame.fp - METHOD_SLOT, WORD, &method)))
		name_entering(jvm, step, method);
	return true;
}

void interpreter_forget(struct jvm *jvm)
{
	if (jvm->interpreter) {
		arrfree(jvm->interpreter->codelets);
		arrfree(jvm->interpreter->exits);
	}
	free(TAKE(jvm->interpreter));
}
