"""Reading a study file. Paths in it are relative to itself."""

import difflib
import inspect
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError, create_model

from pcdcube.corpus.lpcc_table import import_table
from pcdcube.corpus.recordings.build import build
from pcdcube.errors import PcdcubeError, listing, require_choice
from pcdcube.store.location import PathLike
from pcdcube.study.design import Method, Settings
from pcdcube.study.designs import DESIGNS

_Label = str | int


def _options_of(reader: Callable[..., Any]) -> type[Settings]:
    """Make the table that takes a reader's keyword options. `vowels` is a key of the study."""
    fields: dict[str, Any] = {
        name: (parameter.annotation, None)
        for name, parameter in inspect.signature(reader).parameters.items()
        if parameter.kind == parameter.KEYWORD_ONLY and name != "vowels"
    }
    return create_model(reader.__name__, __base__=Settings, **fields)


class _Head(Settings):
    design: str
    title: str | None = None
    corpus: str | None = Field(None, min_length=1)
    output: str | None = Field(None, min_length=1)
    vowels: list[str] | None = Field(None, min_length=1)
    figures: list[Literal["png", "pdf", "svg"]] = Field(["png"], min_length=1)
    select: dict[str, _Label | list[_Label]] = Field({})


@dataclass(frozen=True)
class Study:
    """A study file's settings, with its paths resolved."""

    design: str
    title: str
    corpus: str
    output: PathLike
    vowels: list[str] | None
    figures: list[str]
    select: Mapping[str, Any]
    #: The options given in [build] and in [import]; those that name files are Paths.
    reading: Mapping[str, Mapping[str, Any]]
    method: Method


def read_study(
    path: PathLike, *, corpus: PathLike | None = None, output: PathLike | None = None
) -> Study:
    """Check every key of a study file. `corpus` and `output` replace the file's own."""
    file = Path(path).expanduser()
    given = _validated(_parsed(file), file)
    if corpus is None and given.corpus is None:
        raise PcdcubeError(f'{file} names no corpus. Add corpus = "PATH", or give --corpus.')
    method = given.method
    if Path(getattr(method, "bands", "")).suffix[1:].isalpha():  # a band table
        method = method.model_copy(update={"bands": _beside(file, method.bands)})
    return Study(
        design=given.design,
        title=given.title or DESIGNS[given.design].title,
        corpus=str(corpus) if corpus is not None else _beside(file, given.corpus),
        output=output or _beside(file, given.output or f"{file.stem}-results"),
        vowels=given.vowels,
        figures=list(dict.fromkeys(given.figures)),
        select=given.select,
        reading={name: _options(getattr(given, name), file) for name in ("build", "import")},
        method=method,
    )


def _parsed(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise PcdcubeError(f"There is no study file {file}.")
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise PcdcubeError(
            f"{file} is not UTF-8 text, as TOML must be. Save it as UTF-8."
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise PcdcubeError(
            f"{file} is not valid TOML: {error}. Text needs straight quotes, and a path with "
            "backslashes single ones."
        ) from None


def _validated(document: dict[str, Any], file: Path) -> Any:
    if "design" not in document:
        raise PcdcubeError(
            f"{file} has no key design; it has {listing(document) or 'none'}. "
            f"Set design to one of: {listing(DESIGNS)}."
        )
    require_choice(f"The design in {file}", document["design"], list(DESIGNS))
    tables = {
        "build": _options_of(build),
        "import": _options_of(import_table),
        "method": DESIGNS[document["design"]].method,
    }
    fields: dict[str, Any] = {name: (table, table()) for name, table in tables.items()}
    schema = create_model("Study", __base__=_Head, **fields)
    try:
        return schema.model_validate(document, strict=True)
    except ValidationError as error:
        faults = dict(_fault(schema, fault) for fault in reversed(error.errors()))
        raise PcdcubeError(f"{file}: {' '.join(reversed(faults.values()))}") from None


def _fault(table: Any, fault: Mapping[str, Any]) -> tuple[str, str]:
    """Return the key that a fault is about, and a sentence on it."""
    place = list(map(str, fault["loc"]))
    depth = 0
    while depth + 1 < len(place) and _is_table(
        inner := table.model_fields[place[depth]].annotation
    ):
        table, depth = inner, depth + 1
    key = place[depth] + (f" in [{'.'.join(place[:depth])}]" if depth else "")
    if fault["type"] == "extra_forbidden" and place[depth] in _Head.model_fields:
        return key, f"The key {key} belongs at the top of the file, before any table."
    if fault["type"] == "extra_forbidden":
        close = difflib.get_close_matches(place[depth].lower(), table.model_fields, n=1)
        advice = f"did you mean {close[0]}?" if close else f"use {listing(table.model_fields, 20)}."
        return key, f"Unknown key {key}; {advice}"
    wanted = "it should be a table" if fault["type"] == "model_type" else fault["msg"]
    return key, f"{key} is {fault['input']!r}, but {wanted.replace('Input', 'it')}."


def _is_table(annotation: Any) -> bool:
    return inspect.isclass(annotation) and issubclass(annotation, BaseModel)


def _options(table: BaseModel, file: Path) -> dict[str, Any]:
    options = {name: getattr(table, name) for name in sorted(table.model_fields_set)}
    for name in ("speakers", "label_map"):
        if isinstance(options.get(name), str) and "=" not in options[name]:
            options[name] = Path(_beside(file, options[name]))
    return options


def _beside(file: Path, path: str) -> str:
    return path if "://" in path else str(file.parent / Path(path.replace("\\", "/")).expanduser())
