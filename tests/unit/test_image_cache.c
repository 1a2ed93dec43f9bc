#include <fcntl.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/catalog.h"
#include "resolve/image/image_cache.h"
#include "tests/unit/unit.h"

static const struct image *add_own_program(struct catalog *catalog)
{
	struct image *image;
	assert_null(image_open(open("/proc/self/exe", O_RDONLY), "/own", OWN_VIEW, &image));
	return catalog_add_image(catalog, image);
}

// Returns how many images are left.
static size_t close_and_forget(struct catalog *catalog)
{
	struct image_cache *cache = catalog_images(catalog);
	image_cache_sweep(cache, NEVER);
	epoch_drop(catalog_begin_epoch(catalog, clock_now()));
	image_cache_forget(cache);
	return arrlenu(cache->all);
}

static void an_image_is_forgotten_once_it_is_closed_and_nothing_refers_to_it(void **state)
{
	(void)state;
	struct catalog *catalog = catalog_create();
	const struct image *image = add_own_program(catalog);
	assert_true(image_hold(image));
	assert_int_equal(close_and_forget(catalog), 1);
	image_drop(image);

	catalog_site(catalog, image, image->entry);
	struct epoch *held = epoch_hold(catalog_epoch(catalog));
	assert_int_equal(close_and_forget(catalog), 1);
	assert_false(image_hold(image));
	assert_ptr_equal(add_own_program(catalog), image);
	epoch_drop(held);
	assert_int_equal(close_and_forget(catalog), 0);

	assert_true(image_hold(image = add_own_program(catalog)));
	image_drop(image_refer(image));
	catalog_destroy(catalog);
	assert_string_equal(image->name, "own");
	image_unrefer(image);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_image_is_forgotten_once_it_is_closed_and_nothing_refers_to_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
