"""Optional dependencies."""

import importlib.util


class MissingExtra(ImportError):
    """An optional dependency is not installed."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise `MissingExtra`, with the install command, unless all `modules` can be imported."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtra(
                f"{module} is not installed. It comes with the '{extra}' extra: "
                f'in a clone of onecard-env, run pip install -c constraints.txt ".[{extra}]"'
            )
