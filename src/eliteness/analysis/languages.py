"""What each language sets: its stemmer, its casing rules and what its accents mean."""

import re
from typing import NamedTuple

from eliteness._util.arguments import show
from eliteness.errors import ArgumentError


class Language(NamedTuple):
    codes: str
    """ISO 639, and other names."""
    is_stemmed: bool = True
    stems_accented: bool = True
    """The stemmer needs the accents, which are folded after it. If not, a word has one stem with or without them."""
    endings: str = ""
    """Where accents are folded first: the endings that the stemmer knows only with their accents."""
    folds_accents: bool = True
    has_dotless_i: bool = False


def _plain(codes: str, endings: str = "") -> Language:
    return Language(codes, stems_accented=False, endings=endings)


LANGUAGES = {
    "arabic": _plain("ar ara"),
    "armenian": Language("hy hye arm"),
    "basque": _plain("eu eus baq"),
    "catalan": Language("ca cat"),
    "chinese": Language("zh zho chi cmn yue", is_stemmed=False),
    "czech": Language("cs ces cze"),
    "danish": Language("da dan"),
    "dutch": _plain("nl nld dut"),
    "dutch_porter": _plain(""),
    "english": _plain("en eng"),
    "esperanto": Language("eo epo"),
    "estonian": Language("et est"),
    "finnish": Language("fi fin"),
    "french": _plain("fr fra fre", "ée ées ité ités ière ières ièrement èrement èrent âmes âtes"),
    "german": _plain("de deu ger"),
    "greek": _plain("el ell gre"),
    "hindi": _plain("hi hin"),
    "hungarian": Language("hu hun"),
    "indonesian": _plain("id ind"),
    "irish": Language("ga gle"),
    "italian": _plain("it ita", "ità erà irà erò irò"),
    "japanese": Language("ja jpn", is_stemmed=False),
    "korean": Language("ko kor", is_stemmed=False),
    "lithuanian": Language("lt lit"),
    "nepali": _plain("ne nep"),
    "norwegian": Language("no nb nn nor nob nno"),
    "persian": _plain("fa fas per farsi"),
    "polish": Language("pl pol"),
    "porter": _plain(""),
    "portuguese": _plain("pt por", "ação ações ução uções ência ências ância ável ível ávamos íamos arão erão irão"),
    "romanian": Language("ro ron rum"),
    "russian": _plain("ru rus"),
    "serbian": Language("sr srp"),
    "sesotho": _plain("st sot"),
    "spanish": _plain("es spa", "ía ías ían íamos íais ió áis éis ábamos áramos ásemos iéramos iésemos arán erán irán"),
    "swedish": Language("sv swe"),
    "tamil": _plain("ta tam"),
    "thai": Language("th tha", is_stemmed=False),
    "turkish": Language("tr tur", has_dotless_i=True),
    "vietnamese": Language("vi vie", is_stemmed=False, folds_accents=False),
    "yiddish": Language("yi yid"),
}
_NAMES = {code: name for name, language in LANGUAGES.items() for code in (name, *language.codes.split())}


def language_named(name: object) -> str:
    """From a name, a code, or a code with a region, such as pt-BR."""
    spelling = name.strip().lower() if isinstance(name, str) else ""
    if found := _NAMES.get(spelling) or _NAMES.get(re.split("[-_]", spelling)[0]):
        return found
    raise ArgumentError(f"unknown language {show(name)}; choose an ISO code, or one of {', '.join(LANGUAGES)}")
