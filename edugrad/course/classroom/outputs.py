"""The files that one run of `edugrad grade` writes, and which of them it has written so far."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence
from pathlib import Path

from edugrad._runtime.atomic_files import write_atomically
from edugrad.course.classroom import feedback, rows, spreadsheets
from edugrad.course.classroom.gradebook import Gradebook


class Outputs:
    def __init__(self, csv: Path | None, gradebook: Path | None, gradescope: Path | None) -> None:
        self.csv, self.gradebook, self.gradescope = csv, gradebook, gradescope
        self.summary = gradebook and gradebook.with_name(f"{gradebook.stem}-summary.txt")
        self.feedback = gradebook and gradebook.with_name(f"{gradebook.stem}-feedback")
        self.places = list(filter(None, [csv, gradebook, self.summary, self.feedback, gradescope]))
        self.is_for_one_student = gradescope is not None and gradescope.suffix.lower() == ".json"
        self.planned, self.written = (
            collections.Counter[Path](),
            collections.Counter[Path](),
        )  # files, by place

    def clash(self, inputs: Sequence[Path]) -> str:
        """Why these places will not do, or nothing."""
        resolved = [place.resolve() for place in self.places]
        for place, path in zip(self.places, resolved):
            if resolved.count(path) > 1:
                return f"{place} is named for two outputs."
            if any(each.resolve().is_relative_to(path) for each in inputs) or ".ipynb" in path.name.lower():
                return f"{place} is, or holds, something to be graded. Write the results elsewhere."
        return ""

    def write(self, listed: Sequence[rows.Row], book: Gradebook) -> list[str]:
        """The result tells of each place that could not be written. The others still are."""
        files = list(self._files(listed, book))
        self.planned.update(place for place, _, _ in files)
        failures = {}
        for place, path, content in files:
            try:
                write_atomically(path, content)
                self.written[place] += 1
            except OSError as error:  # as when a spreadsheet has it open
                failures[place] = (
                    f"{path} could not be written, so the results are above: {error.strerror or error}"
                )
        return list(failures.values())

    def results(self) -> str:
        return f"The results are in {', '.join(map(str, self.places))}."

    def state(self) -> str:
        """What was written and what was not, for a run that did not end well."""
        lines = ["Not all was written." if self.written else "No marks were written."]
        for place in self.places:
            done, planned = self.written[place], self.planned[place]
            if not done:
                lines.append(
                    f"{place} was not written" + (": it is from an earlier run." if place.exists() else ".")
                )
            elif done < planned:
                lines.append(
                    f"{place} has {done} of its {planned} new files. Any others are from an earlier run."
                )
            else:
                lines.append(f"{place} was written.")
        return "\n".join(lines)

    def _files(self, listed: Sequence[rows.Row], book: Gradebook) -> Iterator[tuple[Path, Path, bytes]]:
        """The place, the path and the content of each."""
        named = list(zip(feedback.file_names(book), book.records))
        if self.csv:
            yield self.csv, self.csv, spreadsheets.file_content(rows.as_table(listed), self.csv)
        if self.gradebook and self.summary and self.feedback:
            yield self.gradebook, self.gradebook, spreadsheets.file_content(book.as_table(), self.gradebook)
            yield self.summary, self.summary, (feedback.summary(book) + "\n").encode()
            for name, record in named:
                yield self.feedback, self.feedback / f"{name}.txt", feedback.as_text(record, book).encode()
        if self.gradescope:
            for name, record in named:
                path = self.gradescope if self.is_for_one_student else self.gradescope / f"{name}.json"
                yield self.gradescope, path, feedback.for_gradescope(record, book).encode()
