"""The API's requests and responses, and their limits. The classes' names and docstrings appear in /openapi.json."""

from types import GenericAlias
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from eliteness.analysis import analyzer
from eliteness.query import arrangement
from eliteness.results import explanation

MAX_QUERY_CHARACTERS = 10_000
MAX_K, MAX_OFFSET, MAX_BATCH = 1000, 100_000, 1000
MAX_HITS, MAX_HITS_WITH_TEXT = 100_000, 1000
# Each of these reads every distinct value of its field.
MAX_SUBSTRING_TESTS = 64
MAX_DOCUMENT_CHARACTERS, MAX_HIGHLIGHTED_CHARACTERS = 2**28, 2**24
MAX_FACETS, MAX_FACET_VALUES, MAX_FACET_VALUES_IN_ALL = 20, 10_000, 200_000
MAX_SYNONYMS, MAX_SYNONYMS_OF_A_WORD = 10_000, 100

QueryText = Annotated[str, Field(max_length=MAX_QUERY_CHARACTERS)]
Ids = Annotated[list[str], Field(max_length=MAX_BATCH)]
ShortText = Annotated[str, Field(max_length=1000)]
TypedFilters = Annotated[list[QueryText], Field(max_length=100)]
SortFields = Annotated[list[ShortText], Field(max_length=arrangement.MAX_SORT_FIELDS)]
FacetFields = Annotated[list[ShortText], Field(max_length=MAX_FACETS)]
FacetRanges = Annotated[dict[str, list[int | float | ShortText] | None], Field(max_length=MAX_FACETS)]
SynonymGroup = Annotated[list[ShortText], Field(max_length=MAX_SYNONYMS_OF_A_WORD)]
SynonymRules = Annotated[list[ShortText], Field(max_length=100)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


# The next two have the options of `Index.search` under the same names. A test holds them to `search/options.py`.
class Ranking(Strict):
    model: ShortText | None = Field(None, examples=["bm25:k1=1.2,b=0.5", "elite"])
    where: dict[str, Any] | TypedFilters | None = Field(
        None, description="A filter, or conditions as they are typed, such as year>=1960. In a URL, repeat it."
    )
    syntax: bool = Field(
        False, description='Read AND, OR, NOT, brackets, "a phrase", +must, -not, field:word and more.'
    )
    match: Literal["any", "all"] = Field("any", description="Whether a hit needs any of the words, or all.")
    typos: bool = Field(False, description="Let a word that the index lacks find near spellings.")
    prefix: bool = Field(False, description="Let the last word find all that start with it.")
    synonyms: dict[ShortText, ShortText | SynonymGroup] | list[SynonymGroup] | SynonymRules | None = Field(
        None, description="For each word, those that it also finds. Or groups of words, or rules such as car => cab."
    )
    relevant: Ids = Field(default_factory=list, description="Documents known to be relevant.")
    boost: ShortText | None = Field(
        None, description="A field, log(field) or decay(field, 30d), to multiply scores by."
    )


class Results(Ranking):
    k: int = Field(10, ge=0, le=MAX_K, description="The most hits to give. It may be 0 only with facets.")
    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    sort: ShortText | SortFields | None = Field(None, description="Fields to order by, with - for descending order.")
    collapse: ShortText | None = Field(None, description="A field of which each value keeps only its first hit.")
    facets: ShortText | FacetRanges | Annotated[list[ShortText | FacetRanges], Field(max_length=MAX_FACETS)] | None = (
        Field(None, description="Fields to count the matches by. year=1960,1970 counts in ranges.")
    )
    facet_values: int = Field(1000, ge=1, le=MAX_FACET_VALUES, description="The most values to give of each facet.")
    snippets: bool = False
    highlights: bool = False
    lines: bool = False
    documents: bool = False
    total: bool = Field(False, description="Also count all the matches. A request for facets always does.")


class Search(Results):
    q: QueryText | None = Field(None, description="Without it, every document matches.", examples=["wing flutter"])
    count: bool = Field(False, description="Also count the documents that match the query's own words.")


class InUrl(Strict):
    """A URL has only texts, and repeats a parameter to make a list."""

    model_config = ConfigDict(strict=False)

    where: TypedFilters = Field(default_factory=list, description="Such as year>=1960, or JSON.")


class RankingInUrl(InUrl):
    synonyms: SynonymRules = Field(default_factory=list, description="Such as car,automobile or car=>cab, or JSON.")


class SearchInUrl(RankingInUrl, Search):  # type: ignore[misc]
    model_config = ConfigDict(strict=False)

    sort: SortFields = Field(default_factory=list, description="Fields to order by, with - for descending order.")
    facets: FacetFields = Field(  # type: ignore[assignment]
        default_factory=list, description="Such as section, or year=1960,1970 for ranges."
    )


class Batch(Results):
    queries: list[QueryText | None] = Field(max_length=MAX_BATCH)


class Explain(Ranking):
    q: QueryText | None = None
    id: str


class ExplainInUrl(RankingInUrl, Explain):  # type: ignore[misc]
    model_config = ConfigDict(strict=False)


class Correct(InUrl):
    q: QueryText


class Suggest(Correct):
    k: int = Field(10, ge=1, le=MAX_K)


class Deletion(InUrl):
    id: Ids = Field(default_factory=list, description="Give either this or where.")


class Update(Strict):
    id: str | int
    changes: dict[str, Any]


class NewDocuments(Strict):
    documents: list[str | dict[str, Any]]


class Failure(BaseModel):
    error: str


class Line(BaseModel):
    number: int
    column: int
    text: str
    highlights: list[tuple[int, int]]


class Hit(BaseModel):
    id: str
    score: float
    snippet: list[tuple[str, bool]] | None = Field(None, description="Plain texts, each with whether it matches.")
    highlights: dict[str, list[tuple[int, int]]] | None = Field(None, description="Spans, in Unicode code points.")
    line: Line | None = Field(None, description="The best matching line, if the hit is in a text file.")
    document: dict[str, Any] | None = None


class Found(BaseModel):
    hits: list[Hit]
    added_terms: dict[str, float] | None = None
    count: int | None = None
    total: int | None = None
    facets: dict[str, dict[str, int]] | None = None
    facet_values_left_out: dict[str, int] | None = Field(None, description="For each facet that had more values.")


class Suggestions(BaseModel):
    suggestions: list[str]


class Correction(BaseModel):
    correction: str


class FoundForEach(BaseModel):
    results: list[Found]


def _schema_of(result_type: type, **changes: Any) -> Any:
    """Return a Pydantic model with the annotated attributes of one of the library's results."""
    fields: dict[str, Any] = {name: (hint, ...) for name, hint in (get_type_hints(result_type) | changes).items()}
    return create_model(result_type.__name__, **fields)


TermScore, Token = _schema_of(explanation.TermScore), _schema_of(analyzer.Token)
Explanation = _schema_of(explanation.Explanation, terms=GenericAlias(list, TermScore))
Tokens = GenericAlias(list, Token)


class CountTable(BaseModel):
    """Numbers of documents. A cell runs from its count up to the next cell's."""

    counts: list[int]
    observed: list[float]
    one_poisson: list[float]
    mixture: list[float]


class Curves(BaseModel):
    """In a document of average length. The 2-Poisson weight is that of the model two-poisson, without judgments."""

    tf: list[int]
    posterior: list[float]
    two_poisson: list[float]
    bm25: list[float]


class Term(BaseModel):
    term: str
    stem: str
    documents: int
    df: int
    cf: int
    pi: float
    elite_rate: float
    non_elite_rate: float
    log_likelihood: float
    note: str | None
    caveat: str | None
    table: CountTable
    curves: Curves


class Documents(BaseModel):
    documents: dict[str, dict[str, Any]]


class Changed(BaseModel):
    count: int


class Info(BaseModel):
    documents: int
    language: str
    fields: list[str]
    store: bool
    model: str
    models: dict[str, dict[str, float]] = Field(description="Those that this index can use, with their parameters.")


class Health(BaseModel):
    status: str
