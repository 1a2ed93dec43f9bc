#include "ui/report/dump/dump.h"

#include "resolve/base/containers.h"

struct dump dump_of(const struct snapshot *snapshots)
{
	return (struct dump){ .snapshots = snapshots, .count = arrlenu(snapshots) };
}

const struct thread_snapshot *dump_find_thread(struct dump dump, pid_t tid)
{
	dump_each(snapshot, dump) {
		const struct thread_snapshot *thread = snapshot_find_thread(snapshot, tid);
		if (thread)
			return thread;
	}
	return NULL;
}

bool dump_has_commands(struct dump dump)
{
	dump_each(snapshot, dump) {
		if (snapshot->command)
			return true;
	}
	return false;
}

const char *dump_detail_text(enum name_detail detail)
{
	static const char *const details[] = {
		[DETAIL_NONE] = "none",	      [DETAIL_EXPORTS] = "exports",
		[DETAIL_SYMBOLS] = "symbols", [DETAIL_GO_TABLE] = "Go table",
		[DETAIL_DWARF] = "DWARF",
	};
	return details[detail];
}

static struct dump_module describe(const struct module *module, struct namer *namer)
{
	struct names_status status =
		module->image ? namer_status(namer, module->image) : (struct names_status){ 0 };
	struct dump_module entry = { .module = module, .detail = status.detail };
	if (module->image) {
		entry.build_id = module->image->build_id;
		entry.link_base = module->image->segments[0].start.v;
	}
	if (module->note && status.problem)
		entry.note = xasprintf("%s; %s", module->note, status.problem);
	else if (module->note || status.problem)
		entry.note = xstrdup(module->note ? module->note : status.problem);
	return entry;
}

static uint64_t start_of(const struct dump_module *entry)
{
	return entry->module->bias + entry->link_base;
}

static int compare_modules(const void *a, const void *b)
{
	return COMPARE(start_of(a), start_of(b));
}

static bool is_listed(const struct dump_module *modules, const struct module *module)
{
	for (size_t i = arrlenu(modules); i--;) {
		const struct module *listed = modules[i].module;
		if (listed->image == module->image && listed->path == module->path &&
		    listed->bias == module->bias)
			return true;
	}
	return false;
}

struct dump_module *dump_list_modules(const struct snapshot *snapshot, struct namer *namer)
{
	struct dump_module *modules = NULL;
	vec_each(file, snapshot->absent) {
		arrput(modules, describe(file->module, namer));
		arrlast(modules).build_id = file->build_id;
		arrlast(modules).link_base = file->link_base;
		arrlast(modules).detail = file->detail;
	}
	struct trace **traces = snapshot_list_traces(snapshot);
	vec_each(trace, traces) {
		vec_each(frame, (*trace)->frames) {
			if (frame->module && !is_listed(modules, frame->module))
				arrput(modules, describe(frame->module, namer));
		}
	}
	arrfree(traces);
	vec_sort(modules, compare_modules);
	return modules;
}

static bool is_same_file(const struct dump_module *a, const struct dump_module *b)
{
	return strcmp(a->module->path, b->module->path) == 0 && a->detail == b->detail &&
	       strcmp(build_id_format(&a->build_id).hex, build_id_format(&b->build_id).hex) == 0 &&
	       strcmp(a->note ?: "", b->note ?: "") == 0;
}

struct dump_module *dump_merge_modules(struct dump dump, struct namer *namer)
{
	struct dump_module *merged = NULL;
	dump_each(snapshot, dump) {
		size_t known = arrlenu(merged);
		struct dump_module *modules = dump_list_modules(snapshot, namer);
		vec_each(entry, modules) {
			size_t i = 0;
			while (i < known && !is_same_file(&merged[i], entry))
				i++;
			if (i == known) {
				arrput(merged, *entry);
			} else {
				merged[i].bias_varies |=
					merged[i].module->bias != entry->module->bias;
				free(entry->note);
			}
		}
		arrfree(modules);
	}
	return merged;
}

void dump_free_modules(struct dump_module *modules)
{
	vec_each(entry, modules)
		free(entry->note);
	arrfree(modules);
}

struct dump_time dump_format_time(const struct snapshot *snapshot)
{
	struct dump_time time;
	struct tm parts = { 0 };
	gmtime_r(&snapshot->taken_at, &parts);
	strftime(time.text, sizeof(time.text), "%FT%TZ", &parts);
	return time;
}
