// The layouts are those of the kernel's include/linux/elfcore.h and fs/binfmt_elf.c.
#include "sampler/core/notes.h"

#include <gelf.h>
#include <limits.h>

#include "resolve/base/containers.h"

#define OWNER "CORE"
#define ID_BYTES 16 // pid, ppid, pgrp and sid.
#define MAX_FILES (1 << 20)

static void read_thread(struct core_notes *notes, const struct arch *arch, struct cursor *cursor)
{
	uint64_t word = arch->word_size;
	struct core_thread thread = { 0 };
	cursor_take(cursor, 12); // pr_info
	thread.signal = (int)cursor_uint(cursor, 2);
	cursor_take(cursor, 2 + 2 * word); // Padding, and two signal sets.
	thread.tid = (pid_t)cursor_int(cursor, 4);
	cursor_take(cursor, ID_BYTES - 4 + 8 * word); // The other IDs, and four times.
	const uint8_t *regset = cursor_take(cursor, arch->regset.words * word);
	if (!regset)
		return;
	arch_decode_regset(arch, regset, &thread.regs);
	thread.syscall = arch->stopped_syscall(arch, regset);
	if (arch->regset.first_argument)
		thread.first_argument = arch_regset_get(arch, regset, arch->regset.first_argument);
	arrput(notes->threads, thread);
}

// The first fields differ in width between architectures, so this counts from the end.
static void read_process(struct core_notes *notes, struct cursor *cursor)
{
	cursor_take(cursor, cursor->bytes.size - ARGUMENT_BYTES - TASK_NAME_SIZE - ID_BYTES);
	pid_t pid = (pid_t)cursor_int(cursor, 4);
	cursor_take(cursor, ID_BYTES - 4);
	const uint8_t *name = cursor_take(cursor, TASK_NAME_SIZE);
	const uint8_t *arguments = cursor_take(cursor, ARGUMENT_BYTES);
	if (!name || !arguments)
		return;
	memcpy(notes->arguments, arguments, ARGUMENT_BYTES - 1);
	notes->pid = pid;
	memcpy(notes->name.text, name, TASK_NAME_SIZE - 1);
}

static void read_signal(struct core_signal *ret, unsigned word, struct cursor *cursor)
{
	struct core_signal signal = { .number = (int)cursor_int(cursor, 4) };
	cursor_take(cursor, 4); // si_errno
	signal.code = (int)cursor_int(cursor, 4);
	cursor_take(cursor, word - 4); // Padding.
	struct cursor same_place = *cursor;
	signal.sender = (pid_t)cursor_int(&same_place, 4);
	signal.address = cursor_uint(cursor, word);
	if (!cursor->failed)
		*ret = signal;
}

static void read_startup(struct core_startup *startup, unsigned word, struct cursor *cursor)
{
	for (uint64_t type; (type = cursor_uint(cursor, word)) != AT_NULL;) {
		uint64_t value = cursor_uint(cursor, word);
		if (type == AT_PHDR)
			startup->program_headers.v = value;
		else if (type == AT_PHNUM)
			startup->program_header_count = value;
		else if (type == AT_ENTRY)
			startup->entry.v = value;
		else if (type == AT_SYSINFO_EHDR)
			startup->vdso.v = value;
		else if (type == AT_EXECFN)
			startup->program_path.v = value;
	}
}

static void read_files(struct core_notes *notes, unsigned word, struct cursor *cursor)
{
	uint64_t count = cursor_uint(cursor, word);
	uint64_t offset_unit = cursor_uint(cursor, word);
	if (count > MAX_FILES || notes->files)
		return;
	struct cursor paths = *cursor;
	cursor_take(&paths, count * 3 * word);
	for (const char *path; count-- && (path = cursor_string(&paths));) {
		struct mapping file = { .readable = true };
		file.start.v = cursor_uint(cursor, word);
		file.end.v = cursor_uint(cursor, word);
		file.offset = cursor_uint(cursor, word) * offset_unit;
		file.path = strings_add_bytes(&notes->paths, path, strnlen(path, PATH_MAX));
		if (file.start.v < file.end.v)
			arrput(notes->files, file);
	}
	vec_sort(notes->files, compare_leading_key);
}

void core_notes_add(struct core_notes *notes, const struct arch *arch, Elf_Data *data)
{
	GElf_Nhdr header;
	size_t owner;
	size_t content;
	for (size_t next = 0; (next = gelf_getnote(data, next, &header, &owner, &content));) {
		const uint8_t *bytes = data->d_buf;
		if (header.n_namesz != sizeof(OWNER) ||
		    memcmp(bytes + owner, OWNER, sizeof(OWNER)) != 0)
			continue;
		struct cursor cursor = cursor_at((struct bytes){ bytes + content, header.n_descsz },
						 0, arch->big_endian);
		if (header.n_type == NT_PRSTATUS)
			read_thread(notes, arch, &cursor);
		else if (header.n_type == NT_PRPSINFO)
			read_process(notes, &cursor);
		else if (header.n_type == NT_SIGINFO && arrlen(notes->threads) == 1)
			read_signal(&notes->signal, arch->word_size, &cursor);
		else if (header.n_type == NT_AUXV)
			read_startup(&notes->startup, arch->word_size, &cursor);
		else if (header.n_type == NT_FILE)
			read_files(notes, arch->word_size, &cursor);
	}
}

void core_notes_release(struct core_notes *notes)
{
	arrfree(notes->threads);
	arrfree(notes->files);
	strings_release(&notes->paths);
}
