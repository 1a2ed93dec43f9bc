#include <ctype.h>
#include <fcntl.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/commands/commands.h"
#include "ui/commands/resolver.h"
#include "ui/report/dump/frame.h"

#define MAX_WORD 255

struct resolution {
	const struct options *options;
	struct resolver resolver;
	struct module module;
	FILE *stream;
	struct site **sites; // A vector of those that are not printed yet.
};

// Takes "1a2b", "0x1a2b" and, as copied from a dump, "[libc.so.6+0x1a2b]".
static bool parse_address(const char *word, struct link_addr *ret)
{
	word = string_skip_byte_order_mark(word);
	bool bracketed = word[0] == '[' && strrchr(word, '+');
	const char *digits = bracketed ? strrchr(word, '+') + 1 : word;
	char *end;
	errno = 0;
	ret->v = strtoull(digits, &end, 16);
	return isxdigit((unsigned char)*digits) && !errno && strcmp(end, bracketed ? "]" : "") == 0;
}

static struct error *add_address(struct resolution *resolution, const char *word)
{
	struct link_addr address;
	// A longer word of the input would arrive in pieces, each passing for an address.
	if (strlen(word) >= MAX_WORD || !parse_address(word, &address))
		return error_new(EINVAL, "'%s' is no address; give it in hex, such as 0x1a2b",
				 word);
	arrput(resolution->sites,
	       catalog_site(resolution->resolver.catalog, resolution->module.image, address));
	namer_add(resolution->resolver.namer, arrlast(resolution->sites));
	return NULL;
}

static void print_pending(struct resolution *resolution)
{
	message_await_names(resolution->resolver.namer, &resolution->resolver.search, NEVER, -1);
	vec_each(site, resolution->sites) {
		struct frame frame = { .pc = { (*site)->address.v },
				       .site = *site,
				       .module = &resolution->module,
				       .exact = true };
		(resolution->options->json ? frame_write_resolved_json
					   : frame_write_resolved_text)(resolution->stream, &frame);
	}
	vec_clear(resolution->sites);
}

// Each line is answered at once, so that livestack can serve another program through pipes.
static struct error *resolve_input(struct resolution *resolution)
{
	char word[MAX_WORD + 1];
	while (scanf("%255s", word) == 1) {
		struct error *error =
			*string_skip_byte_order_mark(word) ? add_address(resolution, word) : NULL;
		if (error)
			return error;
		print_pending(resolution);
		if (fflush(resolution->stream) != 0)
			break;
	}
	return NULL;
}

static struct error *resolve_all(struct resolution *resolution)
{
	char **words = resolution->options->operands;
	if (!words[0])
		return resolve_input(resolution);
	for (; *words; words++) {
		struct error *error = add_address(resolution, *words);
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
	return STATUS_DONE;
}

int command_resolve(const struct options *options, struct output *output)
{
	struct resolution resolution = { .options = options };
	resolver_open(&resolution.resolver, options);
	int status = resolve_into(&resolution, output);
	arrfree(resolution.sites);
	if (status != STATUS_DONE)
		output_release(output);
	resolver_close(&resolution.resolver, status);
	return status;
}
