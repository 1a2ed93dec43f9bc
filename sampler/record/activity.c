#include "sampler/record/activity.h"

enum activity wait_activity(const struct wait *wait)
{
	switch (wait ? wait->kind : WAIT_UNKNOWN) {
	case WAIT_FILE_LOCK:
	case WAIT_MUTEX:
	case WAIT_REFUSED_MUTEX:
	case WAIT_RWLOCK:
	case WAIT_LIBC_LOCK:
	case WAIT_GIL:
	case WAIT_MONITOR:
		return ACTIVITY_LOCK;
	case WAIT_DISK:
		return ACTIVITY_DISK;
	default:
		return ACTIVITY_IDLE;
	}
}

enum activity stack_activity(const struct stack *stack, bool on_cpu)
{
	if (stack->state == STACK_QUEUED)
		return ACTIVITY_QUEUED;
	return on_cpu ? ACTIVITY_RUNNING : wait_activity(stack->wait);
}
