"""The API's requests and responses, and their limits. The classes' names and docstrings appear in /openapi.json."""

from types import GenericAlias
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from eliteness.analysis import analyzer
from eliteness.results import explanation

MAX_QUERY_CHARACTERS = 10_000
MAX_K, MAX_OFFSET, MAX_BATCH = 1000, 100_000, 1000
MAX_HITS, MAX_HITS_WITH_TEXT = 100_000, 1000
# Each of these reads every distinct value of its field.
MAX_SUBSTRING_TESTS = 64
MAX_DOCUMENT_CHARACTERS = 2**28

QueryText = Annotated[str, Field(max_length=MAX_QUERY_CHARACTERS)]
Ids = Annotated[list[str], Field(max_length=MAX_BATCH)]
TypedFilters = Annotated[list[QueryText], Field(max_length=100)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Ranking(Strict):
    model: Annotated[str, Field(max_length=1000)] | None = Field(None, examples=["bm25:k1=1.2,b=0.5", "elite"])
    where: dict[str, Any] | TypedFilters | None = Field(
        None, description="A filter, or conditions as they are typed, such as year>=1960. In a URL, repeat it."
    )
    syntax: bool = Field(False, description='Read "a phrase", +must, -not, field:word, pre* and word^2.')


class Results(Ranking):
    k: int = Field(10, ge=1, le=MAX_K)
    snippets: bool = False
    documents: bool = False


class Search(Results):
    q: QueryText = Field(examples=["wing flutter"])
    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    count: bool = Field(False, description="Also count the documents that match the query's own words.")
    relevant: Ids = Field(default_factory=list, description="Documents known to be relevant.")


class SearchInUrl(Search):
    model_config = ConfigDict(strict=False)

    where: TypedFilters = Field(default_factory=list, description="Such as year>=1960, or JSON.")


class Batch(Results):
    queries: list[QueryText] = Field(max_length=MAX_BATCH)


class Explain(Ranking):
    model_config = ConfigDict(strict=False)

    q: QueryText
    id: str
    where: TypedFilters = []


class NewDocuments(Strict):
    documents: list[str | dict[str, Any]]


class Failure(BaseModel):
    error: str


class Hit(BaseModel):
    id: str
    score: float
    snippet: list[tuple[str, bool]] | None = Field(None, description="Plain texts, each with whether it matches.")
    document: dict[str, Any] | None = None


class Found(BaseModel):
    hits: list[Hit]
    added_terms: dict[str, float] | None = None
    count: int | None = None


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
