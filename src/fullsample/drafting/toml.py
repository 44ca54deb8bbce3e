"""Write a section of a wave file, with comments."""

import json
import re
import textwrap
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field


def value(item: object) -> str:
    if isinstance(item, Mapping):
        return "{ " + ", ".join(f"{_key(k)} = {value(v)}" for k, v in item.items()) + " }"
    if isinstance(item, list | tuple):
        return "[" + ", ".join(map(value, item)) + "]"
    return json.dumps(item, ensure_ascii=False).replace("\x7f", "")


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_]+", name) else value(name)


def comment(text: str) -> list[str]:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.wrap(printable, 100, initial_indent="# ", subsequent_indent="#   ")


@dataclass
class DraftSection:
    title: str
    lines: list[str] = field(default_factory=list)

    def state(self, key: str, item: object) -> None:
        self.lines.append(f"{key} = {value(item)}")

    def guess(self, key: str, item: object, why: str = "") -> None:
        if not item:
            return
        mark = f"  # GUESS{f': {why}' if why else ''}"
        if key == "variable" and isinstance(item, list) and len(value(item)) > 80:
            rows = (value(item[at : at + 5])[1:-1] for at in range(0, len(item), 5))
            self.lines += [f"{key} = [{mark}", *(f"  {row}," for row in rows), "]"]
        else:
            self.lines.append(f"{key} = {value(item)}{mark}")

    def add(self, key: str, item: str, why: str) -> None:
        """Guess one more item of a list."""
        earlier = [line for line in self.lines if line.startswith(f"{key} = ")]
        self.lines = [line for line in self.lines if line not in earlier]
        self.guess(key, [*tomllib.loads("".join(earlier)).get(key, []), item], why)

    def ask(self, question: str, *answers: tuple[str, object]) -> None:
        """A question, then the lines that answer it, commented out."""
        self.lines += comment(f"QUESTION: {question}")
        self.lines += [f"# {key} = {value(item)}" for key, item in answers]

    def __str__(self) -> str:
        return "\n".join([self.title, *self.lines]).strip()


def entry(key: str, column: str) -> str:
    """`recode.sex`: a key that sets one column's entry, so that another line can set another's."""
    return f"{key}.{_key(column)}"
