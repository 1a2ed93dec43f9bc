#include "resolve/base/containers.h"
#include "resolve/base/sort.h"
#include "tests/unit/unit.h"

struct item {
	uint64_t key, place;
};

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left;
	const struct item *b = right;
	return COMPARE(a->key, b->key) ?: COMPARE(a->place, b->place);
}

static void assert_sorts_as_qsort(size_t count, uint64_t mask)
{
	struct item *items = NULL;
	struct item *expected = NULL;
	for (uint64_t place = 0; place < count; place++) {
		struct item item = { (place + 1) * UINT64_C(0x9e3779b97f4a7c15) & mask, place };
		arrput(items, item);
		arrput(expected, item);
	}
	vec_sort(expected, compare_items);
	vec_sort_by_key(items);
	if (count)
		assert_memory_equal(items, expected, count * sizeof(*items));
	arrfree(items);
	arrfree(expected);
}

TEST(keys_are_sorted_by_any_of_their_bits_and_equal_ones_keep_their_order)
{
	static const uint64_t masks[] = {
		0, 7, 0xffff, 0xffffff0, UINT64_C(0xc000000000000003), UINT64_MAX
	};
	static const size_t counts[] = { 0, 1, 2, 5000 };
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(counts); j++)
			assert_sorts_as_qsort(counts[j], masks[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			keys_are_sorted_by_any_of_their_bits_and_equal_ones_keep_their_order),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
