#include "resolve/values/variable.h"

#include "resolve/base/containers.h"

const struct variable *variable_store_keep(struct variable_store *store, struct variable *list)
{
	vec_each(variable, list) {
		variable->name = strings_add(&store->pool, variable->name);
		variable->type = strings_add(&store->pool, variable->type);
		variable->value = strings_add(&store->pool, variable->value);
		variable->missing = strings_add(&store->pool, variable->missing);
	}
	if (list)
		arrput(store->lists, list);
	return list;
}

void variable_store_release(struct variable_store *store)
{
	vec_each(list, store->lists)
		arrfree(*list);
	arrfree(store->lists);
	strings_release(&store->pool);
	*store = (struct variable_store){ 0 };
}

int variables_compare(const struct variable *a, const struct variable *b)
{
	int order = COMPARE(arrlenu(a), arrlenu(b));
	for (size_t i = 0; !order && i < arrlenu(a); i++) {
		order = strcmp(a[i].name, b[i].name);
		order = order ?: strcmp(a[i].value ?: a[i].missing, b[i].value ?: b[i].missing);
	}
	return order;
}
