#include "ui/live/views/thread_rows.h"

uint64_t thread_row_scope_key(enum scope_kind kind, const struct thread_status *status)
{
	uint64_t key = kind == SCOPE_THREAD ? status->thread : status->process;
	for (size_t i = 0; kind == SCOPE_POOL && i < pool_stem_length(status->name.text); i++)
		key = key * UINT64_C(0x100000001b3) ^ (uint8_t)status->name.text[i];
	return key << 2 | kind;
}

uint64_t thread_row_pool_key(const struct thread_pool *pool)
{
	return thread_row_scope_key(SCOPE_POOL, &pool->members[0]->status);
}

static void list_pool(const struct model *model, const struct thread_pool *pool, int indent,
		      struct thread_row **rows)
{
	bool grouped = arrlen(pool->members) > 1;
	if (grouped)
		arrput(*rows, ((struct thread_row){ SCOPE_POOL, pool, 1, pool->typical,
						    .indent = indent }));
	if (grouped && !fold_is_open(model->pool_folds, thread_row_pool_key(pool)))
		return;
	vec_each(member, pool->members)
		arrput(*rows, ((struct thread_row){ SCOPE_THREAD, pool, 0, *member,
						    .indent = indent + 3 * grouped }));
}

// They follow the threads of the process that @pool is the last of.
static void list_tasks(const struct model *model, const struct thread_pool *pool, int indent,
		       struct thread_row **rows)
{
	if (span_length(model->settings.span)) // Only the latest are known.
		return;
	vec_each(tasks, model_tally(model)->snapshot->tasks) {
		if (tasks->process == pool->typical->status.process)
			arrput(*rows, ((struct thread_row){ SCOPE_THREAD, pool, 0, pool->typical,
							    indent, .tasks = tasks }));
	}
}

struct thread_row *thread_rows_list(const struct model *model)
{
	const struct thread_pool *pools = model_tally(model)->pools;
	bool several = pools && pools->process_oldest != arrlast(pools).process_oldest;
	struct thread_row *rows = NULL;
	size_t process = 0;
	vec_each(pool, pools) {
		bool is_first = pool == pools || pool->process_oldest != pool[-1].process_oldest;
		bool is_last =
			pool == &arrlast(pools) || pool->process_oldest != pool[1].process_oldest;
		const struct thread_status *status = &pool->typical->status;
		if (several && is_first && is_last && arrlen(pool->members) == 1 &&
		    status->tid == status->pid) {
			arrput(rows, ((struct thread_row){ SCOPE_THREAD, pool, 0, pool->typical,
							   .is_whole_process = true }));
			list_tasks(model, pool, several, &rows);
			continue;
		}
		if (several && is_first) {
			process = arrlenu(rows);
			arrput(rows, ((struct thread_row){ SCOPE_PROCESS, pool, 0, *pool->members,
							   .indent = 0 }));
		}
		if (several)
			rows[process].pool_count++;
		list_pool(model, pool, several, &rows);
		if (is_last)
			list_tasks(model, pool, several, &rows);
	}
	return rows;
}

uint64_t thread_row_key(const struct thread_row *row)
{
	return row->tasks ? (uintptr_t)row->tasks->stack * 31 + row->tasks->process +
				    (uint8_t)row->tasks->state.text[0] + (UINT64_C(1) << 63)
			  : thread_row_scope_key(row->kind, &row->thread->status);
}
