// Turns goroutines' stacks into traces, with each distinct one kept once.
#pragma once

#include "resolve/runtime/go/walk.h"

// It lasts for one listing. Set the first field and the program of the second, and zero the rest.
struct go_stacks {
	struct task_list *list; // Gets the traces.
	struct go_places places;
	struct known_stack *known;
	uintptr_t *key; // A vector.
	size_t frame_count; // In all of the traces.
};

// These give the task of @goroutine its trace and its creator, and tell if it is the runtime's.
void go_stacks_set_walk(struct go_stacks *stacks, const struct goroutine *goroutine,
			const struct go_walk *walk, struct runtime_task *task);
void go_stacks_set_thread(struct go_stacks *stacks, const struct goroutine *goroutine,
			  const struct trace *thread, struct runtime_task *task);

void go_stacks_release(struct go_stacks *stacks);
