"""Users' names and ids, made fit for a line of text, a file's name or a spreadsheet's cell."""

import re
import unicodedata
from collections import Counter

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_FORBIDDEN = re.compile(r'[<>:"/\\|?*]|^[.\s]|[.\s]$')  # by Windows too; a leading dot hides the file
_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
_MOST_BYTES = 200  # of 255, which leaves room for a number and an extension

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_TIME = r"\d+:\d+(:\d+)?([.,]\d+)?(Z|[+-][\d:]+)?(\s*[ap]m?)?"
_NOT_TEXT = re.compile(
    rf"""\s*(
        [-=+@'\#＝＋－＠].* | [\t\r].*                                     # a formula, an error, or the mark itself
      | [($€£¥]* [\d.,\ ]*\d[.,]? (e[-+]?\d+)? \ ?[%)$€£¥-]?               # a number
      | (\d+\ )?\d+/\d+ | \d\d?[-.]\d{{4}}                                 # a fraction, or a month
      | \d{{1,4}}[-/.]\d\d?([-/.]\d{{1,4}})? ([T\ ]{_TIME})?               # a date
      | (\d{{1,4}}[-/.\ ]*)?{_MONTH}[-/.,\ ]*\d{{1,4}}([-/.,\ ]+\d{{1,4}})? | \d{{1,4}}[-/.\ ]*{_MONTH}
      | {_TIME} | \d\d?\ ?[ap]m
      | true | false | n/?a | <na> | nan | null | none | inf | infinity    # pandas changes these too
    )\s*""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def one_line(text: str) -> str:
    """Without control characters, or bytes that were not UTF-8."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def cell(text: str) -> str:
    """With a leading apostrophe if a spreadsheet would run or convert it. Removing one gives `text` back."""
    return f"'{text}" if _NOT_TEXT.fullmatch(text) else text


def tab_cell(text: str) -> str:
    """For a table with tabs and no quoting, in which a spreadsheet would still take a leading quote for quoting."""
    return f"'{text}" if text.startswith('"') else cell(text)


class FileNames:
    """Names for one folder that are valid on any system, and differ even where case and accents' coding do not."""

    def __init__(self) -> None:
        self._uses = Counter[str]()

    def new(self, text: str) -> str:
        short = unicodedata.normalize("NFC", one_line(text)).encode()[:_MOST_BYTES].decode(errors="ignore")
        name = stem = _DEVICE.sub(r"\1_", _FORBIDDEN.sub("_", short))
        while name.casefold() in self._uses:
            self._uses[stem.casefold()] += 1
            name = f"{stem}-{self._uses[stem.casefold()]}"
        self._uses[name.casefold()] = 1
        return name
