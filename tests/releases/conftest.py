from support import releases


def pytest_collection_modifyitems(items):
    def is_wanted(item):
        release = getattr(item, "callspec", None) and item.callspec.params.get("release")
        return not release or releases.is_wanted(release)
    items[:] = filter(is_wanted, items)
