#include "resolve/runtime/v8/frames.h"

#include "resolve/base/scoped.h"
#include "resolve/runtime/v8/builtins.h"
#include "resolve/runtime/v8/shape.h"
#include "resolve/runtime/v8/unoptimized.h"

#define MAX_CACHED_BYTES (32 << 20)

// By DWARF's numbers: rdi, r12 and r9.
enum {
	CLOSURE_REGISTER = 5,
	BYTECODE_REGISTER = 12,
	OFFSET_REGISTER = 9,
};

static uint64_t register_or_zero(const struct regs *regs, unsigned index)
{
	return regs_known(regs, index) ? regs->value[index] : 0;
}

void v8_forget(struct v8 *v8)
{
	v8_forget_codes(v8);
	v8_forget_functions(v8);
	v8_forget_scripts(v8);
	v8_forget_shapes(v8);
	free(TAKE(v8->sites));
	strings_release(&v8->names);
	arrfree(v8->builtins.copies);
	v8->cached_bytes = 0;
}

static void begin_walk(struct v8 *v8, const struct runtime_step *step)
{
	const struct capture *capture = step->stack->capture;
	if (v8->cached_bytes > MAX_CACHED_BYTES)
		v8_forget(v8);
	v8->sampled_at = capture->time;
	v8->read_at = clock_now();
	v8->is_held = capture->held_tid || capture->from_core;
	v8->relies_on_hold = false;
	v8->leaf_is_frameless = false;
}

// From a perf map, which then says more than we can.
static bool has_name(const struct frame *frame)
{
	return !frame->module && atomic_load(&frame->site->naming)->symbol;
}

static struct site *code_site(struct v8 *v8, struct v8_code *code)
{
	static const char *const labels[] = { [V8_CODE_OTHER] = "[V8 stub]",
					      [V8_CODE_REGEXP] = "[regular expression]",
					      [V8_CODE_BASELINE] = "[baseline code]",
					      [V8_CODE_OPTIMIZED] = "[optimised code]" };
	uint64_t epoch = catalog_epoch_number(v8->runtime.catalog);
	if (!code->label.site || code->label.epoch != epoch)
		code->label =
			(struct v8_label){ runtime_code_site(&v8->runtime, labels[code->kind],
							     code->start,
							     code->start + code->identity.size),
					   epoch };
	return code->label.site;
}

// Were the frame just hidden, its caller would seem to have called its callee.
static void leave_unnamed(struct v8 *v8, struct runtime_step *step)
{
	if (has_name(step->frame))
		step->is_plumbing = false;
	else
		arrput(step->names, runtime_site(&v8->runtime, "[unnamed JavaScript]", NULL, 0));
}

static bool is_return_address(struct v8 *v8, uint64_t address)
{
	struct memory *memory = &v8->runtime.memory;
	uint8_t before[CALL_BYTES];
	return space_locate(memory->space, (struct live_addr){ address - 1 })->site &&
	       memory_read(memory, address - CALL_BYTES, before, sizeof(before)) &&
	       memory->arch->ends_in_call(memory->arch, before);
}

static bool try_return_address(struct v8 *v8, struct runtime_step *step, struct symbolic where)
{
	const struct arch *arch = v8->runtime.memory.arch;
	const struct regs *regs = step->regs;
	uint64_t sp = regs->value[arch->sp];
	uint64_t pc = 0;
	if (where.kind == RECIPE_AT_REG && where.base == arch->sp && where.offset >= 0) {
		stack_read(step->stack, sp + (uint64_t)where.offset, V8_WORD, &pc);
		sp += (uint64_t)where.offset + V8_WORD;
	} else if (where.kind == RECIPE_REG_PLUS && step->frame->exact) {
		pc = register_or_zero(regs, where.base);
	}
	if (!is_return_address(v8, pc))
		return false;
	step->caller.pc = pc;
	regs_set(&step->caller, arch->sp, sp);
	regs_set(&step->caller, arch->fp, regs->value[arch->fp]);
	return true;
}

// A builtin that makes room for arguments copies its return address from the top of the stack.
static bool step_without_frame(struct v8 *v8, struct runtime_step *step, struct v8_shape shape)
{
	struct symbolic top = { .kind = RECIPE_AT_REG, .base = v8->runtime.memory.arch->sp };
	return shape.is_frameless && (try_return_address(v8, step, shape.return_address) ||
				      (step->frame->exact && try_return_address(v8, step, top)));
}

static enum runtime_step_result step_by_frame(const struct v8 *v8, struct runtime_step *step,
					      const struct v8_frame *frame)
{
	const struct arch *arch = v8->runtime.memory.arch;
	uint64_t fp;
	if (frame->fp < frame->sp || frame->fp % V8_WORD)
		return runtime_step_end(step, END_NO_RULE);
	if (!stack_read(step->stack, frame->fp, V8_WORD, &fp) ||
	    !stack_read(step->stack, frame->fp + V8_WORD, V8_WORD, &step->caller.pc))
		return runtime_step_end(step, END_STACK_MISSING);
	regs_set(&step->caller, arch->sp, frame->fp + UINT64_C(2) * V8_WORD);
	regs_set(&step->caller, arch->fp, fp);
	return RUNTIME_STEP_TO_CALLER;
}

// The interpreter writes its offset to the frame only before a call. Until then it is in a
// register.
static int32_t find_bytecode_offset(struct v8 *v8, const struct runtime_step *step,
				    const struct v8_frame *frame, uint64_t bytecode)
{
	const struct v8_layout *layout = &v8->layout;
	const struct regs *regs = &step->stack->capture->regs;
	uint64_t saved = v8_slot(frame, layout->frame.bytecode_offset);
	uint64_t first = (uint64_t)layout->bytecode.data - 1; // Offsets count from the pointer.
	if (!saved || !v8_is_smi(saved))
		return V8_NO_OFFSET;
	uint64_t running = register_or_zero(regs, OFFSET_REGISTER) - first;
	if (arrlen(step->trace->frames) == 1 + v8->leaf_is_frameless &&
	    register_or_zero(regs, BYTECODE_REGISTER) == bytecode &&
	    running < (uint32_t)v8_array_length(v8, bytecode))
		return (int32_t)running;
	return (int32_t)((uint32_t)v8_smi(saved) - (uint32_t)first);
}

// Whether a frame that could not be named is a script's, rather than a nameless builtin's or
// the way into WebAssembly.
static bool runs_script(struct v8 *v8, const struct v8_frame *frame)
{
	const struct v8_layout *layout = &v8->layout;
	return frame->pc == v8->builtins.interpreter_pc ||
	       v8_type(v8, v8_slot(frame, layout->frame.bytecode)) == layout->type.bytecode ||
	       v8_function_bytecode(v8, v8_frame_shared(v8, frame));
}

// A builtin's frame may have the stale words of an interpreter's in slots that it has not written.
static bool may_interpret(struct v8 *v8, const struct runtime_step *step,
			  const struct v8_frame *frame, uint64_t bytecode)
{
	if (frame->pc == v8->builtins.interpreter_pc ||
	    (arrlen(step->trace->frames) == 1 + v8->leaf_is_frameless &&
	     register_or_zero(&step->stack->capture->regs, BYTECODE_REGISTER) == bytecode))
		return true;
	uint64_t shared = v8_frame_shared(v8, frame);
	return v8_type(v8, shared) != v8->layout.type.shared || v8_function_bytecode(v8, shared);
}

// For a frame whose code does not say what it runs.
static void name_by_slots(struct v8 *v8, struct runtime_step *step, const struct v8_frame *frame)
{
	step->is_plumbing = true;
	if (!v8_frame_has_function(v8, frame))
		return;
	uint64_t bytecode = v8_slot(frame, v8->layout.frame.bytecode);
	int32_t offset = find_bytecode_offset(v8, step, frame, bytecode);
	bool interprets = may_interpret(v8, step, frame, bytecode);
	const struct v8_function *function =
		interprets ? v8_running_function(v8, frame, bytecode, NULL) : NULL;
	struct site *site = function ? v8_bytecode_site(v8, function, offset) : NULL;
	if (site && !frame->exact && offset >= 0)
		v8->builtins.interpreter_pc = frame->pc;
	site = site ?: v8_builtin_site(v8, frame);
	if (site)
		arrput(step->names, site);
	else if (interprets && !frame->exact && runs_script(v8, frame))
		leave_unnamed(v8, step);
}

static enum runtime_step_result step_in_builtin(struct v8 *v8, struct runtime_step *step,
						const struct v8_frame *frame, struct link_addr pc)
{
	uint64_t bias = step->frame->pc.v - pc.v;
	if (!step->frame->module && !has_name(step->frame))
		step->site = runtime_code_site(&v8->runtime, "[V8 builtins]",
					       v8->runtime.stepped_code.start.v + bias,
					       v8->runtime.stepped_code.end.v + bias);
	if (step_without_frame(v8, step, v8_builtin_shape(v8, pc))) {
		v8->leaf_is_frameless |= arrlen(step->trace->frames) == 1;
		step->is_plumbing = true;
		return RUNTIME_STEP_TO_CALLER;
	}
	name_by_slots(v8, step, frame);
	return step_by_frame(v8, step, frame);
}

static enum runtime_step_result step_in_code(struct v8 *v8, struct runtime_step *step,
					     struct v8_frame frame, struct v8_code *code)
{
	if (!has_name(step->frame))
		step->site = code_site(v8, code);
	struct v8_shape shape =
		frame.exact ? v8_code_shape(v8, code, frame.pc) : (struct v8_shape){ 0 };
	if (shape.is_frameless) {
		if (!step_without_frame(v8, step, shape)) {
			leave_unnamed(v8, step);
			return runtime_step_end(step, END_NO_RULE);
		}
		frame.fp = 0;
		frame.closure = register_or_zero(step->regs, CLOSURE_REGISTER);
	}
	if (code->kind == V8_CODE_OTHER)
		name_by_slots(v8, step, &frame);
	else if (code->kind != V8_CODE_REGEXP && !v8_code_name(v8, code, &frame, &step->names))
		leave_unnamed(v8, step);
	return shape.is_frameless ? RUNTIME_STEP_TO_CALLER : step_by_frame(v8, step, &frame);
}

static enum runtime_step_result step_in_generated(struct v8 *v8, struct runtime_step *step,
						  const struct v8_frame *frame)
{
	const struct v8_layout *layout = &v8->layout;
	if (v8_slot(frame, layout->frame.marker) == 2 * (uint64_t)layout->frame.wasm_marker)
		return RUNTIME_STEP_BY_RULES;
	struct v8_code *code = v8_code_find(v8, frame);
	if (code)
		return step_in_code(v8, step, *frame, code);
	if (v8_builtins_seek_copy(v8, frame->pc))
		return step_in_builtin(v8, step, frame, v8_builtins_locate(v8, step->frame));
	// At the top of the stack, the frame may be that of a caller of other code, such as an
	// FFI's.
	if (frame->exact || !v8_frame_has_function(v8, frame))
		return RUNTIME_STEP_BY_RULES;
	if (!has_name(step->frame))
		step->site = runtime_code_site(&v8->runtime, "[V8 code]", frame->pc, frame->pc);
	leave_unnamed(v8, step);
	return step_by_frame(v8, step, frame);
}

enum runtime_step_result v8_step(struct runtime *runtime, struct runtime_step *step)
{
	struct v8 *v8 = v8_of(runtime);
	const struct arch *arch = runtime->memory.arch;
	const struct regs *regs = step->regs;
	if (arrlen(step->trace->frames) == 1)
		begin_walk(v8, step);
	if (!regs_known(regs, arch->sp) || !regs_known(regs, arch->fp) || !regs->value[arch->fp])
		return RUNTIME_STEP_BY_RULES;
	struct v8_frame frame = { step->stack, step->frame->pc.v, step->frame->exact,
				  regs->value[arch->sp], .fp = regs->value[arch->fp] };
	struct link_addr builtin = v8_builtins_locate(v8, step->frame);
	if (builtin.v)
		return step_in_builtin(v8, step, &frame, builtin);
	return step->frame->site->kind == SITE_GENERATED ? step_in_generated(v8, step, &frame)
							 : RUNTIME_STEP_BY_RULES;
}
