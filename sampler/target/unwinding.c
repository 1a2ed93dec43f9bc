#include "sampler/target/unwinding.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/space/jit_list.h"
#include "resolve/unwind/tail_calls.h"

#define VFORK_WINDOW SECOND // For this long, every capture is checked for a vfork child's exec.
#define SPARE_MAP_INTERVAL SECOND // Between looks for a JIT map that no frame is in need of.

static bool is_in_place(struct process *process, const struct frame *frame)
{
	const struct module *module = frame->module;
	if (image_name_is_vdso(module->path))
		return true;
	const struct maptree *maps = space_maps(process->space);
	const struct mapping *mapping =
		maptree_find(maps, (struct live_addr){ frame->pc.v - !frame->exact });
	if (module->image && module->image->build_id_at.v && process->proc.mem_fd >= 0) {
		if (space_match_build_id(process->space, module->image, module->bias) ==
		    MEMORY_MATCHES)
			return true;
		// V8 maps a part of its code a second time, without the file's start.
		const struct mapping *start = maptree_find(
			maps, (struct live_addr){ module->image->build_id_at.v + module->bias });
		if (!mapping || !mapping->inode || mapping->reported_at || (start && start->inode))
			return false;
	}
	if (!mapping || !mapping->inode)
		return true;
	SCOPED(free_pointer)
	char *path = proc_handle_read_link(&process->proc,
					   proc_handle_map_file(mapping->start, mapping->end).text);
	return path && strcmp(path, mapping->path) == 0;
}

// A library may have been unloaded, and another loaded at its address, since the maps were read.
static bool modules_in_place(struct process *process, const struct trace *trace, int64_t time)
{
	vec_each(frame, trace->frames) {
		struct module *module = frame->module;
		if (!module || module->checked_at >= time || process->maps_opened_at >= time)
			continue;
		module->checked_at = clock_now();
		if (!is_in_place(process, frame)) {
			// A file that was rewritten in place looks the same in the maps.
			module->gone = module->image && !image_intact(module->image);
			return false;
		}
	}
	return true;
}

// Generated code comes and goes with no change of the maps.
static bool generated_code_in_place(struct space *space, const struct trace *trace, int64_t time)
{
	struct jit_list *list = space_jit_list(space);
	bool in_place = true;
	for (ptrdiff_t i = 0; list->entries && i < arrlen(trace->frames); i++) {
		const struct frame *frame = &trace->frames[i];
		struct jit_entry *entry =
			frame->module && frame->module->generated
				? jit_list_find(list,
						(struct live_addr){ frame->pc.v - !frame->exact })
				: NULL;
		in_place &= !entry || jit_list_confirm(list, entry, time);
	}
	if (!in_place)
		space_forget_locations(space);
	return in_place;
}

// Returns whether there is news.
static bool follow_generated_code(struct process *process, int64_t time)
{
	bool news = process->jitfile.checked_at < time &&
		    jitfile_follow(&process->jitfile, &process->proc, process->space);
	if (process->jit_search.pacer.ran_at < time)
		news |= jit_search_follow(&process->jit_search, &process->proc, process->space);
	return news;
}

// Whether the process's runtime has accounted for all the generated code in @trace.
static bool is_claimed_by_runtime(const struct process *process, const struct trace *trace)
{
	if (process->jitfile.inode)
		return false;
	vec_each(frame, trace->frames) {
		if (frame->module ? !frame->module->image
				  : frame->site->kind == SITE_GENERATED && !frame->is_plumbing &&
					    !atomic_load(&frame->site->naming)->symbol)
			return false;
	}
	return true;
}

// Returns whether there is news.
static bool seek_names(struct process *process, const struct trace *trace, int64_t time)
{
	if (!trace_has_loose_code(trace))
		return false;
	if (!is_claimed_by_runtime(process, trace))
		return follow_generated_code(process, time);
	return process->jitfile.checked_at < time - SPARE_MAP_INTERVAL &&
	       jitfile_follow(&process->jitfile, &process->proc, process->space);
}

// Each round drops an object or rules it out for this capture, but may lead through another.
static void confirm_generated_code(struct process *process, const struct capture *capture,
				   struct trace *trace)
{
	while (!generated_code_in_place(process->space, trace, capture->time)) {
		follow_generated_code(process, capture->time);
		unwinder_walk(process->unwinder, process->space, capture, trace);
	}
}

void process_unwind(struct process *process, const struct capture *capture, enum map_source source,
		    struct trace *ret)
{
	if (source == MAPS_POLLED && process->forked_by &&
	    capture->time - process->forked_by < VFORK_WINDOW && process_notice_exec(process)) {
		process_refresh(process);
		vec_clear(ret->frames);
		ret->end = END_MAPS_CHANGED;
		return;
	}
	unwinder_walk(process->unwinder, process->space, capture, ret);
	bool changed = false;
	if (source == MAPS_POLLED) {
		changed = process->proc.mem_stale || !modules_in_place(process, ret, capture->time);
		if (changed)
			process_refresh(process);
		else if ((ret->end == END_NOT_CODE || ret->end == END_NO_RULE) &&
			 process->maps_read.ran_at < capture->time)
			changed = process_refresh_if_cheap(process);
	}
	if (changed)
		unwinder_walk(process->unwinder, process->space, capture, ret);
	if (seek_names(process, ret, capture->time))
		unwinder_walk(process->unwinder, process->space, capture, ret);
	confirm_generated_code(process, capture, ret);
	// A sample cannot be taken again, so code that is too new for it goes without its name.
	struct jit_list *list = space_jit_list(process->space);
	if (source != MAPS_POLLED && ret->end == END_MAPS_CHANGED && list->entries) {
		list->horizon = capture->time;
		space_forget_locations(process->space);
		unwinder_walk(process->unwinder, process->space, capture, ret);
		confirm_generated_code(process, capture, ret);
		list->horizon = 0;
		space_forget_locations(process->space);
	}
	tail_calls_find(process->catalog, ret);
}
