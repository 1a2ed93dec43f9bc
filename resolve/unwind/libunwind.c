#include "resolve/unwind/libunwind.h"

#include <dwarf.h>
#include <libunwind-ptrace.h>

#include "resolve/base/containers.h"
#include "resolve/base/library.h"

// libunwind exports this function, but no installed header declares it.
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t ip,
					      unw_dyn_info_t *table, unw_proc_info_t *ret,
					      int need_unwind_info, void *context);

#define HDR_SIZE 12 // Of .eh_frame_hdr, in the encodings that every linker uses.

struct libunwind {
	unw_addr_space_t address_space;
	uint32_t cached_generation;
};

struct session {
	const struct walk_request *request;
	struct stack_reader stack;
	const struct module *module; // The one whose tables are being read.
	bool lacked_register;
};

static const struct module *module_at(struct session *session, uint64_t address)
{
	const struct module *module =
		space_locate(session->request->space, (struct live_addr){ address })->module;
	return module && module->image ? module : NULL;
}

// The ptrace accessor guesses the bias from the mapping's offset, which is wrong for lld and mold.
static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *ret,
			  int need_unwind_info, void *context)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct session *session = context;
	const struct module *module = session->module = module_at(session, ip);
	uint8_t header[HDR_SIZE];
	if (!module || !image_read(module->image, module->image->eh_frame_hdr, header, HDR_SIZE) ||
	    memcmp(header, usual, sizeof(usual)) != 0)
		return -UNW_ENOINFO;
	unw_word_t base = module->image->eh_frame_hdr.v + module->bias;
	unw_dyn_info_t table = {
		.start_ip = ip,
		.end_ip = ip + 1,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = { .segbase = base,
			   .table_data = base + HDR_SIZE,
			   .table_len = load_uint(header + 8, 4, HOST_BIG_ENDIAN) * 8 /
					sizeof(unw_word_t) },
	};
	return OPTIONAL(UNW_OBJ(dwarf_search_unwind_table))(space, ip, &table, ret,
							    need_unwind_info, context);
}

static bool read_image(const struct module *module, uint64_t address, unw_word_t *ret)
{
	struct link_addr link = module ? module_link_addr(module, (struct live_addr){ address })
				       : (struct link_addr){ 0 };
	if (!module || !image_segment_at(module->image, link))
		return false;
	struct bytes bytes = image_bytes_at(module->image, link);
	*ret = 0;
	if (bytes.size)
		memcpy(ret, bytes.data, MIN(bytes.size, sizeof(*ret)));
	return true;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
		      void *context)
{
	(void)space;
	struct session *session = context;
	uint64_t word;
	if (write)
		return -UNW_EINVAL;
	if (!stack_range_holds(&session->stack.recent, address, sizeof(*value)) &&
	    (read_image(session->module, address, value) ||
	     read_image(module_at(session, address), address, value)))
		return 0;
	if (!stack_read(&session->stack, address, sizeof(*value), &word))
		return -UNW_EINVAL;
	*value = word;
	return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
		      void *context)
{
	(void)space;
	struct session *session = context;
	const struct capture *capture = session->request->capture;
	const struct arch *arch = capture->arch;
	// libunwind numbers the general registers as DWARF does.
	unsigned reg = arch_register(arch, (uint64_t)number);
	// On aarch64 its "IP" is the link register, and the pc has the kernel's number.
	bool is_pc = number == (UNW_REG_IP == arch->lr ? (int)arch->regset.pc : UNW_REG_IP);
	if (write || (!is_pc && !regs_known(&capture->regs, reg))) {
		session->lacked_register = true;
		return -UNW_EBADREG;
	}
	*value = is_pc ? capture->regs.pc : capture->regs.value[reg];
	return 0;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *ret, void *context)
{
	(void)space, (void)context;
	*ret = 0;
	return -UNW_ENOINFO;
}

bool libunwind_supports(const struct arch *arch)
{
	return arch == arch_host(sizeof(unw_word_t));
}

struct libunwind *libunwind_create(void)
{
	if (!OPTIONAL_LOAD("libunwind-" LIBRARY_QUOTE(UNW_TARGET) ".so.8") ||
	    !OPTIONAL_LOAD("libunwind-ptrace.so.0"))
		return NULL;
	// The thread has moved on by now, so each accessor that would look at it is replaced.
	unw_accessors_t accessors = *OPTIONAL(_UPT_accessors);
	accessors.find_proc_info = find_proc_info;
	accessors.get_dyn_info_list_addr = no_dynamic_info;
	accessors.access_mem = access_mem;
	accessors.access_reg = access_reg;
	accessors.access_fpreg = NULL;
	accessors.resume = NULL;
	accessors.get_proc_name = NULL;
	struct libunwind *walker = XCNEW(struct libunwind);
	walker->address_space = OPTIONAL(unw_create_addr_space)(&accessors, 0);
	if (!walker->address_space)
		xmalloc_failed(sizeof(accessors));
	OPTIONAL(unw_set_caching_policy)(walker->address_space, UNW_CACHE_GLOBAL);
	return walker;
}

void libunwind_destroy(struct libunwind *walker)
{
	if (walker)
		OPTIONAL(unw_destroy_addr_space)(walker->address_space);
	free(walker);
}

static enum trace_end explain(const struct session *session, int result,
			      const struct site_rules *rules)
{
	// libunwind also reports success when it has only run out of guesses.
	if (result == 0 && rules->rule &&
	    (rules->rule->outermost || session->request->capture->arch->lr != REG_NONE))
		return END_COMPLETE;
	if (session->lacked_register)
		return END_REGISTER_MISSING;
	return session->stack.failed ? END_STACK_MISSING : END_NO_RULE;
}

// libunwind 1.6 misreads the CFI of a function that signs its return address, and repeats the
// frame.
static bool misread_signed_frame(struct session *session, unw_cursor_t *cursor,
				 const struct rule *rule, uint64_t pc)
{
	const struct arch *arch = session->request->capture->arch;
	if (!arch->signs_return_addresses || !rule || rule->return_address.kind != RECIPE_AT_CFA)
		return false;
	unw_word_t cfa;
	uint64_t saved = 0;
	return OPTIONAL(unw_get_reg)(cursor, UNW_REG_SP, &cfa) < 0 ||
	       !stack_read(&session->stack, cfa + (uint64_t)(int64_t)rule->return_address.offset,
			   arch->word_size, &saved) ||
	       saved != pc;
}

void libunwind_walk(struct libunwind *walker, const struct walk_request *request, struct trace *ret)
{
	if (walker->cached_generation != space_generation(request->space))
		OPTIONAL(unw_flush_cache)(walker->address_space, 0, 0);
	walker->cached_generation = space_generation(request->space);

	struct session session = { .request = request, .stack.capture = request->capture };
	unw_cursor_t cursor;
	int result =
		OPTIONAL(unw_init_remote)(&cursor, walker->address_space, &session) < 0 ? -1 : 1;
	vec_clear(ret->frames);
	struct site_rules rules;
	bool added = walk_add_frame(request, ret, request->capture->regs.pc, true, VIA_REGISTERS,
				    &rules);
	while (added) {
		if (rules.rule && rules.rule->role == ROLE_ENTERS_HANDLER) {
			ret->end = END_ENTERING_HANDLER;
			return;
		}
		unw_word_t pc = 0;
		if (result > 0)
			result = OPTIONAL(unw_step)(&cursor);
		if (result <= 0 || OPTIONAL(unw_get_reg)(&cursor, UNW_REG_IP, &pc) < 0 || !pc) {
			ret->end = explain(&session, MIN(result, 0), &rules);
			ret->missing = session.stack.missing;
			return;
		}
		const struct rule *rule = rules.rule;
		if (misread_signed_frame(&session, &cursor, rule, pc)) {
			ret->end = END_NO_RULE;
			return;
		}
		unw_word_t cfa;
		if (OPTIONAL(unw_get_reg)(&cursor, UNW_REG_SP, &cfa) == 0)
			arrlast(ret->frames).cfa = cfa;
		added = walk_add_frame(
			request, ret, pc, rule && (rule->signal_frame || rule->jumps_back),
			rule && rule->via == VIA_CFI ? VIA_CFI : VIA_FRAME_POINTER, &rules);
	}
}
