/*
 * A library to preload, which copies a module to other memory at the same address.
 *
 * MOVE is "NAME MEMORY PART". NAME ends the module's path, and is - for the program. MEMORY is
 * anon, memfd, or the name of a file to make. PART is code; pages, for the code a page at a time;
 * all, for every segment; or changed, for code that then differs in its last byte.
 */
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096UL

static char name[64], memory[64], part[64];

static void move(char *start, size_t size, int protection, char *changed)
{
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, start, size);
	if (changed)
		copy[changed - start] ^= 1;
	if (strcmp(memory, "anon") == 0) {
		(void)mmap(start, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
		memcpy(start, copy, size);
		mprotect(start, size, protection);
	} else {
		unlink(memory);
		int fd = strcmp(memory, "memfd") ? open(memory, O_RDWR | O_CREAT, 0755)
						 : memfd_create("pages", 0);
		if (write(fd, copy, size) != (ssize_t)size)
			abort();
		(void)mmap(start, size, protection, MAP_PRIVATE | MAP_FIXED, fd, 0);
		close(fd);
	}
	munmap(copy, size);
}

static int visit(struct dl_phdr_info *module, size_t size, void *unused)
{
	(void)size, (void)unused;
	if (strcmp(*module->dlpi_name ? basename(module->dlpi_name) : "-", name) != 0)
		return 0;
	for (int i = 0; i < module->dlpi_phnum; i++) {
		ElfW(Phdr) segment = module->dlpi_phdr[i];
		if (segment.p_type != PT_LOAD ||
		    (!(segment.p_flags & PF_X) && strcmp(part, "all") != 0))
			continue;
		// NOLINTNEXTLINE(performance-no-int-to-ptr): the dynamic linker gives a number.
		char *start = (char *)(module->dlpi_addr + segment.p_vaddr);
		char *end = start + segment.p_memsz;
		start -= segment.p_vaddr % PAGE;
		size_t step = strcmp(part, "pages") ? (end - start + PAGE - 1) / PAGE * PAGE : PAGE;
		int protection = PROT_READ | (segment.p_flags & PF_X ? PROT_EXEC : PROT_WRITE);
		for (; start < end; start += step)
			move(start, step, protection, strcmp(part, "changed") ? NULL : end - 1);
	}
	return 1;
}

__attribute__((constructor)) static void move_module(void)
{
	const char *order = getenv("MOVE");
	if (!order || sscanf(order, "%63s %63s %63s", name, memory, part) != 3 ||
	    !dl_iterate_phdr(visit, NULL))
		abort();
}
