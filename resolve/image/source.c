#include "resolve/image/source.h"

#include <dwarf.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "resolve/image/units.h"

struct source {
	struct reader *reader;
	struct strings *pool;
	struct units units;
	struct die_names names;
};

struct source *source_create(struct reader *reader, struct strings *pool)
{
	if (!reader_dwarf(reader))
		return NULL;
	struct source *source = XNEW(struct source);
	*source = (struct source){ .reader = reader, .pool = pool, .names.pool = pool };
	if (units_open(&source->units, reader))
		return source;
	source_destroy(source);
	return NULL;
}

void source_destroy(struct source *source)
{
	if (!source)
		return;
	units_release(&source->units);
	die_names_release(&source->names);
	free(source);
}

static const char *compile_dir(struct unit *unit)
{
	return die_string(&unit->die, DW_AT_comp_dir);
}

static bool is_hazard(struct user user, const char *dir, const char *subdir, const char *name)
{
	SCOPED(free_pointer)
	char *path = name[0] == '/'	? xstrdup(name)
		     : subdir[0] == '/' ? xasprintf("%s/%s", subdir, name)
					: xasprintf("%s/%s/%s", dir, subdir, name);
	return file_is_hazard(user, path);
}

bool source_packages_supported(void)
{
	return strverscmp(dwfl_version(NULL), "0.191") >= 0;
}

// The path of the file that holds the skeleton units, as libdw works it out.
static char *skeleton_path(const struct reader *reader)
{
	int fd = reader->debug.fd >= 0 ? reader->debug.fd : reader->image->fd;
	return lrealpath(descriptor_link(fd).path);
}

static void explain_missing_unit(struct reader *reader, const char *name, const char *package)
{
	SCOPED(close_fd)
	int fd = file_open_in_view((struct file_view){ -1, reader->image->view.user }, package);
	if (fd < 0)
		reader_complain(
			reader,
			"no inlined frames: %s is missing, unreadable or from another build", name);
	else if (source_packages_supported())
		reader_complain(reader, "no inlined frames: %s is damaged or from another build",
				lbasename(package));
	else
		reader_complain(reader, "no inlined frames: %s needs elfutils 0.191 or later",
				lbasename(package));
}

// libdw opens these by itself: a package beside the skeleton's file, then a .dwo there or in the
// unit's directory.
static bool open_split_unit(struct source *source, struct unit *unit, const char *name,
			    Dwarf_Die *ret)
{
	struct reader *reader = source->reader;
	SCOPED(free_pointer) char *dir = skeleton_path(reader);
	SCOPED(free_pointer) char *package = xasprintf("%s.dwp", dir);
	dir[lbasename(dir) - dir] = '\0';
	const char *subdir = compile_dir(unit);
	*ret = (Dwarf_Die){ 0 };
	struct user user = reader->image->view.user;
	bool bad_package = file_is_hazard(user, package);
	if (bad_package || is_hazard(user, dir, "", name) ||
	    is_hazard(user, dir, subdir ? subdir : "", name)) {
		reader_complain(reader, "no inlined frames: %s is no regular file on a local disk",
				bad_package ? lbasename(package) : name);
		return false;
	}
	file_act_as(user);
	dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, ret, NULL, NULL, NULL);
	file_resume_self(user);
	if (!ret->addr)
		explain_missing_unit(reader, name, package);
	return ret->addr;
}

static void index_unit(struct source *source, struct unit *unit)
{
	unit->indexed = true;
	Dwarf_Die die = unit->die;
	Dwarf_Attribute attribute;
	bool split = dwarf_attr(&die, DW_AT_dwo_name, &attribute) ||
		     dwarf_attr(&die, DW_AT_GNU_dwo_name, &attribute);
	const char *name = split ? dwarf_formstring(&attribute) : NULL;
	if (name && !open_split_unit(source, unit, name, &die))
		die = unit->die;
	scopes_build(&unit->scopes, &die);
}

static const char *full_path(struct source *source, struct unit *unit, const char *file)
{
	if (!file)
		return NULL;
	const char *dir = compile_dir(unit);
	// Distributions record a relative directory, which libdw has then put in front already.
	if (file[0] == '/' || !dir || dir[0] != '/')
		return strings_add(source->pool, file);
	return strings_format(source->pool, "%s/%s", dir, file);
}

static struct source_frame call_site(struct source *source, struct unit *unit, Dwarf_Die *call)
{
	struct source_frame frame = { 0 };
	Dwarf_Files *files;
	unsigned file = die_number(call, DW_AT_call_file, UINT32_MAX);
	if (dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		frame.file = full_path(source, unit, dwarf_filesrc(files, file, NULL, NULL));
	if (frame.file)
		frame.line = die_number(call, DW_AT_call_line, 0);
	return frame;
}

static struct source_frame line_at(struct source *source, struct unit *unit, uint64_t address)
{
	Dwarf_Lines *rows;
	size_t count;
	if (dwarf_getsrclines(&unit->die, &rows, &count) != 0 &&
	    dwarf_hasattr(&unit->die, DW_AT_stmt_list))
		reader_complain(source->reader, DWARF_DAMAGED);
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	int line;
	if (!row || dwarf_lineno(row, &line) < 0 || line <= 0)
		return (struct source_frame){ 0 };
	return (struct source_frame){ .file = full_path(source, unit,
							dwarf_linesrc(row, NULL, NULL)),
				      .line = (unsigned)line };
}

static struct unit *unit_at(struct source *source, uint64_t pc)
{
	struct unit *unit = units_find(&source->units, pc);
	if (unit && !unit->indexed)
		index_unit(source, unit);
	return unit;
}

bool source_find_function(struct source *source, struct link_addr address,
			  struct source_function *ret)
{
	uint64_t bias = source->reader->dwarf_bias;
	uint64_t pc = address.v - bias;
	struct unit *unit = unit_at(source, pc);
	struct scope *scope = unit ? scopes_find(&unit->scopes, pc) : NULL;
	while (scope && scope->caller >= 0)
		scope = &unit->scopes.scopes[scope->caller];
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0;
	     scope && (next = dwarf_ranges(&scope->die, next, &base, &start, &end)) > 0;) {
		if (pc - start < end - start) {
			*ret = (struct source_function){
				.range = { { start + bias }, { end + bias } },
				.quality = die_names_quality(&source->names, &scope->die),
				.die = scope->die,
			};
			return true;
		}
	}
	return false;
}

const char *source_function_name(struct source *source, struct source_function *function)
{
	return die_names_find(&source->names, &function->die);
}

/**
 * gcc splits a function in two, and may inline the second part into the first again. It puts that
 * "call" where the function is declared. So is real recursion in a function that a macro defines,
 * but there all of the function has that one line.
 */
static bool is_rejoined_part(Dwarf_Die *call, Dwarf_Die *caller, unsigned line_inside)
{
	unsigned line = die_number(call, DW_AT_call_line, 0);
	return die_declaration(call).addr == die_declaration(caller).addr && line != line_inside &&
	       line == die_number(call, DW_AT_decl_line, 0) &&
	       die_number(call, DW_AT_call_column, 0) == die_number(call, DW_AT_decl_column, 0);
}

size_t source_find_scopes(struct source *source, struct link_addr address,
			  struct source_frame *frames, Dwarf_Die *scopes)
{
	uint64_t pc = address.v - source->reader->dwarf_bias;
	frames[0] = (struct source_frame){ 0 };
	scopes[0] = (Dwarf_Die){ 0 };
	struct unit *unit = unit_at(source, pc);
	if (!unit)
		return 1;
	if (pc >= unit->scopes.discarded_end)
		frames[0] = line_at(source, unit, pc);

	size_t count = 1;
	struct scope *scope = scopes_find(&unit->scopes, pc);
	if (scope)
		scopes[0] = scope->die;
	for (struct scope *caller; scope && scope->caller >= 0 && count < MAX_INLINE_DEPTH;
	     scope = caller) {
		caller = &unit->scopes.scopes[scope->caller];
		if (is_rejoined_part(&scope->die, &caller->die, frames[count - 1].line))
			continue;
		frames[count - 1].function = die_names_find(&source->names, &scope->die);
		scopes[count] = caller->die;
		frames[count++] = call_site(source, unit, &scope->die);
	}
	return count;
}

size_t source_find(struct source *source, struct link_addr address, struct source_frame *frames)
{
	Dwarf_Die scopes[MAX_INLINE_DEPTH];
	return source_find_scopes(source, address, frames, scopes);
}

const struct reader *source_reader(const struct source *source)
{
	return source->reader;
}
