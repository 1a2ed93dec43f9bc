#include "resolve/image/inflate.h"

#include <inttypes.h>
#include <pthread.h>
#define ZLIB_CONST
#include <zlib.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/image/sections.h"

// In compressed bytes. libdw is left to inflate a smaller section, or a file with less in all.
#define LARGE_SECTION (8 << 10)
#define LARGE_FILE (64 << 10)
// The kernel may keep each write in one piece, and map all of that when one byte is read.
#define WRITE_SIZE (128 << 10)

enum need {
	NEED_NEVER,
	NEED_ALWAYS,
	NEED_FOR_VARIABLES
};

// The largest comes first. Together, the others take about as long.
static const struct {
	const char *name;
	enum need need;
} kinds[] = {
	{ ".debug_info", NEED_ALWAYS },	      { ".debug_str", NEED_ALWAYS },
	{ ".debug_line", NEED_ALWAYS },	      { ".debug_types", NEED_ALWAYS },
	{ ".debug_loc", NEED_FOR_VARIABLES }, { ".debug_loclists", NEED_FOR_VARIABLES },
	{ ".debug_abbrev", NEED_ALWAYS },     { ".debug_ranges", NEED_ALWAYS },
	{ ".debug_rnglists", NEED_ALWAYS },   { ".debug_str_offsets", NEED_ALWAYS },
	{ ".debug_addr", NEED_ALWAYS },	      { ".debug_line_str", NEED_ALWAYS },
	{ ".debug_aranges", NEED_ALWAYS },    { ".debug_macinfo", NEED_NEVER },
	{ ".debug_macro", NEED_NEVER },	      { ".debug_pubnames", NEED_NEVER },
	{ ".debug_pubtypes", NEED_NEVER },
};

struct section {
	const char *name;
	Elf_Scn *handle;
	GElf_Chdr compression;
	struct bytes stream;
	bool to_cache;
	struct cache_entry entry;
};

struct inflation {
	struct disk_cache cache;
	struct section sections[ARRAY_SIZE(kinds)];
	size_t count;
	atomic_size_t next; // The first section that no thread has taken.
};

static void hide_if_compressed(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = section_find(elf, name, &header);
	header.sh_type = SHT_NOBITS;
	if (section && header.sh_flags & SHF_COMPRESSED)
		gelf_update_shdr(section, &header);
}

void inflate_only_frames(Elf *elf)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		hide_if_compressed(elf, kinds[i].name);
}

// libelf reads a section's data on first use, so that is done here, by the handle's own thread.
static bool find_large(Elf *elf, const char *name, struct section *ret)
{
	GElf_Shdr header;
	*ret = (struct section){ .name = name, .handle = section_find(elf, name, &header) };
	if (!ret->handle || !gelf_getchdr(ret->handle, &ret->compression))
		return false;
	const Elf_Data *data = elf_rawdata(ret->handle, NULL);
	if (!data || data->d_size < LARGE_SECTION)
		return false;
	size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	ret->stream = (struct bytes){ (uint8_t *)data->d_buf + skipped, data->d_size - skipped };
	return true;
}

// Returns the compressed size of those that are listed.
static uint64_t choose_sections(struct inflation *job, Elf *elf, bool with_variables)
{
	uint64_t size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i].need == NEED_NEVER ||
		    (kinds[i].need == NEED_FOR_VARIABLES && !with_variables))
			hide_if_compressed(elf, kinds[i].name);
		else if (find_large(elf, kinds[i].name, &job->sections[job->count]))
			size += job->sections[job->count++].stream.size;
	}
	return size;
}

/**
 * Any file can claim a build ID, so the key also has what its owner cannot choose: the inode, and
 * when it last changed. The checksum that ends the stream covers a change within one clock tick.
 */
static char *key_of(const struct section *section, const struct build_id *id,
		    const struct stat *file)
{
	uint64_t checksum = load_uint(section->stream.data + section->stream.size - 4, 4, true);
	return xasprintf("%.40s%s.%jx-%jx-%jx-%lx-%" PRIx64,
			 id->size ? build_id_format(id).hex : "none", section->name,
			 (uintmax_t)file->st_dev, (uintmax_t)file->st_ino,
			 (uintmax_t)file->st_ctim.tv_sec, file->st_ctim.tv_nsec, checksum);
}

// Returns how many bytes are to be added to the cache.
static uint64_t look_up_sections(struct inflation *job, Elf *elf, const struct stat *file)
{
	struct build_id id = build_id_of(elf);
	uint64_t missing = 0;
	for (struct section *section = job->sections; section < job->sections + job->count;
	     section++) {
		if (section->compression.ch_type != ELFCOMPRESS_ZLIB ||
		    section->compression.ch_size > UINT32_MAX || section->stream.size > UINT32_MAX)
			continue;
		SCOPED(free_pointer) char *key = key_of(section, &id, file);
		section->to_cache = !disk_cache_find(&job->cache, key, section->compression.ch_size,
						     &section->entry);
		missing += section->to_cache ? section->compression.ch_size : 0;
	}
	return missing;
}

static bool write_inflated(int fd, uint64_t size, const void *context)
{
	const struct bytes *input = context;
	SCOPED(free_pointer) uint8_t *buffer = xmalloc(WRITE_SIZE);
	z_stream stream = { .next_in = input->data, .avail_in = (uInt)input->size };
	int result = inflateInit(&stream);
	while (result == Z_OK) {
		stream.next_out = buffer;
		stream.avail_out = WRITE_SIZE;
		result = inflate(&stream, Z_NO_FLUSH);
		size_t length = WRITE_SIZE - stream.avail_out;
		if (stream.total_out > size || write(fd, buffer, length) != (ssize_t)length)
			result = Z_ERRNO;
	}
	bool whole = result == Z_STREAM_END && stream.total_out == size && !stream.avail_in;
	inflateEnd(&stream);
	return whole;
}

// elf_compress() changes nothing but its section. What it fails on, libdw will try and report.
static void *inflate_remaining(void *argument)
{
	struct inflation *job = argument;
	for (size_t i; (i = job->next++) < job->count;) {
		struct section *section = &job->sections[i];
		if (section->to_cache)
			disk_cache_add(&job->cache, &section->entry, write_inflated,
				       &section->stream);
		if (!section->entry.bytes.data)
			elf_compress(section->handle, 0, 0);
	}
	return NULL;
}

static void inflate_in_two_threads(struct inflation *job)
{
	size_t remaining = 0;
	for (size_t i = 0; i < job->count; i++)
		remaining += !job->sections[i].entry.bytes.data;
	pthread_t helper;
	bool helped = remaining > 1 && pthread_create(&helper, NULL, inflate_remaining, job) == 0;
	inflate_remaining(job);
	if (helped)
		pthread_join(helper, NULL);
}

// Some releases of libdw ask for a section's data, and others for its raw data.
static void replace_contents(Elf_Scn *section, struct bytes contents)
{
	Elf_Data *views[] = { elf_getdata(section, NULL), elf_rawdata(section, NULL) };
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		views[i]->d_buf = (void *)contents.data;
		views[i]->d_size = (size_t)contents.size;
		views[i]->d_type = ELF_T_BYTE;
	}
	GElf_Shdr header;
	gelf_getshdr(section, &header);
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	header.sh_size = contents.size;
	gelf_update_shdr(section, &header);
}

void inflate_dwarf(Elf *elf, const struct stat *status, const struct debug_search *search,
		   struct cache_entry **mapped)
{
	struct inflation job = { .cache.dir_fd = -1 };
	if (choose_sections(&job, elf, search->with_variables) < LARGE_FILE)
		return;
	// A file without a name, such as the copy of a remote one, will not be seen again.
	bool cached = search->use_cache && status->st_nlink && disk_cache_open(&job.cache);
	uint64_t missing = cached ? look_up_sections(&job, elf, status) : 0;
	bool adding = missing && disk_cache_make_room(&job.cache, missing);
	for (size_t i = 0; i < job.count; i++)
		job.sections[i].to_cache &= adding;
	inflate_in_two_threads(&job);
	if (adding) // Other runs may have counted on the same room.
		disk_cache_make_room(&job.cache, 0);
	disk_cache_close(&job.cache);
	for (size_t i = 0; i < job.count; i++) {
		if (!job.sections[i].entry.bytes.data)
			continue;
		replace_contents(job.sections[i].handle, job.sections[i].entry.bytes);
		arrput(*mapped, job.sections[i].entry);
	}
}
