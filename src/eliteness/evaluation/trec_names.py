"""Translating trec_eval's names of measures, both those that it takes (`P.5,10`) and those that it prints (`P_5`)."""

import re

_PLAIN = {
    "num_q": "NumQ",
    "num_rel": "NumRel",
    "num_rel_ret": "NumRelRet",
    "num_ret": "NumRet",
    "recip_rank": "RR",
    "set_f": "SetF",
    "set_map": "SetAP",
    "set_p": "SetP",
    "set_recall": "SetR",
    "set_relative_p": "SetRelP",
}
_CUTOFFS = "5,10,15,20,30,100,200,500,1000"
# Each has a pattern for our name, and the values that trec_eval takes if it is given none.
# A name that ir-measures also has keeps needing a value, so that a forgotten cutoff is an error.
_WITH_VALUES = {
    "iprec_at_recall": ("IPrec@{}", "0.0,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1.0"),
    "map_cut": ("AP@{}", _CUTOFFS),
    "ndcg_cut": ("nDCG@{}", _CUTOFFS),
    "p": ("P@{}", ""),
    "recall": ("R@{}", ""),
    "set_f": ("SetF(beta={})", ""),
    "success": ("Success@{}", ""),
}
_NAME = re.compile(rf"({'|'.join(_WITH_VALUES)})(?:[._]([\d.,]{{1,200}}))?")


def from_trec_eval(name: str) -> list[str]:
    """Return the measures that a name stands for. Any name that is not trec_eval's alone is returned as it is."""
    folded = name.strip().lower()
    if folded in _PLAIN:
        return [_PLAIN[folded]]
    if not (match := _NAME.fullmatch(folded)):
        return [name]
    pattern, defaults = _WITH_VALUES[match[1]]
    return [pattern.format(value) for value in (match[2] or defaults).split(",")]
