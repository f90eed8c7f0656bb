import json
from dataclasses import asdict

from roomest.blind.model import load_model
from roomest.training.recipe import PRESETS


def test_the_refine_and_finish_presets_are_what_made_the_shipped_model():
    last_stage = load_model().recipe
    for name, stage in ("finish", last_stage), ("refine", last_stage["start_from"]):
        preset = json.loads(json.dumps(asdict(PRESETS[name])))
        assert {key: stage[key] for key in preset} == preset
