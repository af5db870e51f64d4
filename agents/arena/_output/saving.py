"""Writing the command's files, so that none takes the place of something better."""

import itertools
import re
from pathlib import Path

from onecard_env._support.extras import require_extra
from onecard_env._support.files import check_output, replacing, write_atomically
from onecard_env.records import Record

from .report import Report

# For each form of a report: what such a file is called, and how it begins.
_KINDS = {
    "json": ("an arena's JSON report", r'\s*\{\s*"version":\s*\d+,\s*"release":.*"results":'),
    "csv": ("an arena's CSV report", r'"?agent\W+against\W+games\W+win_rate'),
    "png": ("a plot", r".PNG.{0,200}Matplotlib"),
    "svg": ("a plot", r"<\?xml.*Matplotlib"),
    "pdf": ("a plot", r"%PDF-1\.4\n%.{1,4} .{1,2}\n1 0 obj\n<< /Type /Catalog /Pages 2 0 R >>"),
}


def checked_outputs(flags: dict[str, str | None]) -> dict[str, Path]:
    """The absolute path for each form, from the values of the flags json, csv and plot.

    It refuses before the games what could not be written after them.
    """
    if flags["json"] == flags["csv"] == "-":
        raise ValueError("only one of --json and --csv can go to standard output")
    wanted = {form: flags[form] for form in ("json", "csv") if flags[form] != "-"}
    if (plot := flags["plot"]) is not None:
        wanted[_plot_form(plot)] = plot
    paths: dict[str, Path] = {}
    for form, path in wanted.items():
        if path is not None:
            paths[form] = check_output(path, *_KINDS[form], paths.values())
    return paths


def checked_plot(path: str) -> Path:
    return check_output(path, *_KINDS[_plot_form(path)])


def _plot_form(path: str) -> str:
    if (suffix := Path(path).suffix[1:].lower()) not in ("png", "svg", "pdf"):
        raise ValueError(f"--plot needs a name that ends in .png, .svg or .pdf: {path}")
    require_extra("plot", "matplotlib")
    return suffix


def save_report(report: Report, form: str, path: Path) -> Path:
    """An interrupted report never replaces a file: it goes beside it. Returns where it went."""
    if report.interrupted and path.exists():
        path = _unused(path.with_suffix(f".partial{path.suffix}"))
    check_output(path, *_KINDS[form])  # a file may have come there during the run
    if form in ("json", "csv"):
        write_atomically(path, report.to_json() if form == "json" else report.to_csv())
    else:
        with replacing(path) as scratch:
            report.plot().savefig(scratch, dpi=150, format=form)
    return path


def save_fault(record: Record, label: str) -> str:
    """Save a fault's record in the working folder. Returns the end of a sentence about it."""
    name = re.sub(r"\W+", "-", label, flags=re.ASCII)[-60:].strip("-")
    try:
        record.save(path := _unused(Path(f"arena-fault-{name}.json")))
    except (OSError, ValueError) as error:
        return f"could not be saved: {error}"
    return f"is saved as {path}"


def _unused(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not each.exists())
