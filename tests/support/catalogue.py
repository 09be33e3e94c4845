"""A small catalogue, and for each option of a search a value that changes what `QUERY` finds in it."""

from eliteness import Index

QUERY = "tea AND kettel po"
DOCUMENTS = [
    {"id": "a", "text": "tea", "shop": "north", "price": 4},
    {"id": "b", "text": "green tea pot", "shop": "north", "price": 30},
    {"id": "c", "text": "a kettle for making tea", "shop": "south", "price": 20},
    {"id": "d", "text": "chai spices", "shop": "south", "price": 1},
    {"id": "e", "text": "tea tea cup", "shop": "east", "price": 9},
]
OPTIONS = {
    "where": {"shop": "north"},
    "syntax": True,
    "match": "all",
    "typos": True,
    "prefix": True,
    "synonyms": {"tea": ["chai"]},
    "relevant": ["b"],
    "boost": "log(price)",
    "offset": 1,
    "sort": ["-price"],
    "collapse": "shop",
    "facets": ["shop", "price=5,25"],
}


def catalogue(path=None):
    (index := Index() if path is None else Index.create(path)).add(DOCUMENTS)
    return index


def expected(index, name):
    """Return the ids and scores that the library finds with one option."""
    return [(hit.id, hit.score) for hit in index.search(QUERY, **{name: OPTIONS[name]})]
