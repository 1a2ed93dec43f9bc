#include <fcntl.h>
#include <gelf.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/cli/addresses.h"
#include "ui/cli/message.h"
#include "ui/cli/resolver.h"
#include "ui/commands/commands.h"
#include "ui/report/dump/frame.h"

#define MAX_LINE 65536L
#define PAGE_OFFSET 0xfff // The bits of an address that no load bias changes.

struct resolution {
	const struct options *options;
	struct resolver resolver;
	struct module module;
	FILE *stream;
	struct pasted_address *pending; // A vector of those that are not printed yet.
	const char *passed_over; // The last module that a message was about.
	int status;
};

// How long a file's name is without its version, as in libz.so.1.3, or an ending such as .debug.
static size_t stem_length(const char *name)
{
	static const char *const endings[] = { "debug", "dbg", "sym", "stripped", "unstripped" };
	size_t length = strlen(name);
	for (const char *dot; (dot = memrchr(name, '.', length)); length = (size_t)(dot - name)) {
		size_t size = length - (size_t)(dot + 1 - name);
		bool ending = strspn(dot + 1, "0123456789") == size;
		for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
			ending |= strlen(endings[i]) == size &&
				  string_starts_with(dot + 1, endings[i]);
		if (!ending)
			break;
	}
	return length;
}

// Whether one name is the other with such endings. libz.so.1 and libz.so.2 differ.
static bool is_same_file(const char *a, const char *b)
{
	a = lbasename(a);
	b = lbasename(b);
	size_t shorter = MIN(strlen(a), strlen(b));
	return stem_length(a) == stem_length(b) && strncmp(a, b, shorter) == 0 &&
	       strchr(".", a[shorter] | b[shorter]);
}

// A name may have several versions, which the address in the process tells apart.
static bool add_symbol_value(const struct image *image, struct pasted_address *address)
{
	Elf *elf = image_begin_elf(image);
	bool found = false;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; !found && (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
			continue;
		GElf_Sym symbol;
		for (int i = 0; !found && gelf_getsym(elf_getdata(section, NULL), i, &symbol);
		     i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
			uint64_t value = symbol.st_value + address->value;
			found = name && symbol.st_shndx && strcmp(name, address->symbol) == 0 &&
				!((value ^ address->live) & PAGE_OFFSET);
			address->value = found ? value : address->value;
		}
	}
	elf_end(elf);
	return found;
}

// Whether @address is in our file, and then with its value there. Otherwise a message says why not.
static bool locate(struct resolution *resolution, struct pasted_address *address)
{
	const char *file = resolution->options->resolve_file;
	if (address->module && !is_same_file(address->module, file) &&
	    !is_same_file(address->module, resolution->module.path)) {
		if (address->module != resolution->passed_over)
			message("addresses in %s get no names from %s; give --resolve that file, "
				"or "
				"if this is a copy of it, give the addresses without its name",
				address->module, file);
		resolution->passed_over = address->module;
	} else if (address->symbol && !add_symbol_value(resolution->module.image, address)) {
		message("%s has no %s at that place; give the build that ran", file,
			address->symbol);
	} else {
		return true;
	}
	resolution->status = STATUS_INCOMPLETE;
	return false;
}

static struct frame request_frame(struct resolution *resolution, struct pasted_address *address)
{
	const struct image *image = resolution->module.image;
	// A caller is named at its call. In a stack, only an interrupted frame follows none.
	struct link_addr call = { address->value - 1 };
	bool exact = !address->in_stack ||
		     (image_code_around(image, call).bytes.size && !image_ends_call(image, call));
	struct site *site = catalog_site(resolution->resolver.catalog, image,
					 exact ? (struct link_addr){ address->value } : call);
	namer_add(resolution->resolver.namer, site);
	return (struct frame){ .pc = { address->value },
			       .site = site,
			       .module = &resolution->module,
			       .exact = exact };
}

// It is printed in its place all the same, so that each address has one answer.
static struct frame unnamed_frame(struct resolution *resolution,
				  const struct pasted_address *address)
{
	struct catalog *catalog = resolution->resolver.catalog;
	const char *region = strings_format(
		catalog_strings(catalog), "[%s]",
		lbasename(address->module ? address->module : resolution->module.path));
	return (struct frame){ .pc = { address->symbol ? address->live : address->value },
			       .site = catalog_loose_site(catalog, SITE_NATIVE, region, NULL,
							  (struct link_range){ { 0 }, { 0 } }) };
}

static void print_pending(struct resolution *resolution)
{
	struct frame *frames = NULL;
	vec_each(address, resolution->pending)
		arrput(frames, (locate(resolution, address) ? request_frame(resolution, address)
							    : unnamed_frame(resolution, address)));
	message_await_names(resolution->resolver.namer, &resolution->resolver.search, NEVER, -1);
	vec_each(frame, frames)
		(resolution->options->json ? frame_write_resolved_json
					   : frame_write_resolved_text)(resolution->stream, frame);
	arrfree(frames);
	vec_clear(resolution->pending);
}

static struct error *add_line(struct resolution *resolution, const char *line)
{
	return addresses_parse(line, catalog_strings(resolution->resolver.catalog),
			       &resolution->pending);
}

// Each line is answered at once, so that livestack can serve another program through pipes.
static struct error *resolve_input(struct resolution *resolution)
{
	char *line = NULL;
	struct error *error = NULL;
	for (int next = 0; next != EOF && !error;) {
		vec_clear(line);
		// A very long line is taken in pieces, between two addresses.
		while ((next = getchar()) != EOF && next != '\n' && next != '\r' &&
		       arrlen(line) < 2 * MAX_LINE &&
		       (arrlen(line) < MAX_LINE || !strchr(" \t,", next)))
			arrput(line, next ? (char)next : '?');
		arrput(line, '\0');
		if (!(error = add_line(resolution, line)))
			print_pending(resolution);
		if (fflush(resolution->stream) != 0)
			break;
	}
	arrfree(line);
	return error;
}

static struct error *resolve_all(struct resolution *resolution)
{
	char **words = resolution->options->operands;
	if (!words[0])
		return resolve_input(resolution);
	for (; *words; words++) {
		struct error *error = add_line(resolution, *words);
		if (error)
			return error;
	}
	print_pending(resolution);
	return NULL;
}

static struct error *open_file(struct resolution *resolution, const char *name)
{
	int fd = file_open_regular(AT_FDCWD, name);
	if (fd < 0)
		return error_new(errno, "cannot read %s: %s; give the path of a program or library",
				 name, errno == EINVAL ? "it is no regular file" : strerror(errno));
	SCOPED(free_pointer) char *path = lrealpath(name);
	struct image *image;
	struct error *cause = image_open(fd, path, OWN_VIEW, &image);
	if (cause) {
		struct error *error =
			error_new(cause->code, "cannot read %s: it is %s", name, cause->message);
		error_destroy(cause);
		return error;
	}
	resolution->module.image = catalog_add_image(resolution->resolver.catalog, image);
	resolution->module.path = resolution->module.image->path;
	return NULL;
}

static int resolve_into(struct resolution *resolution, struct output *output)
{
	struct error *error = open_file(resolution, resolution->options->resolve_file);
	if (error || (error = output_begin(output)))
		return message_failure(error, STATUS_FAILED);
	resolution->stream = output->stream;
	if ((error = resolve_all(resolution)))
		return message_failure(error, STATUS_USAGE);
	if ((error = output_commit(output)))
		return message_failure(error, STATUS_FAILED);
	const char *problem =
		namer_status(resolution->resolver.namer, resolution->module.image).problem;
	if (problem)
		message("%s: %s", resolution->options->resolve_file, problem);
	return resolution->status;
}

int command_resolve(const struct options *options, struct output *output)
{
	struct resolution resolution = { .options = options };
	resolver_open(&resolution.resolver, options);
	int status = resolve_into(&resolution, output);
	arrfree(resolution.pending);
	output_release(output);
	resolver_close(&resolution.resolver, status);
	return status;
}
