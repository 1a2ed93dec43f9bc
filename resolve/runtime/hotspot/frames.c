#include "resolve/runtime/hotspot/frames.h"

#include "resolve/runtime/hotspot/instructions.h"
#include "resolve/runtime/hotspot/interpreter.h"
#include "resolve/runtime/hotspot/methods.h"
#include "resolve/runtime/hotspot/scopes.h"
#include "resolve/runtime/hotspot/threads.h"

#define MAX_CACHED_BYTES ((size_t)32 << 20)
#define MAX_ARGUMENT_BYTES (260 * WORD) // A method has at most 255 words of arguments.
#define CALL_STUB_BEFORE 200 // Bytes around its return address, if the stubs have no names.
#define CALL_STUB_AFTER 100

// The newest frame of a walk.
struct stepper {
	struct jvm *jvm;
	struct runtime_step *step;
	struct stack_reader *stack;
	struct blob *blob;
	struct position frame;
	bool exact;
	struct position caller; // The one that is being tried.
};

static bool is_deopt_handler(const struct blob *blob, uint64_t pc)
{
	return blob->kind == BLOB_COMPILED &&
	       (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]);
}

// Whether a Java method can return to @pc.
static bool is_java_return(struct jvm *jvm, uint64_t pc)
{
	const struct blob *blob = blob_find(jvm, pc);
	switch (blob ? blob->kind : BLOB_ADAPTER) {
	case BLOB_INTERPRETER:
		return interpreter_is_return(jvm, pc);
	case BLOB_COMPILED:
		return scopes_describe(jvm, blob, pc) || is_deopt_handler(blob, pc);
	case BLOB_NATIVE_WRAPPER:
		return instruction_was_call(jvm, pc);
	case BLOB_CALLS_JAVA:
		return true;
	case BLOB_STUB:
		return pc == jvm->call_stub_return;
	case BLOB_ADAPTER:
		break;
	}
	return false;
}

// A stack holds many old return addresses. So where a frame's size is in doubt, the caller counts
// only if its own frame leads on to another.
static bool is_sound(struct stepper *stepper)
{
	struct jvm *jvm = stepper->jvm;
	struct position caller = stepper->caller;
	if (caller.sp < stepper->frame.sp || !is_java_return(jvm, caller.pc))
		return false;
	const struct blob *blob = blob_find(jvm, caller.pc);
	struct stack_reader stack = *stepper->stack;
	struct position next;
	if (!blob || (blob->kind != BLOB_COMPILED && !position_has_fp(caller)))
		return false;
	if (blob->kind == BLOB_INTERPRETER)
		return interpreter_unwind_built(&stack, caller, &next)
			       ? is_java_return(jvm, next.pc)
			       : stack.failed;
	if (blob->kind != BLOB_COMPILED)
		return true;
	return caller.sp % STACK_ALIGNMENT == 0 &&
	       (position_linked(&stack, caller, caller.sp + blob->frame_bytes, &next)
			? is_java_return(jvm, next.pc)
			: stack.failed);
}

static bool try_returning(struct stepper *stepper, uint64_t sp)
{
	return position_returning(stepper->stack, stepper->frame, sp, &stepper->caller);
}

static bool try_linked(struct stepper *stepper, uint64_t sp)
{
	return position_linked(stepper->stack, stepper->frame, sp, &stepper->caller);
}

static bool try_frame_size(struct stepper *stepper)
{
	return try_linked(stepper, stepper->frame.sp + stepper->blob->frame_bytes);
}

static bool try_frame_pointer(struct stepper *stepper)
{
	return position_has_fp(stepper->frame) && try_linked(stepper, stepper->frame.fp + 2 * WORD);
}

static bool try_instructions(struct stepper *stepper)
{
	return !stepper->stack->failed &&
	       instructions_unwind(stepper->jvm, stepper->blob, stepper->stack, stepper->frame,
				   stepper->exact, &stepper->caller);
}

static bool has_called_blob(struct stepper *stepper)
{
	struct jvm *jvm = stepper->jvm;
	uint64_t pc = stepper->caller.pc;
	if (!strstr(stepper->blob->name, "signature handlers"))
		return instruction_called(jvm, pc, stepper->blob);
	// The interpreter calls these through a register.
	const struct blob *caller = blob_find(jvm, pc);
	return stepper->caller.sp == stepper->frame.sp + WORD && caller &&
	       caller->kind == BLOB_INTERPRETER && instruction_was_call(jvm, pc);
}

static bool is_native_caller(struct stepper *stepper)
{
	struct live_addr pc = { stepper->caller.pc - 1 };
	return space_locate(stepper->jvm->runtime.memory.space, pc)->module &&
	       instruction_was_call(stepper->jvm, stepper->caller.pc);
}

// An adapter moves the arguments with the return address in rax, and the caller's sp in r13.
static bool step_adapter(struct stepper *stepper)
{
	struct position frame = stepper->frame;
	struct position *caller = &stepper->caller;
	uint64_t rax = register_or_zero(stepper->step->regs, RAX);
	uint64_t r13 = register_or_zero(stepper->step->regs, R13);
	if (!stepper->exact)
		return r13 - frame.sp < 2 * MAX_ARGUMENT_BYTES &&
		       try_returning(stepper, r13 + WORD) && is_sound(stepper);
	bool has_saved_sp = instructions_saved_sp(stepper->jvm, stepper->blob, frame.pc);
	if (!has_saved_sp && try_returning(stepper, frame.sp + WORD) && is_sound(stepper))
		return true;
	*caller = (struct position){ rax, has_saved_sp ? r13 : frame.sp, frame.fp };
	return is_sound(stepper) ||
	       (has_saved_sp && stack_read(stepper->stack, frame.sp, WORD, &caller->pc) &&
		is_sound(stepper));
}

static bool is_call_stub(const struct stepper *stepper)
{
	uint64_t pc = stepper->frame.pc;
	uint64_t middle = stepper->jvm->call_stub_return;
	const struct named_stub *stub = vec_floor(stepper->blob->stubs, middle);
	if (stepper->blob->stubs)
		return stub && middle < stub->end && pc >= stub->start && pc < stub->end;
	return pc - middle + CALL_STUB_BEFORE < CALL_STUB_BEFORE + CALL_STUB_AFTER;
}

// Few stubs say what their frame is like, but the call that leads to one confirms a guess.
static bool step_stub(struct stepper *stepper)
{
	const struct blob *blob = stepper->blob;
	struct position frame = stepper->frame;
	if (is_call_stub(stepper)) {
		stepper->step->is_plumbing = true;
		return (stepper->exact && try_instructions(stepper) && is_native_caller(stepper)) ||
		       (try_frame_pointer(stepper) && is_native_caller(stepper));
	}
	// A virtual thread that has gone on gets its frames back a few at a time, through a stub.
	if (!stepper->exact && blob->kind == BLOB_CALLS_JAVA &&
	    strcasestr(blob->name, "continuation") && !stepper->step->frame[-1].module)
		arrput(stepper->step->names,
		       runtime_site(&stepper->jvm->runtime, "[frames in the heap]", NULL, 0));
	if (!stepper->exact && blob->kind == BLOB_CALLS_JAVA && try_frame_pointer(stepper) &&
	    (is_native_caller(stepper) || is_sound(stepper)))
		return true;
	// A call is patched once it is resolved, and a safepoint's stub is reached by a signal.
	bool is_built = !stepper->exact || frame.fp + 2 * WORD == frame.sp + blob->frame_bytes;
	if (blob->frame_bytes && try_frame_size(stepper) &&
	    (has_called_blob(stepper) || (is_built && is_sound(stepper))))
		return true;
	if (try_frame_pointer(stepper) && has_called_blob(stepper))
		return true;
	// The barrier at a method's entry has a word between its return address and its frame.
	if (try_frame_pointer(stepper) &&
	    stack_read(stepper->stack, stepper->caller.sp, WORD, &stepper->caller.pc)) {
		stepper->caller.sp += WORD;
		if (has_called_blob(stepper))
			return true;
	}
	// One without a frame aligns the stack before it calls.
	if (try_returning(stepper, frame.sp + (stepper->exact ? WORD : 2 * WORD)) &&
	    (has_called_blob(stepper) || is_sound(stepper)))
		return true;
	return try_instructions(stepper) &&
	       (has_called_blob(stepper) || is_native_caller(stepper) || is_sound(stepper));
}

static bool try_stage(struct stepper *stepper, enum frame_stage stage)
{
	uint64_t sp = stepper->frame.sp;
	switch (stage) {
	case STAGE_NONE:
		return try_returning(stepper, sp + WORD);
	case STAGE_FP_PUSHED:
		return try_linked(stepper, sp + 2 * WORD);
	case STAGE_FP_UNSAVED:
		return try_returning(stepper, sp + stepper->blob->frame_bytes);
	case STAGE_BUILT:
		break;
	}
	return try_frame_size(stepper);
}

static bool step_nmethod(struct stepper *stepper)
{
	struct jvm *jvm = stepper->jvm;
	struct blob *blob = stepper->blob;
	struct position frame = stepper->frame;
	// The intrinsics of method handles have no frame, and only pass a call on.
	stepper->step->is_plumbing = !blob->frame_bytes;
	if (!blob->frame_bytes)
		return step_adapter(stepper);
	uint64_t pc = frame.pc;
	if (is_deopt_handler(blob, pc) &&
	    (!stack_read(stepper->stack, frame.sp + blob->original_pc_offset, WORD, &pc) ||
	     !scopes_describe(jvm, blob, pc)))
		return false;
	bool exact = stepper->exact && pc == frame.pc;
	enum frame_stage stage = exact ? instruction_stage(jvm, blob, frame) : STAGE_BUILT;
	if (stage == STAGE_NONE && blob->trampolines && pc >= blob->trampolines)
		stepper->step->is_plumbing = true;
	else if (jvm_trusts(jvm, blob->since))
		scopes_name(jvm, blob, pc, exact, stage == STAGE_BUILT, &stepper->step->names);
	// Only at a call of Java code or of the JVM is the frame sure to have its stated size.
	if (!exact && scopes_describe(jvm, blob, pc))
		return try_frame_size(stepper) && is_java_return(jvm, stepper->caller.pc);
	if (try_stage(stepper, stage) && is_sound(stepper))
		return true;
	if (blob->kind == BLOB_NATIVE_WRAPPER && !exact && try_frame_pointer(stepper) &&
	    is_sound(stepper))
		return true;
	return try_instructions(stepper) && is_sound(stepper);
}

static bool step_interpreter(struct stepper *stepper)
{
	if (!interpreter_step(stepper->jvm, stepper->step, stepper->frame, &stepper->caller))
		return false;
	return stepper->exact ? is_sound(stepper)
			      : is_java_return(stepper->jvm, stepper->caller.pc);
}

static bool step_blob(struct stepper *stepper)
{
	switch (stepper->blob->kind) {
	case BLOB_INTERPRETER:
		return step_interpreter(stepper);
	case BLOB_COMPILED:
	case BLOB_NATIVE_WRAPPER:
		return step_nmethod(stepper);
	case BLOB_ADAPTER:
		return step_adapter(stepper);
	case BLOB_STUB:
	case BLOB_CALLS_JAVA:
		break;
	}
	return step_stub(stepper);
}

static struct site *unknown_site(struct jvm *jvm)
{
	return catalog_loose_site(jvm->runtime.catalog, SITE_GENERATED, "[unknown Java code]", NULL,
				  (struct link_range){ 0 });
}

// What the physical frame is called.
static struct site *code_site(const struct stepper *stepper)
{
	const struct blob *blob = stepper->blob;
	const struct runtime_step *step = stepper->step;
	if (!jvm_trusts(stepper->jvm, blob->since) ||
	    ((blob_is_method(blob) || blob->kind == BLOB_INTERPRETER) && !arrlen(step->names) &&
	     !step->is_plumbing))
		return unknown_site(stepper->jvm);
	struct named_stub stub = blob_stub_at(blob, stepper->frame.pc);
	return runtime_code_site(&stepper->jvm->runtime, stub.name, stub.start, stub.end);
}

static void begin_walk(struct jvm *jvm, const struct capture *capture)
{
	jvm->walk_reading = jvm->runtime.memory.begun_in;
	jvm->sampled_at = capture->time;
	jvm->is_held = capture->held_tid || capture->from_core;
	jvm->relies_on_hold = false;
	blobs_sweep(jvm);
	if (jvm->cached_bytes > MAX_CACHED_BYTES) {
		blobs_forget(jvm);
		methods_forget(jvm);
		jvm->cached_bytes = 0;
	}
	if (jvm->turnovers_read_at <= capture->time)
		jvm_read_turnovers(jvm);
	if (!jvm->call_stub_return)
		jvm->call_stub_return = jvm_word(jvm, jvm->layout.statics.call_stub_return);
}

// A peek has no frame pointer unless some callee saved it, but the JVM notes it for native calls.
static uint64_t find_frame_pointer(struct jvm *jvm, const struct runtime_step *step)
{
	pid_t tid = step->stack->capture->held_tid;
	if (regs_known(step->regs, RBP) || !tid)
		return register_or_zero(step->regs, RBP);
	jvm->relies_on_hold = true;
	return java_threads_last_fp(jvm, space_inner_tid(jvm->runtime.memory.space, tid),
				    step->regs->value[RSP]);
}

static enum trace_end explain(const struct stepper *stepper)
{
	if (stepper->stack->failed)
		return END_STACK_MISSING;
	if (!stepper->blob || !jvm_trusts(stepper->jvm, stepper->blob->since))
		return END_CODE_REPLACED;
	bool lacks_fp = !stepper->frame.fp && !regs_known(stepper->step->regs, RBP);
	return lacks_fp && !blob_is_method(stepper->blob) ? END_REGISTER_MISSING : END_NO_RULE;
}

enum runtime_step_result hotspot_step(struct runtime *runtime, struct runtime_step *step)
{
	struct jvm *jvm = jvm_of(runtime);
	const struct frame *frame = step->frame;
	if ((frame->module && frame->module->image) || !jvm_prepare(jvm) ||
	    !code_cache_holds(jvm, frame->pc.v))
		return RUNTIME_STEP_BY_RULES;
	if (!regs_known(step->regs, RSP))
		return runtime_step_end(step, END_REGISTER_MISSING);
	if (jvm->walk_reading != runtime->memory.begun_in)
		begin_walk(jvm, step->stack->capture);
	struct stepper stepper = { jvm,
				   step,
				   step->stack,
				   blob_find(jvm, frame->pc.v),
				   { frame->pc.v, step->regs->value[RSP],
				     find_frame_pointer(jvm, step) },
				   .exact = frame->exact };
	bool stepped = stepper.blob && step_blob(&stepper);
	step->site = stepper.blob ? code_site(&stepper) : unknown_site(jvm);
	step->relies_on_hold = jvm->relies_on_hold || !stepper.blob;
	if (!stepped)
		return runtime_step_end(step, explain(&stepper));
	step->caller.pc = stepper.caller.pc;
	regs_set(&step->caller, RSP, stepper.caller.sp);
	if (stepper.caller.fp)
		regs_set(&step->caller, RBP, stepper.caller.fp);
	return RUNTIME_STEP_TO_CALLER;
}

// The JVM's own frames show what it is doing for the innermost Java method. Those that are further
// out only call Java.
void hotspot_mark_plumbing(struct runtime *runtime, struct trace *trace)
{
	bool calls_java = false;
	vec_each(frame, trace->frames) {
		calls_java |= frame->site->kind == SITE_RUNTIME;
		frame->is_plumbing |= calls_java && frame->module == runtime->memory.module;
	}
}
