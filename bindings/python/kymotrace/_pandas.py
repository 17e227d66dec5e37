"""pandas, for the functions that give tables. They import this when called, so that the others work without it."""

try:
    import pandas
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: tables need pandas, or kymotrace[pandas]", name=error.name) from None

__all__ = ["pandas"]
