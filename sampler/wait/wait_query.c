#include "sampler/wait/wait_query.h"

#include <stdio.h>

#include "resolve/base/containers.h"
#include "sampler/target/procfs.h"

#define MAX_TEXT_BYTES (4 << 20)

struct known_text {
	const char *text;
	UT_hash_handle hh;
};

void wait_reader_release(struct wait_reader *reader)
{
	hash_release(reader->texts, free);
	libcs_release(&reader->libcs);
	owners_release(&reader->owners);
	sockets_release(&reader->sockets);
	free(reader->file_locks);
}

const char *wait_reader_keep(struct wait_reader *reader, const char *text, const char *otherwise)
{
	size_t length = strlen(text);
	struct known_text *known;
	HASH_FIND(hh, reader->texts, text, length, known);
	if (known)
		return known->text;
	if (reader->text_bytes > MAX_TEXT_BYTES)
		return otherwise;
	reader->text_bytes += length + 2 * sizeof(*known);
	known = XNEW(struct known_text);
	known->text = strings_add(catalog_epoch_strings(reader->catalog), text);
	HASH_ADD_KEYPTR(hh, reader->texts, known->text, length, known);
	return known->text;
}

long wait_query_fd_number(const struct wait_query *query, int fd, const char *key)
{
	char name[40];
	char text[256];
	snprintf(name, sizeof(name), "%d/fdinfo/%d", query->task->tid, fd);
	return procfs_read(query->task->tasks_fd, name, text, sizeof(text))
		       ? procfs_status_number(text, key, 0)
		       : 0;
}

bool wait_query_read(const struct wait_query *query, uint64_t address, unsigned size, int64_t *ret)
{
	uint8_t bytes[8];
	if (!space_read(query->process->space, (struct live_addr){ address }, bytes, size))
		return false;
	*ret = sign_extend(load_uint(bytes, size, query->process->arch->big_endian), 8 * size);
	return true;
}
