"""Files of synonyms, as other engines, spreadsheets and people write them."""

import pytest

from eliteness import InputError, read_synonyms

BOTH_WAYS = {"car": ["auto", "motor car"], "auto": ["car", "motor car"], "motor car": ["car", "auto"]}
ONE_WAY = {"car": ["auto", "motor car"]}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        (path := tmp_path / "synonyms.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_synonyms(path)

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        "car, auto, motor car",
        "\ufeff# Vehicles, mostly\r\n\r\n  // old\r\ncar,auto,motor  car,  # a note, too\r\nalone\r\n",
        "car\tauto\tmotor car\n".encode("utf-16"),
        'sep=;\nOur synonyms;;\n;;\nWord;Synonym 1;Synonym 2\n"car";"auto";"motor car"\n;;\n',
        'term,synonyms\ncar,"auto, motor car"\n',
        "word,synonyms\ncar,auto|motor car\n",
        '"car, auto, motor car"\n',
        'id\tTerm\tSynonyms\tNotes\n1\tcar\t"auto\nmotor car"\tsince May, 2020\n',
        "car = auto = motor car",
        '[["car", "auto", "motor car"]]',
        '["car", "auto", "motor car"]\n["alone"]\n',
        '{"type": "synonym", "synonyms": ["car, auto, motor car"]}',
        '[{"objectID": "1", "type": "synonym", "synonyms": ["car", "auto", "motor car"]}]',
    ],
)
def test_groups(read, content):
    assert read(content) == BOTH_WAYS


@pytest.mark.parametrize(
    "content",
    [
        "car => auto, motor car",
        "car=>car,auto\ncar -> motor car\n",
        "car: auto, motor car",
        '{"car": ["auto", "motor car"]}',
        '// Vehicles\n{"car": "auto, motor car"}',
        '{"synonyms": {"car": ["auto", "motor car"]}}',
        '{"root": "car", "synonyms": ["auto"]}\n{"input": "car", "synonyms": ["motor car"]}\n',
    ],
)
def test_rules_that_work_one_way(read, content):
    assert read(content) == ONE_WAY


def test_signs_inside_words(read):
    assert read('c#, f# => 1\\,000, "Paris, TX", x-ray') == {
        key: ["1,000", "Paris, TX", "x-ray"] for key in ("c#", "f#")
    }
    assert read("word, term") == {"word": ["term"], "term": ["word"]}
    assert read("# None yet\n") == read("") == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a, b\ncar auto vehicle\n", "line 2: 'car auto vehicle' is not like"),
        ("a => b => c", "line 1"),
        ("\na =>", "line 2"),
        ('{\n"car": ["auto",]}', "line 2: this is not JSON"),
        ('{"car": [1]}', "the synonyms of 'car' must be"),
        ("[1]", "expected lists of words"),
        ("[" * 100_000, "nested too deeply"),
        (f"[{'1' * 5000}]", "too long a number"),
        (",".join(map(str, range(1001))), "at most 1,000,000 pairs"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(read, content, message):
    with pytest.raises(InputError, match=rf"synonyms\.txt: .*{message}"):
        read(content)
