"""Sentences for people, in both of evalnb's languages."""

from collections.abc import Iterable
from typing import Literal

import msgspec

Language = Literal["en", "zh"]


class Text(msgspec.Struct, frozen=True):
    """Plain text in English and Chinese, written side by side so that neither falls behind."""

    en: str
    zh: str

    def in_language(self, language: Language) -> str:
        """The text for one reader."""
        return self.zh if language == "zh" else self.en

    def __str__(self) -> str:
        return self.en


def joined(sentences: Iterable[Text]) -> Text:
    """Several sentences as one paragraph."""
    parts = [sentence for sentence in sentences if sentence.en]
    return Text(" ".join(part.en for part in parts), "".join(part.zh for part in parts))
