"""The files that people type: reading one into a `Description`, and changing values in one without losing the rest."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from pace_core.description import Description, first_problem
from pace_core.errors import PaceError
from pace_core.files import atomic

Kind = TypeVar("Kind", bound=Description)
MAX_BYTES = 64_000
MAX_VALUES = 10_000
"""With every alias expanded."""
_INDENT = re.compile(rb"^[ \t]+", re.MULTILINE)
_EMPTY = ("", "~", "null", "Null", "NULL")


def read_yaml(kind: type[Kind], path: Path) -> Kind:
    """A key with no value counts as left out."""
    # Every value is read as text and typed by its field, so that a serial keeps its zeros and 1e-3 is a number.
    tree = _load(YAML(typ="base", pure=True), path)
    try:
        return kind.model_validate(_without_empty_keys(tree, iter(range(MAX_VALUES))))
    except (StopIteration, RecursionError):
        raise PaceError(f"{path} holds more than {MAX_VALUES} values, or an alias of itself") from None
    except ValidationError as error:
        raise PaceError(f"{path}: {_explain(kind, error)}") from error


def update_yaml(kind: type[Description], path: Path, changes: Mapping[str, Any]) -> None:
    """Set values by their dotted keys, keeping comments and order. A result that is no valid `kind` is not written."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 120
    tree = _load(yaml, path)
    for key, value in changes.items():
        _set(tree, key.split("."), value)
    with atomic(path.resolve()) as scratch:
        yaml.dump(tree, scratch)
        read_yaml(kind, scratch)


def _load(yaml: YAML, path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise PaceError(f"{path} is over {MAX_BYTES // 1000} kB, which no settings file needs")
        # YAML allows neither tabs nor the no-break spaces of text that was pasted from a web page.
        spaced = content.replace("\u00a0".encode(), b" ")
        tree = yaml.load(_INDENT.sub(lambda indent: indent[0].expandtabs(2), spaced))
    except OSError as error:
        raise PaceError(f"cannot read {path}: {error.strerror}") from error
    except RecursionError:
        raise PaceError(f"{path} is nested too deeply") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        reason = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else "save it as UTF-8"
        raise PaceError(f"{path} is not valid YAML: {reason}") from error
    if not isinstance(tree, dict):
        raise PaceError(f"{path} must hold lines of the form `key: value`")
    return tree


def _without_empty_keys(value: Any, budget: Any) -> Any:
    next(budget)
    if isinstance(value, dict):
        return {key: _without_empty_keys(each, budget) for key, each in value.items() if each not in _EMPTY}
    return [_without_empty_keys(each, budget) for each in value] if isinstance(value, list) else value


def _set(tree: dict[str, Any], keys: list[str], value: Any) -> None:
    for key in keys[:-1]:
        if tree.get(key) is None:
            _put(tree, key, {})
        tree = tree[key]
    if isinstance(value, Mapping):
        for key, each in value.items():
            _set(tree, [keys[-1], key], each)
        return
    if isinstance(value, list | tuple):
        value = CommentedSeq(value)
        value.fa.set_flow_style()
    _put(tree, keys[-1], value)


def _put(tree: dict[str, Any], key: str, value: Any) -> None:
    if isinstance(tree, CommentedMap) and key not in tree:
        # The comment that heads the next section is stored with the last key, so that key must stay last.
        tree.insert(max(len(tree) - 1, 0), key, value)
    else:
        tree[key] = value


def _explain(kind: type[BaseModel], error: ValidationError) -> str:
    """A mistyped key comes first, since it often explains a missing one."""
    for problem in error.errors():
        if problem["type"] == "extra_forbidden":
            *sections, key = map(str, problem["loc"])
            nearest = difflib.get_close_matches(key, _keys(kind, sections), n=1, cutoff=0)
            return f"unknown key {'.'.join([*sections, key])}" + "".join(f"; did you mean {each}?" for each in nearest)
    return first_problem(error)


def _keys(kind: Any, sections: list[str]) -> list[str]:
    """The keys that are allowed under `sections`."""
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return [key for each in get_args(kind) for key in _keys(each, sections)]
    if sections and sections[0] in kind.model_fields:
        return _keys(kind.model_fields[sections[0]].annotation, sections[1:])
    return list(kind.model_fields)
