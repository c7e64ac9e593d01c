"""How taggers of model format 1 become today's."""

from typing import Any

from pgm_narr.io.migrations import migration
from pgm_narr.propp.format1.text_model import Format1TextModel
from pgm_narr.propp.scheme import SCHEME
from pgm_narr.propp.tagger import Tagger
from pgm_narr.tagging.text_model import WEIGHTS


@migration("propp.Tagger", format=1)
def _tagger(state: dict[str, Any]) -> Tagger:
    encoders, finder, names = state.pop("encoders_"), state.pop("finder_"), list(state["model_"].named_experts)
    text_model = finder and Format1TextModel(encoders, finder, names[: len(names) - len(state["extra"])])
    without = [name for name in WEIGHTS if name in state["without"]]
    return Tagger.from_state(state | {"without": without or (), "scheme_": SCHEME, "text_model_": text_model})
