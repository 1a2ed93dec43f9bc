#include "resolve/image/image.h"

#include <fnmatch.h>
#include <gelf.h>
#include <pthread.h>
#include <sys/mman.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/base/shrink_guard.h"

#define MAX_PROGRAM_HEADERS 4096
#define MAX_NOTE_BYTES 65536

static void prepare_libelf(void)
{
	elf_version(EV_CURRENT);
	shrink_guard_install();
}

void image_prepare_libelf(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, prepare_libelf);
}

static struct bytes file_bytes(const struct image *image, uint64_t offset, uint64_t size)
{
	if (offset >= image->bytes.size)
		return (struct bytes){ 0 };
	return (struct bytes){ image->bytes.data + offset, MIN(size, image->bytes.size - offset) };
}

static void locate_build_id(struct image *image, const GElf_Phdr *note)
{
	struct bytes bytes = file_bytes(image, note->p_offset, MIN(note->p_filesz, MAX_NOTE_BYTES));
	if (!bytes.size || !image->build_id.size)
		return;
	const uint8_t *found =
		memmem(bytes.data, bytes.size, image->build_id.bytes, image->build_id.size);
	if (found)
		image->build_id_at.v = note->p_vaddr + (uint64_t)(found - bytes.data);
}

static void read_program_headers(struct image *image, Elf *elf)
{
	GElf_Phdr header;
	for (int i = 0; i < MAX_PROGRAM_HEADERS && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_NOTE) {
			locate_build_id(image, &header);
		} else if (header.p_type == PT_GNU_EH_FRAME) {
			image->eh_frame_hdr.v = header.p_vaddr;
		} else if (header.p_type == PT_DYNAMIC) {
			image->dynamic.v = header.p_vaddr;
		} else if (header.p_type == PT_LOAD) {
			struct segment segment = {
				.start = { header.p_vaddr },
				.memory_size = header.p_memsz,
				.offset = header.p_offset,
				.file_size = MIN(header.p_filesz, header.p_memsz),
				.executable = header.p_flags & PF_X,
				.writable = header.p_flags & PF_W,
			};
			arrput(image->segments, segment);
		}
	}
}

static struct error *read_headers(struct image *image, Elf *elf)
{
	GElf_Ehdr header;
	if (!elf || !gelf_getehdr(elf, &header))
		return error_new(ENOEXEC, "not an ELF file, or a damaged one");
	unsigned word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	image->arch =
		arch_find(header.e_machine, word_size, header.e_ident[EI_DATA] == ELFDATA2MSB);
	if (!image->arch)
		return error_new(ENOTSUP, "built for %s, which is not supported",
				 arch_describe(header.e_machine, word_size));
	image->entry.v = header.e_entry;
	image->has_sections =
		header.e_shoff &&
		header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize <= image->bytes.size;
	image->build_id = build_id_of(elf);
	read_program_headers(image, elf);
	if (!image->segments || (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return error_new(ENOEXEC, "an ELF file, but no program or shared library");
	return NULL;
}

Elf *image_begin_elf(const struct image *image)
{
	return elf_memory((char *)image->bytes.data, image->bytes.size);
}

static struct error *map_file(struct image *image)
{
	if (fstat(image->fd, &image->status) < 0 || image->status.st_size < EI_NIDENT)
		return error_new(ENOEXEC, "too short for an ELF file");
	image->modified_at = image->status.st_mtime;
	size_t size = (size_t)image->status.st_size;
	void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, image->fd, 0);
	if (data == MAP_FAILED)
		return error_new(errno, "a file that cannot be mapped (%m)");
	image->bytes = (struct bytes){ data, size };
	Elf *elf = image_begin_elf(image);
	struct error *error = read_headers(image, elf);
	elf_end(elf);
	return error;
}

struct image *image_create_closed(const char *path)
{
	struct image *image = XCNEW(struct image);
	image->path = xstrdup(path);
	image->name = lbasename(image->path);
	image->use = XCNEW(struct image_use);
	image->use->holds = image->fd = -1;
	image->view = OWN_VIEW;
	return image;
}

struct error *image_open(int fd, const char *path, struct file_view view, struct image **ret)
{
	image_prepare_libelf();
	struct image *image = image_create_closed(path);
	image->use->holds = 0;
	image->use->dropped_at = clock_now();
	image->view = file_view_copy(view);
	image->in_other_root = view.root_fd >= 0;
	image->fd = fd;
	struct error *error = image->in_other_root && image->view.root_fd < 0
				      ? error_new(errno, "a file that %s", file_explain(EMFILE))
				      : map_file(image);
	if (error)
		image_destroy(image);
	else
		*ret = image;
	return error;
}

static void close_file(struct image *image)
{
	struct image_tables *tables[] = { &image->use->unwinding, &image->use->naming };
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (tables[i]->data)
			tables[i]->destroy(TAKE(tables[i]->data));
	}
	if (image->bytes.data)
		munmap((void *)TAKE(image->bytes.data), image->bytes.size);
	close_fd(&image->fd);
	close_fd(&image->view.root_fd);
}

void image_destroy(struct image *image)
{
	if (!image)
		return;
	close_file(image);
	image_unrefer(image);
}

const struct image *image_refer(const struct image *image)
{
	if (image)
		image->use->references++;
	return image;
}

void image_unrefer(const struct image *image)
{
	if (!image || image->use->references--)
		return;
	struct image *last = (struct image *)image;
	arrfree(last->segments);
	free(last->path);
	free(last->use);
	free(last);
}

bool image_hold(const struct image *image)
{
	int holds = image ? image->use->holds : -1;
	while (holds >= 0 && !atomic_compare_exchange_weak(&image->use->holds, &holds, holds + 1))
		;
	return holds >= 0;
}

void image_drop(const struct image *image)
{
	if (!image)
		return;
	image->use->dropped_at = clock_now();
	image->use->holds--;
}

bool image_try_close(struct image *image)
{
	if (!atomic_compare_exchange_strong(&image->use->holds, &(int){ 0 }, -1))
		return false;
	close_file(image);
	return true;
}

void image_reopen(struct image *image, struct image *copy)
{
	image->fd = take_fd(&copy->fd);
	image->status = copy->status;
	image->bytes.data = TAKE(copy->bytes.data);
	image->view.root_fd = take_fd(&copy->view.root_fd);
	image_destroy(copy);
	image->use->naming_cost = 0;
	image->use->dropped_at = clock_now();
	image->use->holds = 0;
}

struct file_view image_copy_view(const struct image *image)
{
	if (!image_hold(image))
		return (struct file_view){ -1, image ? image->view.user : OWN_VIEW.user };
	struct file_view view = file_view_copy(image->view);
	image_drop(image);
	return view;
}

bool image_name_is_libc(const char *name)
{
	return fnmatch("@(libc.so*|libc-2.*.so|libpthread[.-]*|ld-musl-*)", name, FNM_EXTMATCH) ==
	       0;
}

bool image_intact(const struct image *image)
{
	return file_unchanged(image->fd, &image->status);
}

const struct segment *image_segment_at(const struct image *image, struct link_addr address)
{
	vec_each(segment, image->segments) {
		if (address.v - segment->start.v < segment->memory_size)
			return segment;
	}
	return NULL;
}

struct bytes image_bytes_at(const struct image *image, struct link_addr address)
{
	const struct segment *segment = image_segment_at(image, address);
	if (!segment)
		return (struct bytes){ 0 };
	struct bytes whole = file_bytes(image, segment->offset, segment->file_size);
	uint64_t skipped = address.v - segment->start.v;
	if (skipped >= whole.size)
		return (struct bytes){ 0 };
	return (struct bytes){ whole.data + skipped, whole.size - skipped };
}

bool image_read(const struct image *image, struct link_addr address, void *buffer, size_t size)
{
	struct bytes bytes = image_bytes_at(image, address);
	if (!bytes.data || bytes.size < size)
		return false;
	memcpy(buffer, bytes.data, size);
	return true;
}

struct code image_code_around(const struct image *image, struct link_addr address)
{
	const struct segment *segment = image_segment_at(image, address);
	if (!segment || !segment->executable)
		return (struct code){ 0 };
	return (struct code){ image_bytes_at(image, segment->start), segment->start };
}

bool image_ends_call(const struct image *image, struct link_addr address)
{
	uint8_t before[CALL_BYTES] = { 0 };
	struct code code = image_code_around(image, address);
	uint64_t end = address.v + 1 - code.start.v;
	if (end > code.bytes.size || !code.bytes.data)
		return false;
	size_t size = MIN(end, CALL_BYTES);
	memcpy(before + CALL_BYTES - size, code.bytes.data + end - size, size);
	return image->arch->ends_in_call(image->arch, before);
}

bool image_lacks_code_at(const struct image *image, struct link_addr address)
{
	static const uint8_t zeros[2 * CALL_BYTES];
	uint8_t around[sizeof(zeros)];
	return image_read(image, (struct link_addr){ address.v + 1 - CALL_BYTES }, around,
			  sizeof(around)) &&
	       memcmp(around, zeros, sizeof(zeros)) == 0;
}
