#include "sampler/profile/time_table.h"

#include "resolve/base/word_hash.h"

#define MIN_SLOTS 64

static size_t first_slot(const struct time_table *table, const struct stack *stack, uint32_t thread)
{
	const uintptr_t key[] = { (uintptr_t)stack, thread };
	return hash_words(key, sizeof(key)) & (table->slot_count - 1);
}

// That of the entry, or the free one where it belongs.
static uint32_t *find_slot(const struct time_table *table, const struct stack *stack,
			   uint32_t thread)
{
	size_t at = first_slot(table, stack, thread);
	for (; table->slots[at]; at = (at + 1) & (table->slot_count - 1)) {
		const struct time_entry *entry = &table->entries[table->slots[at] - 1];
		if (entry->stack == stack && entry->thread == thread)
			break;
	}
	return &table->slots[at];
}

bool time_table_has(const struct time_table *table, const struct stack *stack, uint32_t thread)
{
	return table->slots && *find_slot(table, stack, thread);
}

static void grow(struct time_table *table)
{
	free(table->slots);
	table->slot_count = MAX(2 * table->slot_count, MIN_SLOTS);
	table->slots = XCNEWVEC(uint32_t, table->slot_count);
	uint32_t number = 0;
	vec_each(entry, table->entries)
		*find_slot(table, entry->stack, entry->thread) = ++number;
}

void time_table_add(struct time_table *table, const struct stack *stack, uint32_t thread,
		    struct weight weight)
{
	if (2 * arrlenu(table->entries) >= table->slot_count)
		grow(table);
	uint32_t *slot = find_slot(table, stack, thread);
	if (*slot) {
		weight_add(&table->entries[*slot - 1].weight, weight);
		return;
	}
	arrput(table->entries, ((struct time_entry){ stack, thread, weight }));
	*slot = (uint32_t)arrlenu(table->entries);
}

void time_table_prefetch(const struct time_table *table, const struct stack *stack, uint32_t thread)
{
	uint32_t number = table->slots ? table->slots[first_slot(table, stack, thread)] : 0;
	if (number)
		__builtin_prefetch(&table->entries[number - 1]);
}

void time_table_release(struct time_table *table)
{
	arrfree(table->entries);
	free(table->slots);
	*table = (struct time_table){ 0 };
}
