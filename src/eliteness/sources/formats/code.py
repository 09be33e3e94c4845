"""Reading source code, in which each definition is a section.

Definitions are recognised by their first line and their indentation. That serves every language with no parser, and a
definition that is missed only makes a passage longer.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from eliteness.sources.formats.passages import Line, Prose
from eliteness.sources.io.decoding import Text

SUFFIXES = (
    ".py .pyi .pyw .pyx .pxd .c .h .cc .cpp .cxx .hh .hpp .hxx .cu .m .mm .cs .fs .vb .java .kt .kts .scala .groovy "
    ".gradle .js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .go .rs .zig .nim .d .swift .dart .rb .php .pl .pm "
    ".lua .r .jl .ex .exs .erl .hs .ml .mli .clj .el .lisp .scm .tcl .f .f90 .pas .sol .v .sv .asm .s .sh .bash .zsh "
    ".fish .ps1 .bat .cmd .sql .proto .graphql .css .scss .less .tf .nix .cmake .mk .toml .yaml .yml .ini .cfg"
)
_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\([\w ]+\))?|public|private|protected|internal|static|final|abstract|sealed|"
    r"open|override|partial|data|case|async|suspend|unsafe|const|extern|inline|local|typedef)[ ]+)*"
)
_KEYWORDS = (
    "class|struct|enum|union|interface|trait|protocol|extension|record|object|module|namespace|type|impl|"
    "def|defp|defmodule|fn|fun|func|function|sub|proc|macro_rules!"
)
# A signature has a type before the name or a brace after it, and does not end as a call or a declaration does.
_NOT_A_SIGNATURE = r"(?!(?:if|else|for|foreach|while|do|switch|case|catch|return|new|throw|await|with|using|lock)\b)"
_DEFINITION = re.compile(
    rf"""{_MODIFIERS}(?P<keyword>{_KEYWORDS})(?:\*|<[^>]*>)?[ ]+(?:\([^()]*\)[ ]*)?(?:<[^>]*>[ ]*)?(?:class[ ])?
        (?P<name>[^\W\d][\w$]*(?:(?:\.|::)\w+)*[?!]?)
        (?=[ ]*(?:[(<\[{{:=]|$)|[ ](?:extends|implements|struct|interface|for|do|where|final)\b)
    | {_MODIFIERS}(?:const|let|var)[ ]+(?P<assigned>[\w$]+)[ ]*(?::[^=]+)?=[ ]*(?:async[ ]*)?(?:function\b|[^=]*=>)
    """,
    re.VERBOSE,
)
_SIGNATURE = re.compile(
    rf"{_NOT_A_SIGNATURE}(?:(?:[\w:<>,\[\]?*&]++ ++)+[*&]*(?=[^;=]*[({{),]$)|(?=[^=]*\)(?:: [^=]*)? *\{{$))"
    rf"{_NOT_A_SIGNATURE}(?P<name>[^\W\d][\w:~$]*) ?\((?!.*(?:=>|function\b|;$))"
)
_BARE_SIGNATURE = re.compile(r"(?P<name>[^\W\d][\w:~]*) ?\([\w *]*\w[ *]+\w[^;=\"]*[,)]$")
_WITH_SIGNATURES = re.compile(r"\.(?:c|h|cc|hh|[ch]pp|[ch]xx|cu|cs|java|groovy|dart|d|[cm]?[jt]sx?|sh|bash|zsh)")
_PREAMBLE = re.compile(r"[#@]|//|/\*|\*[ /]|\*$|--|;;|\[[A-Z].*\]$|template\b")
_CONTINUATION = re.compile(r"[)\]{}#]|end\b|where\b|\w+:$")
_TEST = re.compile(r"(?:^|[/_.-])(?:tests?|spec)[/_.-]|Tests?\.")
_NAMED_AFTER_FOLDER = ("__init__", "index", "mod")
_LONGEST_DEFINITION, _LONGEST_PREAMBLE = 300, 100
_CONTAINER = re.compile("class|struct|enum|interface|trait|protocol|extension|record|object|.*module|namespace|impl")


def read_code(text: Text, suffix: str) -> Prose:
    lines = _lines_of_code(text.lines(), bool(_WITH_SIGNATURES.fullmatch(suffix)), suffix.startswith(".p"))
    path = PurePosixPath((text.name or "").removesuffix(".gz"))
    module = path.parent.name if path.stem in _NAMED_AFTER_FOLDER else path.stem
    # Tests are named after what they test, and would otherwise outrank it.
    return Prose(lines, "line", {"is_code": True}, is_verbatim=True, module=None if _TEST.search(str(path)) else module)


def _definition(code: str, has_signatures: bool, indent: int) -> tuple[str, bool] | None:
    """Return the heading for a line that starts a definition, and whether that can hold other definitions."""
    if len(code) > _LONGEST_DEFINITION:
        return None
    if (match := _DEFINITION.match(code)) and not (has_signatures and code.endswith(";")):
        keyword = match["keyword"] or ""
        return f"{keyword} {match['name'] or match['assigned']}".lstrip(), bool(_CONTAINER.fullmatch(keyword))
    if has_signatures and "(" in code:
        match = _SIGNATURE.match(code) or (None if indent else _BARE_SIGNATURE.match(code))
        return (match["name"], False) if match else None
    return None


def _lines_of_code(lines: Iterable[tuple[int, str]], has_signatures: bool, has_docstrings: bool) -> Iterator[Line]:
    """Yield the lines that are not blank. A definition's heading goes to the first of its comments and decorators."""
    preamble: list[Line] = []
    enclosing: list[tuple[int, bool]] = []  # These are the indent of each open definition, and if it is a container.
    previous_number, is_in_string = 0, False
    for number, text in lines:
        if not (code := text.strip()):
            continue
        line, previous_number = Line(number, text, number > previous_number + 1), number
        if line.starts_paragraph or len(preamble) > _LONGEST_PREAMBLE:
            yield from preamble
            preamble.clear()
        preamble.append(line)
        was_in_string = is_in_string
        is_in_string ^= has_docstrings and (code.count('"""') + code.count("'''")) % 2 == 1
        if not was_in_string:
            if _PREAMBLE.match(code):
                continue
            indent, depth = text.index(code[0]), len(enclosing)
            while enclosing and indent <= enclosing[-1][0] and not _CONTINUATION.match(code):
                enclosing.pop()
            # What a function defines inside itself stays with it.
            found = _definition(code, has_signatures, indent) if not enclosing or enclosing[-1][1] else None
            if found or len(enclosing) < depth:
                heading = found[0] if found else ""
                preamble[0] = preamble[0]._replace(starts_paragraph=True, heading=heading, level=len(enclosing) + 1)
                enclosing += [(indent, found[1])] if found else []
        yield from preamble
        preamble.clear()
    yield from preamble
