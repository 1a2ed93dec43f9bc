#include "resolve/runtime/python/functions.h"

#include "resolve/base/sort.h"
#include "resolve/image/exports.h"
#include "resolve/image/fdes.h"

#define EVAL "_PyEval_EvalFrameDefault"
#define MIN_COLD_JUMPS 16

enum function_role {
	ROLE_FOREIGN, // In another module.
	ROLE_NAMELESS,
	ROLE_WORK,
	ROLE_GLUE, // Plumbing on the way to a Python frame, but otherwise doing the work itself.
	ROLE_DISPATCH, // It only calls something else.
	ROLE_EVAL,
};

struct python_function {
	struct link_range range;
	enum function_role role;
};

// The starts of names, without leading underscores.
static const char *const dispatchers[] = {
	"PyEval_Eval",
	"PyEval_Vector",
	"PyEval_CallObject",
	"PyObject_Call",
	"PyObject_Vectorcall",
	"PyObject_FastCall",
	"PyObject_MakeTpCall",
	"PyVectorcall",
	"PyFunction_Vectorcall",
	"PyFunction_FastCall",
	"PyCFunction_Call",
	"PyCFunction_FastCall",
	"PyMethodDescr_",
	"PyMethodDef_",
	"Py_Vectorcall",
	"Py_VectorCall",
	"Py_BuiltinCall",
	"Py_CallBuiltin",
	"PyCallMethodDescriptor",
	"TAIL_CALL_",
	"cfunction_",
	"method_vectorcall",
	"method_call",
	"call_function",
	"do_call_core",
	"function_code_fastcall",
	"trace_call_function",
	"slot_tp_call",
	"wrapper_call",
	"wrapperdescr_",
	"partial_call",
	"partial_vectorcall",
};

static const char *const glue[] = {
	"Py",
	"py",
	"slot_",
	"wrap_",
	"vectorcall_",
	"call_method",
	"call_attribute",
	"call_unbound",
	"type_call",
	"type_vectorcall",
	"object_vacall",
	"callmethod",
	"gen_send",
	"gen_iternext",
	"gen_throw",
	"gen_close",
	"async_gen_",
	"property_descr",
	"binary_op",
	"run_mod",
	"run_eval_code",
	"import_",
	"thread_run",
	"t_bootstrap",
	"context_run",
	"builtin_exec",
	"builtin_eval",
	"builtin_next",
	"builtin___",
	"method_enter",
};

// It compares 50 starts for each of 10,000 names, so it calls nothing.
static bool starts_with_any(const char *name, const char *const *starts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t same = 0;
		while (starts[i][same] && starts[i][same] == name[same])
			same++;
		if (!starts[i][same])
			return true;
	}
	return false;
}

static enum function_role role_of_name(const struct python *python, const char *name)
{
	if (string_starts_with(name, EVAL))
		return ROLE_EVAL;
	name += strspn(name, "_");
	if (starts_with_any(name, dispatchers, ARRAY_SIZE(dispatchers)))
		return ROLE_DISPATCH;
	// Where another program shares the module, only Python's own prefix is sure.
	return starts_with_any(name, glue, python->runtime.shares_module ? 1 : ARRAY_SIZE(glue))
		       ? ROLE_GLUE
		       : ROLE_WORK;
}

static void note_symbol(void *context, const char *name, struct link_range range, bool is_code)
{
	struct python *python = context;
	if (is_code)
		arrput(python->functions,
		       ((struct python_function){ range, role_of_name(python, name) }));
	else if (!python->address && strcmp(name, "_PyRuntime") == 0)
		python->address = range.start.v + python->runtime.memory.module->bias;
}

// Stripping leaves the rarely run part of the eval function without a name. Many jumps lead to it.
static void add_cold_part(struct python *python, struct link_range eval)
{
	const struct image *image = python->runtime.memory.module->image;
	Elf *elf = image_begin_elf(image);
	struct link_range *fdes = fdes_list(image, elf);
	unsigned *jumps = XCNEWVEC(unsigned, arrlenu(fdes) + 1);
	for (struct link_addr at = eval.start; at.v < eval.end.v; at.v++) {
		struct link_addr target = { image->arch->jump_target(
			image->arch, (struct code){ image_bytes_at(image, at), at }) };
		const struct link_range *part = target.v ? fdes_find(fdes, target) : NULL;
		if (part && part->start.v != eval.start.v && ++jumps[part - fdes] == MIN_COLD_JUMPS)
			arrput(python->functions, ((struct python_function){ *part, ROLE_EVAL }));
	}
	free(jumps);
	arrfree(fdes);
	elf_end(elf);
}

void python_list_functions(struct python *python)
{
	const struct image *image = python->runtime.memory.module->image;
	python->runtime.shares_module = !string_starts_with(image->name, "python") &&
					!string_starts_with(image->name, "libpython");
	exports_visit_all(image, note_symbol, python);
	struct link_range eval = exports_find(image, EVAL);
	if (eval.end.v)
		arrput(python->functions, ((struct python_function){ eval, ROLE_EVAL }));
	if (eval.end.v && python->layout.minor < 11)
		add_cold_part(python, eval);
	vec_sort_by_key(python->functions);
	vec_each(function, python->functions)
		python->knows_eval |= function->role == ROLE_EVAL;
}

static enum function_role role_of(const struct python *python, const struct frame *frame)
{
	if (frame->module != python->runtime.memory.module)
		return ROLE_FOREIGN;
	uint64_t address = frame->site->address.v;
	const struct python_function *function = vec_floor(python->functions, address);
	return function && address < function->range.end.v ? function->role : ROLE_NAMELESS;
}

// Any frame of the interpreter's may be a part of the eval function that has no name.
bool python_interprets(struct runtime *runtime, const struct trace *trace)
{
	const struct python *python = python_of(runtime);
	vec_each(frame, trace->frames) {
		enum function_role role = role_of(python, frame);
		if (role == ROLE_EVAL || (role == ROLE_NAMELESS &&
					  (!python->runtime.shares_module || !python->knows_eval)))
			return true;
	}
	return false;
}

// Up to 3.10 a frame leaves no record on the native stack, but has a call of eval to itself.
void python_anchor(struct runtime *runtime, const struct trace *trace, struct runtime_stack *stack)
{
	const struct python *python = python_of(runtime);
	if (python->layout.minor > 10)
		return;
	uint64_t *calls = NULL;
	vec_each(frame, trace->frames) {
		if (role_of(python, frame) == ROLE_EVAL)
			arrput(calls, frame->cfa - 1);
	}
	size_t count = arrlenu(stack->frames);
	bool whole = trace->end == END_COMPLETE;
	// The innermost call may not have linked its frame in yet, or may have taken it out
	// already.
	size_t next = whole && arrlenu(calls) == count + 1;
	// A throw into a generator links in frames that have no call. They go with the innermost
	// one.
	size_t surplus = whole && count > arrlenu(calls) ? count - arrlenu(calls) : 0;
	for (size_t i = 0; i < count; i++) {
		stack->frames[i].anchor = next < arrlenu(calls) ? calls[next] : 0;
		next += i >= surplus;
	}
	arrfree(calls);
}

void python_mark_plumbing(struct runtime *runtime, struct trace *trace)
{
	const struct python *python = python_of(runtime);
	bool leads_to_python = false;
	vec_each(frame, trace->frames) {
		enum function_role role = role_of(python, frame);
		if (role == ROLE_FOREIGN)
			leads_to_python = frame->site->kind == SITE_RUNTIME;
		else if (role >= ROLE_DISPATCH)
			frame->is_plumbing = true;
		else if (leads_to_python)
			frame->is_plumbing |= role == ROLE_GLUE || (role == ROLE_NAMELESS &&
								    !python->runtime.shares_module);
	}
}
