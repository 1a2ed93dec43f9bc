#include "sampler/profile/groups.h"

struct member {
	const char *name;
	const struct thread_status *status;
	size_t index; // Among the input's threads.
};

struct leaf {
	size_t group;
	const struct place *function;
	const struct stack *stack;
	int64_t cpu;
};

const char *group_name(const struct thread_status *thread, enum process_grouping grouping)
{
	if (grouping != PER_CONTAINER)
		return thread->process_name.text;
	return thread->container.text[0] ? thread->container.text : "[no container]";
}

// The living threads of a process come first.
static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = strcmp(a->name, b->name) ?: COMPARE(a->status->process, b->status->process);
	return order ?: COMPARE(a->status->state == 'X', b->status->state == 'X');
}

static int compare_leaves(const void *left, const void *right)
{
	const struct leaf *a = left, *b = right;
	int order = COMPARE(a->group, b->group) ?: COMPARE(a->function->id, b->function->id);
	return order ?: COMPARE(b->cpu, a->cpu);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	return COMPARE(b->sums.total.cpu, a->sums.total.cpu)
		       ?: COMPARE(a->member->thread, b->member->thread);
}

static struct leaf *list_leaves(const struct group_input *input, const size_t *group_of)
{
	struct leaf *leaves = NULL;
	struct stack_frame *frames = NULL;
	vec_each(charge, input->charges) {
		const struct profile_thread *thread =
			threads_find(input->snapshot->threads, charge->thread);
		if (!thread || !charge->weight.cpu || charge->stack->kind == STACK_LABEL)
			continue;
		stack_list_frames(charge->stack, input->internals, &frames);
		arrput(leaves, ((struct leaf){ group_of[thread - input->snapshot->threads],
					       frames[0].line->as[BY_FUNCTION], charge->stack,
					       charge->weight.cpu }));
	}
	arrfree(frames);
	vec_sort(leaves, compare_leaves);
	return leaves;
}

static void find_hottest(const struct group_input *input, const size_t *group_of,
			 struct group *groups)
{
	struct leaf *leaves = list_leaves(input, group_of);
	int64_t most = 0;
	for (size_t start = 0, end = 0; start < arrlenu(leaves); start = end) {
		const struct leaf *first = &leaves[start];
		struct group *group = &groups[first->group];
		int64_t cpu = 0;
		for (; end < arrlenu(leaves) && leaves[end].group == first->group &&
		       leaves[end].function == first->function;
		     end++)
			cpu += leaves[end].cpu;
		if (group->hottest && cpu <= most)
			continue;
		most = cpu;
		group->hottest = first->function;
		group->hottest_stack = first->stack;
	}
	arrfree(leaves);
}

struct group *groups_list(const struct group_input *input, enum process_grouping grouping)
{
	struct member *members = NULL;
	vec_each(thread, input->threads) {
		if (thread->status)
			arrput(members, ((struct member){ group_name(thread->status, grouping),
							  thread->status,
							  (size_t)(thread - input->threads) }));
	}
	vec_sort(members, compare_members);
	struct group *groups = NULL;
	size_t *group_of = XCNEWVEC(size_t, arrlenu(input->threads));
	vec_each(member, members) {
		const struct thread_status *status = member->status;
		bool is_first = member == members || strcmp(member->name, member[-1].name) != 0;
		if (is_first)
			arrput(groups, (struct group){ .member = status });
		struct group *group = &arrlast(groups);
		group_of[member->index] = arrlenu(groups) - 1;
		group->processes += input->snapshot->threads[member->index].merged_processes;
		if (status->pid && (is_first || status->process != member[-1].status->process)) {
			group->processes++;
			group->living += status->state != 'X';
		}
		const struct time_sums *sums = &input->threads[member->index].sums;
		weight_add(&group->sums.total, sums->total);
		group->sums.queued += sums->queued;
	}
	if (groups)
		find_hottest(input, group_of, groups);
	free(group_of);
	arrfree(members);
	vec_sort(groups, compare_groups);
	return groups;
}
