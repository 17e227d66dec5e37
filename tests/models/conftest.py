from page.conftest import browser, show  # noqa: F401
