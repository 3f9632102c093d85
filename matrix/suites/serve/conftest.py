"""Each file here is one runtime, and gets only the artifacts whose names end in its `FORMATS`."""


def pytest_collection_modifyitems(config, items):
    def can_read(item):
        parameters = getattr(getattr(item, "callspec", None), "params", {})
        return "artifact" not in parameters or parameters["artifact"].endswith(item.module.FORMATS)

    config.hook.pytest_deselected(items=[item for item in items if not can_read(item)])
    items[:] = filter(can_read, items)
