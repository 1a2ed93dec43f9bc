#include "sampler/wait/libc.h"

#include <gelf.h>

#include "resolve/base/containers.h"
#include "resolve/image/fdes.h"

#define MAX_DEPTH 12 // From the system call to the function that the program called.
#define MAX_FUNCTION_BYTES 8192

struct libc_function {
	struct link_range range;
	enum libc_role role;
};

struct libc {
	const struct image *image;
	enum libc_family family;
	bool hides_its_locks; // All of its code is the C library's, and any of it may take them.
	struct libc_function *functions; // A sorted vector; empty if the family is unknown.
	UT_hash_handle hh;
};

// Without leading underscores. A name has either a role or the family that is known by it.
static const struct known_name {
	const char *name;
	enum libc_role role;
	enum libc_family family;
} known_names[] = {
	{ "clock_nanosleep", .role = ROLE_CLOCK_SLEEP },
	{ "clock_nanosleep_time64", .role = ROLE_CLOCK_SLEEP },
	{ "dls3", .family = LIBC_MUSL },
	{ "gnu_get_libc_version", .family = LIBC_GLIBC },
	{ "libc_setup_tls", .family = LIBC_GLIBC }, // In a static program.
	{ "lll_lock_wait_private", .role = ROLE_INTERNAL_LOCK },
	{ "nanosleep", .role = ROLE_SLEEP },
	{ "new_sem_wait", .role = ROLE_SEMAPHORE },
	{ "pause_nocancel", .role = ROLE_HELPER },
	{ "poll", .role = ROLE_POLL },
	{ "pthread_barrier_wait", .role = ROLE_BARRIER },
	{ "pthread_clockjoin_np", .role = ROLE_JOIN },
	{ "pthread_clockjoin_np64", .role = ROLE_JOIN },
	{ "pthread_cond_clockwait", .role = ROLE_CONDITION },
	{ "pthread_cond_clockwait64", .role = ROLE_CONDITION },
	{ "pthread_cond_timedwait", .role = ROLE_CONDITION },
	{ "pthread_cond_timedwait64", .role = ROLE_CONDITION },
	{ "pthread_cond_wait", .role = ROLE_CONDITION },
	{ "pthread_get_minstack", .family = LIBC_GLIBC }, // In libpthread, before glibc 2.34.
	{ "pthread_join", .role = ROLE_JOIN },
	{ "pthread_mutex_clocklock", .role = ROLE_MUTEX },
	{ "pthread_mutex_clocklock64", .role = ROLE_MUTEX },
	{ "pthread_mutex_lock", .role = ROLE_MUTEX },
	{ "pthread_mutex_timedlock", .role = ROLE_MUTEX },
	{ "pthread_mutex_timedlock64", .role = ROLE_MUTEX },
	{ "pthread_rwlock_clockrdlock", .role = ROLE_READ_LOCK },
	{ "pthread_rwlock_clockrdlock64", .role = ROLE_READ_LOCK },
	{ "pthread_rwlock_clockwrlock", .role = ROLE_WRITE_LOCK },
	{ "pthread_rwlock_clockwrlock64", .role = ROLE_WRITE_LOCK },
	{ "pthread_rwlock_rdlock", .role = ROLE_READ_LOCK },
	{ "pthread_rwlock_timedrdlock", .role = ROLE_READ_LOCK },
	{ "pthread_rwlock_timedrdlock64", .role = ROLE_READ_LOCK },
	{ "pthread_rwlock_timedwrlock", .role = ROLE_WRITE_LOCK },
	{ "pthread_rwlock_timedwrlock64", .role = ROLE_WRITE_LOCK },
	{ "pthread_rwlock_wrlock", .role = ROLE_WRITE_LOCK },
	{ "pthread_timedjoin_np", .role = ROLE_JOIN },
	{ "pthread_timedjoin_np64", .role = ROLE_JOIN },
	{ "sem_clockwait", .role = ROLE_SEMAPHORE },
	{ "sem_clockwait64", .role = ROLE_SEMAPHORE },
	{ "sem_timedwait", .role = ROLE_SEMAPHORE },
	{ "sem_timedwait64", .role = ROLE_SEMAPHORE },
	{ "sem_wait", .role = ROLE_SEMAPHORE },
	{ "syscall", .role = ROLE_SYSCALL },
	{ "timedwait_cp", .family = LIBC_MUSL }, // In a static program.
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

// Adds the known functions to @entries, and finds the family.
static void scan_symbols(struct libc *libc, Elf *elf, Elf_Scn *section,
			 struct libc_function **entries)
{
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
		return;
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
		if (known && known->role) {
			struct link_addr start = entry_of(libc->image, &symbol);
			struct link_range range = { start, { start.v + symbol.st_size } };
			arrput(*entries, ((struct libc_function){ range, known->role }));
		} else if (known) {
			libc->family = MAX(libc->family, known->family);
			libc->hides_its_locks |= header.sh_type == SHT_DYNSYM;
		}
	}
}

// A function that ends in a jump to another is not on the stack, and the other is not exported.
static void add_with_tail_calls(struct libc *libc, struct fde_index *fdes, struct link_range range,
				enum libc_role role)
{
	arrput(libc->functions, ((struct libc_function){ range, role }));
	const struct arch *arch = libc->image->arch;
	struct bytes bytes = image_bytes_at(libc->image, range.start);
	uint64_t size = MIN(range.end.v - range.start.v, MIN(bytes.size, MAX_FUNCTION_BYTES));
	for (uint64_t at = 0; at < size; at++) {
		struct code code = { { bytes.data + at, bytes.size - at }, { range.start.v + at } };
		struct link_addr target = { arch->jump_target(arch, code) };
		if (!target.v || (target.v > range.start.v && target.v < range.end.v))
			continue;
		struct link_range callee = fde_index_find(fdes, target);
		if (callee.end.v && target.v - callee.start.v <= arch->local_entry_offset)
			arrput(libc->functions, ((struct libc_function){ callee, role }));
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
	Elf *elf = image_begin_elf(image);
	struct libc_function *entries = NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		scan_symbols(libc, elf, section, &entries);
	struct fde_index fdes = fde_index_of(image, elf);
	if (!libc->family)
		vec_clear(entries);
	vec_each(entry, entries) {
		// musl has no FDEs, and nor has some of an old glibc's assembly.
		struct link_range fde = fde_index_find(&fdes, entry->range.start);
		add_with_tail_calls(libc, &fdes, fde.end.v ? fde : entry->range, entry->role);
		// Before 2.34, glibc's own locks are in a library that has no threads.
		if (libc->family == LIBC_GLIBC && entry->role == ROLE_JOIN)
			libc->hides_its_locks = false;
	}
	drop_shared_code(libc->functions);
	vec_sort(libc->functions, compare_leading_key);
	fde_index_release(&fdes);
	arrfree(entries);
	elf_end(elf);
}

static const struct libc *libc_of(struct libcs *libcs, const struct image *image)
{
	struct libc *libc;
	HASH_FIND_PTR(libcs->known, &image, libc);
	if (!libc) {
		libc = XCNEW(struct libc);
		libc->image = image;
		survey(libc);
		HASH_ADD_PTR(libcs->known, image, libc);
	}
	return libc;
}

static enum libc_role role_at(const struct libc *libc, struct link_addr address)
{
	const struct libc_function *function = vec_floor(libc->functions, address.v);
	return function && address.v < function->range.end.v ? function->role : ROLE_NONE;
}

// One exact frame alone is a function that an old glibc's stub jumps back into.
static bool is_signal_frame(const struct trace *trace, size_t i)
{
	return trace->frames[i].exact && i + 1 < arrlenu(trace->frames) &&
	       trace->frames[i + 1].exact;
}

struct libc_caller libcs_find_caller(struct libcs *libcs, const struct trace *trace)
{
	const struct libc *libc = NULL;
	unsigned helpers = 0;
	bool has_gap = false;
	size_t top = trace_kernel_depth(trace);
	for (size_t i = top; i < MIN(arrlenu(trace->frames), top + MAX_DEPTH); i++) {
		const struct frame *frame = &trace->frames[i];
		has_gap |= frame->via == VIA_UNKNOWN;
		// i386 enters the kernel through the vDSO.
		if (frame->via == VIA_UNKNOWN ||
		    (i == top && frame->module && image_name_is_vdso(frame->module->path)))
			continue;
		// What lies beyond a callback or a signal handler has no bearing on this call.
		const struct image *image = frame->site->image;
		if (!image || (libc && image != libc->image) ||
		    (i > top && is_signal_frame(trace, i))) {
			if (libc && libc->hides_its_locks && !has_gap)
				return (struct libc_caller){ ROLE_MAY_LOCK, libc->family, false };
			break;
		}
		libc = libc_of(libcs, image);
		enum libc_role role = role_at(libc, frame->site->address);
		if (role == ROLE_HELPER)
			libc = NULL;
		else if (role)
			return (struct libc_caller){ role, libc->family, !helpers };
		helpers++;
	}
	return (struct libc_caller){ 0 };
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
