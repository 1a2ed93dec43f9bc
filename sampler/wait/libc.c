#include "sampler/wait/libc.h"

#include <gelf.h>

#include "resolve/base/containers.h"
#include "resolve/image/fdes.h"

#define MAX_DEPTH 6 // From the system call to the function that the program called.
#define MAX_FUNCTION_BYTES 8192

struct libc_function {
	struct link_range range;
	enum libc_role role;
};

struct libc {
	const struct image *image;
	struct libc_function *functions; // A sorted vector; empty unless the image holds glibc.
	UT_hash_handle hh;
};

// Without leading underscores. ROLE_NONE marks the names by which glibc is known.
static const struct known_name {
	const char *name;
	enum libc_role role;
} known_names[] = {
	{ "clock_nanosleep", ROLE_SLEEP },
	{ "clock_nanosleep_time64", ROLE_SLEEP },
	{ "gnu_get_libc_version", ROLE_NONE },
	{ "libc_setup_tls", ROLE_NONE }, // In a static program.
	{ "lll_lock_wait_private", ROLE_INTERNAL_LOCK },
	{ "new_sem_wait", ROLE_SEMAPHORE },
	{ "poll", ROLE_POLL },
	{ "pthread_barrier_wait", ROLE_BARRIER },
	{ "pthread_clockjoin_np", ROLE_JOIN },
	{ "pthread_clockjoin_np64", ROLE_JOIN },
	{ "pthread_cond_clockwait", ROLE_CONDITION },
	{ "pthread_cond_clockwait64", ROLE_CONDITION },
	{ "pthread_cond_timedwait", ROLE_CONDITION },
	{ "pthread_cond_timedwait64", ROLE_CONDITION },
	{ "pthread_cond_wait", ROLE_CONDITION },
	{ "pthread_get_minstack", ROLE_NONE }, // In libpthread, before glibc 2.34.
	{ "pthread_join", ROLE_JOIN },
	{ "pthread_mutex_clocklock", ROLE_MUTEX },
	{ "pthread_mutex_clocklock64", ROLE_MUTEX },
	{ "pthread_mutex_lock", ROLE_MUTEX },
	{ "pthread_mutex_timedlock", ROLE_MUTEX },
	{ "pthread_mutex_timedlock64", ROLE_MUTEX },
	{ "pthread_rwlock_clockrdlock", ROLE_READ_LOCK },
	{ "pthread_rwlock_clockrdlock64", ROLE_READ_LOCK },
	{ "pthread_rwlock_clockwrlock", ROLE_WRITE_LOCK },
	{ "pthread_rwlock_clockwrlock64", ROLE_WRITE_LOCK },
	{ "pthread_rwlock_rdlock", ROLE_READ_LOCK },
	{ "pthread_rwlock_timedrdlock", ROLE_READ_LOCK },
	{ "pthread_rwlock_timedrdlock64", ROLE_READ_LOCK },
	{ "pthread_rwlock_timedwrlock", ROLE_WRITE_LOCK },
	{ "pthread_rwlock_timedwrlock64", ROLE_WRITE_LOCK },
	{ "pthread_rwlock_wrlock", ROLE_WRITE_LOCK },
	{ "pthread_timedjoin_np", ROLE_JOIN },
	{ "pthread_timedjoin_np64", ROLE_JOIN },
	{ "sem_clockwait", ROLE_SEMAPHORE },
	{ "sem_clockwait64", ROLE_SEMAPHORE },
	{ "sem_timedwait", ROLE_SEMAPHORE },
	{ "sem_timedwait64", ROLE_SEMAPHORE },
	{ "sem_wait", ROLE_SEMAPHORE },
};

static int compare_name(const void *name, const void *known)
{
	return strcmp(name, ((const struct known_name *)known)->name);
}

static struct link_addr entry_of(const struct image *image, const GElf_Sym *symbol)
{
	struct link_addr address = { symbol->st_value };
	uint8_t descriptor[8];
	if (image->arch->has_descriptors && image_read(image, address, descriptor, 8))
		address.v = load_uint(descriptor, 8, image->arch->big_endian);
	return address;
}

// Adds the entries of the known functions as empty ranges. Returns whether this is glibc.
static bool scan_symbols(const struct image *image, Elf *elf, Elf_Scn *section,
			 struct libc_function **entries)
{
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
		return false;
	bool is_glibc = false;
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;
	for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
			continue;
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		const struct known_name *known =
			name ? bsearch(name + strspn(name, "_"), known_names,
				       ARRAY_SIZE(known_names), sizeof(*known), compare_name)
			     : NULL;
		if (known && known->role)
			arrput(*entries,
			       ((struct libc_function){ .range.start = entry_of(image, &symbol),
							.role = known->role }));
		is_glibc |= known && !known->role;
	}
	return is_glibc;
}

// A function that ends in a jump to another is not on the stack, and the other is not exported.
static void add_with_tail_calls(struct libc *libc, const struct link_range *fdes,
				struct link_range range, enum libc_role role)
{
	arrput(libc->functions, ((struct libc_function){ range, role }));
	const struct arch *arch = libc->image->arch;
	uint64_t end = MIN(range.end.v, range.start.v + MAX_FUNCTION_BYTES);
	for (uint64_t at = range.start.v; at < end; at++) {
		struct code code = { image_bytes_at(libc->image, (struct link_addr){ at }),
				     { at } };
		struct link_addr target = { arch->jump_target(arch, code) };
		const struct link_range *callee = target.v ? fdes_find(fdes, target) : NULL;
		if (callee && target.v - callee->start.v <= arch->local_entry_offset)
			arrput(libc->functions, ((struct libc_function){ *callee, role }));
	}
}

// Code that several roles share, such as a helper for futex calls, tells nothing.
static void drop_shared_code(struct libc_function *functions)
{
	vec_each(function, functions) {
		vec_each(other, functions) {
			if (other->range.start.v == function->range.start.v &&
			    other->role != function->role)
				function->role = other->role = ROLE_NONE;
		}
	}
}

static void survey(struct libc *libc)
{
	const struct image *image = libc->image;
	Elf *elf = elf_begin(image->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	struct libc_function *entries = NULL;
	bool is_glibc = false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		is_glibc |= scan_symbols(image, elf, section, &entries);
	struct link_range *fdes = is_glibc ? fdes_list(image, elf) : NULL;
	vec_each(entry, entries) {
		const struct link_range *range = fdes_find(fdes, entry->range.start);
		if (range)
			add_with_tail_calls(libc, fdes, *range, entry->role);
	}
	drop_shared_code(libc->functions);
	vec_sort(libc->functions, compare_leading_key);
	arrfree(fdes);
	arrfree(entries);
	elf_end(elf);
}

static enum libc_role role_at(struct libcs *libcs, const struct site *site)
{
	struct libc *libc;
	HASH_FIND_PTR(libcs->known, &site->image, libc);
	if (!libc) {
		libc = XCNEW(struct libc);
		libc->image = site->image;
		survey(libc);
		HASH_ADD_PTR(libcs->known, image, libc);
	}
	const struct libc_function *function = vec_floor(libc->functions, site->address.v);
	return function && site->address.v < function->range.end.v ? function->role : ROLE_NONE;
}

enum libc_role libcs_find_role(struct libcs *libcs, const struct trace *trace)
{
	const struct image *image = NULL;
	for (size_t i = 0; i < MIN(arrlenu(trace->frames), MAX_DEPTH); i++) {
		const struct frame *frame = &trace->frames[i];
		// i386 enters the kernel through the vDSO.
		if (frame->via == VIA_UNKNOWN ||
		    (!i && frame->module && strcmp(frame->module->path, "[vdso]") == 0))
			continue;
		// What lies beyond a callback or a signal handler has no bearing on this call.
		if (!frame->site->image || (image && frame->site->image != image) ||
		    (i && frame->exact))
			break;
		image = frame->site->image;
		enum libc_role role = role_at(libcs, frame->site);
		if (role)
			return role;
	}
	return ROLE_NONE;
}

static void libc_destroy(struct libc *libc)
{
	arrfree(libc->functions);
	free(libc);
}

void libcs_release(struct libcs *libcs)
{
	hash_release(libcs->known, libc_destroy);
}
