/*
 * Loads objects that were compiled from jitted.c, and registers them through gdb's JIT interface.
 *
 *     jit_host block|spin|crash OBJECT
 *     jit_host loop|long OBJECT       blocks; its list loops, or has a million more entries
 *     jit_host turns OBJECT OBJECT MS  runs each in turn for that long, from the very same memory
 *     jit_host steps OBJECT OBJECT     blocks in the first, in the second, then in unregistered
 * code
 */
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "target.h"

#define ROOM 65536
#define MANY 1000000

struct entry {
	struct entry *next, *previous;
	const void *object;
	uint64_t size;
};

struct descriptor {
	uint32_t version, action;
	struct entry *relevant, *first;
};

// NOLINTNEXTLINE(bugprone-reserved-identifier): the interface lays it down.
volatile struct descriptor __jit_debug_descriptor = { .version = 1 };

static struct entry entry;
static _Alignas(16) char object[ROOM];
static char *code;
static long turn_nanoseconds;

static void load(const char *path)
{
	__jit_debug_descriptor.first = NULL;
	int fd = open(path, O_RDONLY);
	entry = (struct entry){ .object = object, .size = (uint64_t)read(fd, object, ROOM) };
	close(fd);
	const ElfW(Ehdr) *header = (void *)object;
	ElfW(Shdr) *sections = (void *)(object + header->e_shoff);
	for (ElfW(Shdr) *section = sections; section < sections + header->e_shnum; section++) {
		if (!(section->sh_flags & SHF_EXECINSTR) || !section->sh_size)
			continue;
		mprotect(code, ROOM, PROT_READ | PROT_WRITE);
		memcpy(code, object + section->sh_offset, section->sh_size);
		section->sh_addr = (uintptr_t)code;
		__builtin___clear_cache(code, code + section->sh_size);
		mprotect(code, ROOM, PROT_READ | PROT_EXEC);
	}
	NO_TAIL_CALL();
	__jit_debug_descriptor.first = &entry;
}

DISTINCT static void run(void (*work)(void))
{
	((void (*)(void (*)(void)))code)(work);
	NO_TAIL_CALL();
}

DISTINCT static void block(void)
{
	char byte;
	announce_ready();
	if (read(0, &byte, 1) != 1)
		_exit(0);
}

DISTINCT static void spin(void)
{
	announce_ready();
	for (;;)
		NO_TAIL_CALL();
}

DISTINCT static void crash(void)
{
	__builtin_trap();
}

static long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

DISTINCT static void first_turn(void)
{
	for (long end = now() + turn_nanoseconds; now() < end;)
		NO_TAIL_CALL();
}

DISTINCT static void second_turn(void)
{
	for (long start = now(); now() - start < turn_nanoseconds;)
		NO_TAIL_CALL();
}

static void lengthen_list(void)
{
	struct entry *more = calloc(MANY, sizeof(*more));
	entry.next = more;
	for (int i = 0; i + 1 < MANY; i++)
		more[i].next = &more[i + 1];
}

int main(int argc, char **argv)
{
	const char *mode = argv[1];
	code = mmap(NULL, ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (turn_nanoseconds = argc > 4 ? strtol(argv[4], NULL, 10) * 1000000 : 0;
	     turn_nanoseconds;) {
		load(argv[2]);
		run(first_turn);
		load(argv[3]);
		run(second_turn);
	}
	load(argv[2]);
	if (strcmp(mode, "loop") == 0)
		entry.next = &entry;
	if (strcmp(mode, "long") == 0)
		lengthen_list();
	run(strcmp(mode, "spin") == 0 ? spin : strcmp(mode, "crash") == 0 ? crash : block);
	load(argv[3]);
	run(block);
	__jit_debug_descriptor.first = NULL;
	run(block);
	return 1;
}
