// Lists the goroutines of a program that goes on running.
#pragma once

#include "resolve/runtime/go/program.h"

// As list_tasks() and settle_tasks(), for a program that has passed its examination.
void go_list_goroutines(struct go_program *program, const struct task_request *request,
			struct task_list *ret);
void go_settle_goroutines(struct go_program *program, const struct task_request *request,
			  const struct thread_trace *threads, struct task_list *list);
