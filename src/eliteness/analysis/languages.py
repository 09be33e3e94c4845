"""What each language sets: its stemmer, its casing rules and what its accents mean."""

import re
from typing import NamedTuple

from eliteness._util.arguments import show
from eliteness.errors import ArgumentError


class Language(NamedTuple):
    codes: str
    """Its ISO 639 codes and other names, separated by spaces."""
    is_stemmed: bool = True
    stems_accented: bool = True
    """Whether accents are folded after stemming. If they are folded first, a word has one stem with or without them."""
    endings: str = ""
    """If accents are folded first, these are the endings that the stemmer knows only with their accents."""
    folds_accents: bool = True
    has_dotless_i: bool = False


def _folded_first(codes: str, endings: str = "") -> Language:
    return Language(codes, stems_accented=False, endings=endings)


LANGUAGES = {
    "arabic": _folded_first("ar ara"),
    "armenian": Language("hy hye arm"),
    "basque": _folded_first("eu eus baq"),
    "catalan": Language("ca cat"),
    "chinese": Language("zh zho chi cmn yue", is_stemmed=False),
    "czech": Language("cs ces cze"),
    "danish": Language("da dan"),
    "dutch": _folded_first("nl nld dut"),
    "dutch_porter": _folded_first(""),
    "english": _folded_first("en eng"),
    "esperanto": Language("eo epo"),
    "estonian": Language("et est"),
    "finnish": Language("fi fin"),
    "french": _folded_first("fr fra fre", "ée ées ité ités ière ières ièrement èrement èrent âmes âtes"),
    "german": _folded_first("de deu ger"),
    "greek": _folded_first("el ell gre"),
    "hindi": _folded_first("hi hin"),
    "hungarian": Language("hu hun"),
    "indonesian": _folded_first("id ind"),
    "irish": Language("ga gle"),
    "italian": _folded_first("it ita", "ità erà irà erò irò"),
    "japanese": Language("ja jpn", is_stemmed=False),
    "korean": Language("ko kor", is_stemmed=False),
    "lithuanian": Language("lt lit"),
    "nepali": _folded_first("ne nep"),
    "norwegian": Language("no nb nn nor nob nno"),
    "persian": _folded_first("fa fas per farsi"),
    "polish": Language("pl pol"),
    "porter": _folded_first(""),
    "portuguese": _folded_first(
        "pt por", "ação ações ução uções ência ências ância ável ível ávamos íamos arão erão irão"
    ),
    "romanian": Language("ro ron rum"),
    "russian": _folded_first("ru rus"),
    "serbian": Language("sr srp"),
    "sesotho": _folded_first("st sot"),
    "spanish": _folded_first(
        "es spa", "ía ías ían íamos íais ió áis éis ábamos áramos ásemos iéramos iésemos arán erán irán"
    ),
    "swedish": Language("sv swe"),
    "tamil": _folded_first("ta tam"),
    "thai": Language("th tha", is_stemmed=False),
    "turkish": Language("tr tur", has_dotless_i=True),
    "vietnamese": Language("vi vie", is_stemmed=False, folds_accents=False),
    "yiddish": Language("yi yid"),
}
_WITH_DECIMAL_POINT = "arabic chinese english hindi irish japanese korean nepali persian porter sesotho tamil thai"
WITH_DECIMAL_COMMA = frozenset(LANGUAGES).difference(_WITH_DECIMAL_POINT.split())
"""The languages in which 10.000 is ten thousand."""
_NAMES = {code: name for name, language in LANGUAGES.items() for code in (name, *language.codes.split())}


def language_named(name: object) -> str:
    """Return a language's key, given its name, its code, or a code with a region, such as pt-BR."""
    spelling = name.strip().lower() if isinstance(name, str) else ""
    if found := _NAMES.get(spelling) or _NAMES.get(re.split("[-_]", spelling)[0]):
        return found
    raise ArgumentError(f"unknown language {show(name)}; choose an ISO code, or one of {', '.join(LANGUAGES)}")
