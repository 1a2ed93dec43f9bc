/*
 * bundled FILE OFFSET ENTRY: maps the library that starts at OFFSET in FILE, and calls through the
 * function at ENTRY in it. One thread spins there and one blocks. With -DINNER, this is that
 * library.
 */
#include "target.h"

#ifdef INNER
DISTINCT static void inner_step(void (*work)(void))
{
	volatile char room[200];
	room[0] = 1;
	work();
	room[1] = room[0];
}

void inner_enter(void (*work)(void));
void inner_enter(void (*work)(void))
{
	inner_step(work);
	NO_TAIL_CALL();
}
#else
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE 4096UL
#define ROOM (1 << 20)

static void (*enter)(void (*work)(void));

DISTINCT static void spin(void)
{
	announce_ready();
	for (;;)
		NO_TAIL_CALL();
}

DISTINCT static void block(void)
{
	pause();
	NO_TAIL_CALL();
}

static void *spinner(void *unused)
{
	enter(spin);
	NO_TAIL_CALL();
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 1;
	int fd = open(argv[1], O_RDONLY);
	long offset = strtol(argv[2], NULL, 0);
	static _Alignas(ElfW(Ehdr)) char page[PAGE];
	if (pread(fd, page, PAGE, offset) != PAGE)
		return 1;
	const ElfW(Ehdr) *header = (void *)page;
	const ElfW(Phdr) *segments = (void *)(page + header->e_phoff);
	char *base = mmap(NULL, ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	// As a program might, for the file's table of contents.
	(void)mmap(base, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0);
	base += PAGE;
	for (const ElfW(Phdr) *at = segments; at < segments + header->e_phnum; at++) {
		size_t before = at->p_vaddr % PAGE;
		if (at->p_type == PT_LOAD)
			(void)mmap(base + at->p_vaddr - before, before + at->p_filesz,
				   PROT_READ | (at->p_flags & PF_X ? PROT_EXEC : 0),
				   MAP_PRIVATE | MAP_FIXED, fd,
				   offset + (long)(at->p_offset - before));
	}
	enter = (void (*)(void (*)(void)))(base + strtol(argv[3], NULL, 0));
	pthread_t thread;
	pthread_create(&thread, NULL, spinner, NULL);
	enter(block);
	return 1;
}
#endif
