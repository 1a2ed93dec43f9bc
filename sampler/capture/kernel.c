#include "sampler/capture/kernel.h"

#include <fcntl.h>
#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/base/strings.h"
#include "sampler/capture/perf_record.h"
#include "sampler/target/procfs.h"

struct kernel_symbol {
	uint64_t address;
	const char *name; // NULL if it is no function; it still ends the one before.
	const char *module; // Empty for the kernel proper.
};

static bool perf_shows_kernel(void)
{
	struct perf_event_attr attr = perf_attr_dummy();
	attr.exclude_kernel = 0;
	SCOPED(close_fd) int fd = perf_open(&attr, 0, -1);
	return fd >= 0 && !attr.exclude_kernel;
}

// Hidden addresses read as 0. So may that of a per-CPU variable, so look at a function.
static bool symbols_have_addresses(void)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	char address[17] = "0";
	char type = 0;
	while (file && type != 'T' && fscanf(file, "%16s %c %*[^\n]", address, &type) == 2)
		;
	if (file)
		fclose(file);
	return strtoull(address, NULL, 16);
}

struct error *kernel_refusal(void)
{
	char text[16];
	const char *blocked = procfs_read(AT_FDCWD, "/proc/self/stack", text, sizeof(text)) ? NULL
			      : errno == ENOENT ? "the kernel was built without CONFIG_STACKTRACE"
						: "/proc shows them only with CAP_SYS_ADMIN";
	const char *running =
		!perf_shows_kernel()
			? "perf shows them only with CAP_PERFMON or kernel.perf_event_paranoid=1"
		: !symbols_have_addresses() ? "/proc/kallsyms names them only with CAP_SYSLOG and "
					      "kernel.kptr_restrict under 2"
					    : NULL;
	const char *remedy = geteuid() ? "; run livestack with sudo" : "";
	if (blocked && running)
		return error_new(EPERM, "no kernel frames: %s, and %s%s", blocked, running, remedy);
	if (blocked || running)
		return error_new(EPERM, "no kernel frames for %s threads: %s%s",
				 blocked ? "blocked" : "running", blocked ? blocked : running,
				 remedy);
	return NULL;
}

// Of a function's aliases, the kernel's own backtraces use the first. This puts that one last.
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left;
	const struct kernel_symbol *b = right;
	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(b->name, a->name);
}

// Cuts "name [module]" in two.
static const char *split_module(char *text)
{
	char *module = strchr(text, '[');
	text[strcspn(text, " \t")] = '\0';
	if (!module)
		return "";
	*strchrnul(module, ']') = '\0';
	return module + 1;
}

void kernel_symbols_load(struct kernel_symbols *symbols)
{
	if (symbols->text)
		return;
	char *rest = procfs_read_all(AT_FDCWD, "/proc/kallsyms");
	symbols->text = rest ? rest : xstrdup("");
	for (char *line; (line = strsep(&rest, "\n"));) {
		struct kernel_symbol symbol = { .address = strtoull(line, &line, 16) };
		if (!symbol.address || strlen(line) < strlen(" T x"))
			continue;
		symbol.module = split_module(line + 3);
		// Programs come and go in these, so a list of them is soon wrong.
		bool fleeting = strcmp(symbol.module, "bpf") == 0 ||
				string_starts_with(symbol.module, "__builtin__");
		symbol.name = strchr("tTwW", line[1]) && !fleeting ? line + 3 : NULL;
		arrput(symbols->sorted, symbol);
	}
	vec_sort(symbols->sorted, compare_symbols);
}

void kernel_symbols_release(struct kernel_symbols *symbols)
{
	free(symbols->text);
	arrfree(symbols->sorted);
}

// @function is NULL if it is not known.
static struct frame make_frame(struct catalog *catalog, const char *function, const char *module,
			       uint64_t offset, uint64_t size)
{
	SCOPED(free_pointer) char *name = *module ? xasprintf("[kernel:%s]", module) : NULL;
	// On big-endian ppc64, the plain name is the descriptor's and the code's has a dot.
	struct site *site = catalog_loose_site(catalog, SITE_KERNEL, name ? name : "[kernel]",
					       function ? function + (*function == '.') : NULL,
					       (struct link_range){ .end = { size } });
	return (struct frame){ .pc = { offset }, .site = site, .via = VIA_KERNEL };
}

// Each line is "[<0>] name+0x2b/0x40 [module]", or has a bare number in place of the name.
void kernel_frames_of_blocked(const struct task *task, struct catalog *catalog, struct frame **ret)
{
	vec_clear(*ret);
	SCOPED(free_pointer) char *text = task_read_file(task, "stack");
	for (char *rest = text, *line;
	     (line = strsep(&rest, "\n")) && strsep(&line, " ") && line;) {
		const char *module = split_module(line);
		const char *function = strsep(&line, "+");
		uint64_t offset = line ? strtoull(line, &line, 16) : 0;
		uint64_t size = line ? strtoull(line + (*line == '/'), NULL, 16) : 0;
		arrput(*ret, make_frame(catalog, line ? function : NULL, module, offset, size));
	}
}

// A symbol has no size, so the next one of its module must end it.
static const struct kernel_symbol *find_function(const struct kernel_symbols *symbols,
						 uint64_t address)
{
	const struct kernel_symbol *symbol = vec_floor(symbols->sorted, address);
	return symbol && symbol->name && symbol != &arrlast(symbols->sorted) &&
			       strcmp(symbol->module, symbol[1].module) == 0
		       ? symbol
		       : NULL;
}

void kernel_frames_of_sample(struct kernel_symbols *symbols, struct bytes callchain,
			     struct catalog *catalog, struct frame **ret)
{
	vec_clear(*ret);
	if (callchain.size)
		kernel_symbols_load(symbols);
	struct cursor cursor = cursor_at(callchain, 0, HOST_BIG_ENDIAN);
	const struct kernel_symbol *leaf = NULL;
	for (size_t left = callchain.size / 8; left-- && symbols->sorted;) {
		uint64_t address = cursor_uint(&cursor, 8);
		// PowerPC puts 0 for an entry that it knows to be stale.
		if (!address || address >= (uint64_t)PERF_CONTEXT_MAX)
			continue;
		size_t depth = arrlenu(*ret);
		const struct kernel_symbol *symbol = find_function(symbols, address - (depth > 0));
		// Its link register comes second, and after a call that points into the leaf.
		if (depth == 1 && symbol == leaf)
			continue;
		leaf = symbol;
		arrput(*ret, symbol ? make_frame(catalog, symbol->name, symbol->module,
						 address - symbol->address,
						 symbol[1].address - symbol->address)
				    : make_frame(catalog, NULL, "", 0, 0));
	}
}
