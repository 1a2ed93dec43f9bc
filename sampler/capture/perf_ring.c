#include "sampler/capture/perf_ring.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

bool perf_ring_open(struct perf_ring *ring, int fd, size_t bytes)
{
	size_t page_size = (size_t)getpagesize();
	*ring = (struct perf_ring){ .fd = fd, .mapped_size = page_size + MAX(bytes, page_size) };
	void *page = mmap(NULL, ring->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		close_fd(&ring->fd);
	else
		ring->page = page;
	return ring->page;
}

void perf_ring_close(struct perf_ring *ring)
{
	if (!ring->page)
		return;
	munmap(TAKE(ring->page), ring->mapped_size);
	close_fd(&ring->fd);
	arrfree(ring->straightened);
}

struct bytes perf_ring_first(struct perf_ring *ring)
{
	const struct perf_event_mmap_page *page = ring->page;
	if (__atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) == ring->tail)
		return (struct bytes){ 0 };
	const uint8_t *data = (const uint8_t *)page + page->data_offset;
	uint64_t offset = ring->tail & (page->data_size - 1);
	// Records are multiples of 8 bytes, so a header never wraps.
	uint64_t size = load_uint(data + offset + offsetof(struct perf_event_header, size), 2,
				  HOST_BIG_ENDIAN);
	uint64_t before_end = page->data_size - offset;
	// Another CPU has written the next record, which is likely to be of the same size.
	__builtin_prefetch(data + ((offset + size) & (page->data_size - 1)));
	__builtin_prefetch(data + ((offset + 2 * size - 1) & (page->data_size - 1)));
	if (size <= before_end)
		return (struct bytes){ data + offset, size };
	arrsetcap(ring->straightened, size);
	memcpy(ring->straightened, data + offset, before_end);
	memcpy(ring->straightened + before_end, data, size - before_end);
	return (struct bytes){ ring->straightened, size };
}

void perf_ring_drop(struct perf_ring *ring, struct bytes record)
{
	ring->tail += record.size;
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
