// Seeded properties of the map tree and the load bias.

#include "resolve/base/containers.h"
#include "resolve/space/bias.h"
#include "tests/unit/unit.h"

#define PAGE UINT64_C(4096)
#define PAGES 64
#define ROUNDS 2000

static unsigned short seed[3] = { 1, 2, 3 };

static uint64_t below(uint64_t limit)
{
	return (uint64_t)nrand48(seed) % limit;
}

// The model is an array with the file and the offset of each page.
struct page {
	uint64_t inode, offset;
};

static void check_page(const struct maptree *tree, const struct page *pages, uint64_t base,
		       int page)
{
	struct live_addr address = { base + (uint64_t)page * PAGE };
	const struct mapping *found = maptree_find(tree, address);
	assert_int_equal(found ? found->inode : 0, pages[page].inode);
	assert_ptr_equal(maptree_find(tree, (struct live_addr){ address.v + PAGE - 1 }), found);
	if (found)
		assert_int_equal(found->offset + address.v - found->start.v, pages[page].offset);

	int before = page - 1;
	while (before >= 0 && !pages[before].inode)
		before--;
	found = maptree_last_below(tree, address);
	assert_int_equal(found ? found->inode : 0, before < 0 ? 0 : pages[before].inode);
	int after = page;
	while (after < PAGES && !pages[after].inode)
		after++;
	found = maptree_first_from(tree, address);
	assert_int_equal(found ? found->inode : 0, after == PAGES ? 0 : pages[after].inode);
}

TEST(the_tree_agrees_with_an_array_of_pages)
{
	for (int round = 0; round < ROUNDS / 10; round++) {
		uint64_t base = round % 2 ? 0 : -((PAGES + 1) * PAGE);
		struct maptree tree = { 0 };
		struct page pages[PAGES] = { 0 };
		for (uint64_t inode = 1; inode < 20; inode++) {
			uint64_t first = below(PAGES);
			uint64_t count = 1 + below(MIN(PAGES - first, 16));
			struct mapping mapping = { .start = { base + first * PAGE },
						   .end = { base + (first + count) * PAGE },
						   .offset = below(100) * PAGE,
						   .inode = inode,
						   .path = "" };
			maptree_insert(&tree, &mapping);
			for (uint64_t i = 0; i < count; i++)
				pages[first + i] =
					(struct page){ inode, mapping.offset + i * PAGE };
			for (int page = 0; page < PAGES; page++)
				check_page(&tree, pages, base, page);
		}
		maptree_clear(&tree);
	}
}

// As linkers make them: packed in the file or not, so that one page can be in several.
static struct segment *random_segments(void)
{
	struct segment *segments = NULL;
	uint64_t alignment = PAGE << below(10);
	uint64_t address = below(2) * below(1 << 20) * alignment;
	uint64_t offset = 0;
	uint64_t count = 1 + below(5);
	uint64_t code = below(count);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t size = 1 + below(below(2) ? 600 : 5 * PAGE);
		arrput(segments, ((struct segment){ .start = { address + offset % alignment },
						    .memory_size = size,
						    .offset = offset,
						    .file_size = size,
						    .executable = i == code }));
		address =
			roundup(arrlast(segments).start.v + size, alignment) + below(3) * alignment;
		offset = below(2) ? offset + size : roundup(offset + size, alignment);
	}
	return segments;
}

static struct mapping mapping_of(const struct segment *segment, uint64_t bias)
{
	return (struct mapping){ .start = { bias + segment->start.v / PAGE * PAGE },
				 .end = { bias +
					  roundup(segment->start.v + segment->file_size, PAGE) },
				 .offset = segment->offset / PAGE * PAGE,
				 .inode = 1,
				 .path = "",
				 .executable = segment->executable };
}

// Any run of the code's pages, as mprotect leaves them, with its neighbours known or not.
static void check_bias(const struct maptree *tree, const struct segment *segments, uint64_t bias)
{
	vec_each(segment, segments) {
		if (!segment->executable)
			continue;
		struct mapping part = mapping_of(segment, bias);
		uint64_t skipped = below((part.end.v - part.start.v) / PAGE) * PAGE;
		part.start.v += skipped;
		part.offset += skipped;
		part.end.v -= below((part.end.v - part.start.v) / PAGE) * PAGE;
		uint64_t found = ~bias;
		assert_true(bias_find(tree, &part, segments, &found));
		assert_int_equal(found, bias);
		assert_true(bias_find(&(struct maptree){ 0 }, &part, segments, &found));
		assert_int_equal(found, bias);
	}
}

TEST(the_bias_is_the_one_that_the_loader_used)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct segment *segments = random_segments();
		// The second copy lies below its link addresses, if those are high.
		uint64_t biases[] = { (UINT64_C(1) << 46) + below(1 << 20) * PAGE,
				      PAGE - segments[0].start.v };
		struct maptree tree = { 0 };
		for (size_t i = 0; i < ARRAY_SIZE(biases); i++) {
			vec_each(segment, segments) {
				struct mapping mapping = mapping_of(segment, biases[i]);
				maptree_insert(&tree, &mapping);
			}
		}
		for (size_t i = 0; i < ARRAY_SIZE(biases); i++)
			check_bias(&tree, segments, biases[i]);
		maptree_clear(&tree);
		arrfree(segments);
	}
}

TEST(a_page_of_two_code_segments_gets_no_bias_by_guessing)
{
	struct segment *segments = NULL;
	arrput(segments, ((struct segment){ { 0 }, 100, 0, 100, true, false }));
	arrput(segments, ((struct segment){ { PAGE + 100 }, 100, 100, 100, true, false }));
	struct mapping mapping = mapping_of(&segments[1], 16 * PAGE);
	uint64_t bias;
	assert_false(bias_find(&(struct maptree){ 0 }, &mapping, segments, &bias));
	arrfree(segments);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tree_agrees_with_an_array_of_pages),
		cmocka_unit_test(the_bias_is_the_one_that_the_loader_used),
		cmocka_unit_test(a_page_of_two_code_segments_gets_no_bias_by_guessing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
