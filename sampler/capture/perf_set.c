#include "sampler/capture/perf_set.h"

#include <sys/ioctl.h>
#include <utlist.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

struct set_event {
	uint64_t id;
	int fd;
	int64_t period;
	unsigned allowed; // Samples that are left before the kernel disables it.
	struct perf_set *set;
	struct set_event *next;
	UT_hash_handle hh;
};

struct perf_set {
	struct perf_sets *sets;
	enum perf_role role;
	struct set_event *events; // A list.
	struct perf_set *prev, *next;
};

struct perf_set *perf_set_create(struct perf_sets *sets, enum perf_role role)
{
	struct perf_set *set = XNEW(struct perf_set);
	*set = (struct perf_set){ .sets = sets, .role = role };
	DL_APPEND(sets->all, set);
	return set;
}

bool perf_set_add(struct perf_set *set, const struct perf_event_attr *attr, int fd, int ring_fd)
{
	uint64_t id;
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0 ||
	    (ring_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) < 0)) {
		close_fd(&fd);
		return false;
	}
	struct set_event *event = XNEW(struct set_event);
	*event = (struct set_event){ id, fd, (int64_t)attr->sample_period, .set = set };
	LL_PREPEND(set->events, event);
	HASH_ADD(hh, set->sets->events, id, sizeof(id), event);
	set->sets->fds[set->role]++;
	return true;
}

void perf_set_close(struct perf_set *set)
{
	if (!set)
		return;
	for (struct set_event *event; (event = set->events); free(event)) {
		set->events = event->next;
		close_fd(&event->fd);
		HASH_DEL(set->sets->events, event);
		set->sets->fds[set->role]--;
	}
	DL_DELETE(set->sets->all, set);
	free(set);
}

void perf_set_period(struct perf_set *set, uint64_t id, int64_t period)
{
	for (struct set_event *event = set->events; event; event = event->next) {
		if ((!id || event->id == id) && event->period &&
		    ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &period) == 0)
			event->period = period;
	}
}

void perf_set_allow(struct perf_set *set, unsigned count)
{
	for (struct set_event *event = set->events; event; event = event->next) {
		if (event->allowed < count &&
		    ioctl(event->fd, PERF_EVENT_IOC_REFRESH, count - event->allowed) == 0)
			event->allowed = count;
	}
}

bool perf_sets_identify(struct perf_sets *sets, struct sample_origin *origin)
{
	struct set_event *event;
	HASH_FIND(hh, sets->events, &origin->event, sizeof(origin->event), event);
	if (!event)
		return false;
	origin->set = event->set;
	origin->role = event->set->role;
	event->allowed -= event->allowed > 0;
	// The kernel goes on reporting the period that a timer was created with.
	if (!origin->inherited)
		origin->period = event->period;
	return true;
}

void perf_sets_release(struct perf_sets *sets)
{
	for (struct perf_set *set = sets->all, *next; set; set = next) {
		next = set->next;
		perf_set_close(set);
	}
}
