import runpy
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from huggingface_hub import DatasetCard, ModelCard
from markdown_it import MarkdownIt
from sample_fingerprint import BENIGN, sample_fingerprint

from cotsrf_hub.fingerprint import Calibration, ErrorRate, StressResult
from cotsrf_hub.hub.cards import dataset_card, model_card
from cotsrf_hub.hub.plots import score_plot
from cotsrf_hub.hub.reserve import commitment
from cotsrf_hub.records import ModelFacts

ID, PIN = "me/source_fingerprint", "ab" * 20
SVG = "{http://www.w3.org/2000/svg}"


def parsed(card):
    """The structure of a card's body, and its text."""
    blocks = MarkdownIt("js-default", {"html": True}).parse(ModelCard(card).text)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    text = "\n".join(token.content for token in tokens if token.type != "inline")
    return [token.type for token in tokens], text


def test_the_model_card_states_the_recorded_facts():
    fp = sample_fingerprint()
    card = model_card(fp, ID, PIN)
    _, text = parsed(card)
    for fact in (
        *(fp.manifest.source.revision, *BENIGN, *fp.manifest.notes, commitment(fp), PIN),
        *("above 0.62", "below 0.35", "0.0% to 84.2%", "2 held-out benign models", "0.7, 1.5"),
        *("torch: 2.13.0", "sibling", "distilled", "Independence", f'fingerprint = "{ID}"'),
        "1 of 20 held-out sets of replies",
    ):
        assert fact in text
    data = ModelCard(card).data
    assert (data.datasets, data.base_model) == ([ID], None)
    assert data["cotsrf"]["dataset_commit"] == PIN
    assert data.eval_results[1].metric_name == "missed_copy over 20 held-out sets of replies"
    assert "cotsrf-source:maker/source-7b" in data.tags
    assert [
        (r.metric_type, r.metric_value, r.metric_args["high_95"]) for r in data.eval_results
    ] == [
        ("false_match", 0.0, 0.842),
        ("missed_copy", 0.05, 0.249),
    ]


def test_a_card_claims_nothing_that_was_not_recorded():
    fp = replace(sample_fingerprint(calibration=Calibration(1, 0)), reserve=None)
    card = model_card(fp, ID)
    assert "No error rate was measured" in card
    assert "reserve" not in card and "dataset" not in card and "model-index" not in card
    assert "Under attack" not in card


def test_stress_results_form_a_table():
    stress = (
        StressResult("lora:8", "no_match", 0.312, 16),
        StressResult("strip", "match", None, 8, "related"),
    )
    _, text = parsed(model_card(sample_fingerprint(stress=stress), ID))
    cells = [line for line in text.splitlines() if line]
    start = cells.index("lora:8")
    assert cells[start : start + 8] == [
        *("lora:8", "no_match", "0.31", "16"),
        *("strip", "match (related)", "no score", "8"),
    ]


@pytest.mark.parametrize("method", ["cot", "paper"])
def test_only_the_default_methods_card_claims_a_likelihood_ratio_and_a_relation(method):
    card = model_card(sample_fingerprint(method=method), ID)
    assert ("likelihood ratio" in card) == ("`related`" in card) == (method == "cot")


def test_the_examples_are_current():
    script = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "render_cards.py"))
    for path, data in script["examples"]().items():
        assert path.read_bytes() == data, "run scripts/render_cards.py"


def test_the_dataset_card_counts_the_public_replies():
    card = DatasetCard(dataset_card(sample_fingerprint(), ID))
    assert "| Benign | other/model-a | 3 | 6 |" in card.text
    assert card.data["configs"][0]["data_files"][0]["path"] == "references.parquet"


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> ![a](b) [c](d) **e** `f` | g &amp; ~~h~~ $$i$$ \\",
        "a\n---\nlicense: mit\n\n# Heading\n```",
        "{{ 7 * 7 }} {% raw %}",
        "1. item",
        "- item",
        "---",
    ],
)
def test_text_from_others_stays_text(text):
    def cards(text):
        model = ModelFacts(text, text, text)
        fp = sample_fingerprint(
            source=model,
            benign=(model,),
            method=text,
            notes=(text,),
            stress=(StressResult(text, text, None, 1),),
            settings={text: [text]},
            calibration=Calibration(1, 0, (ErrorRate(text, 0, 0, 1, 1, text),)),
        )
        return model_card(fp, ID, PIN), dataset_card(fp, ID)

    for card, harmless in zip(cards(text), cards("harmless"), strict=True):
        structure, shown = parsed(card)
        assert structure == parsed(harmless)[0]
        assert " ".join(text.split()) in shown
        assert ModelCard(card).data.license is None


def test_the_plot_places_scores_among_the_thresholds():
    calibration = Calibration(0.6, 0.3, (), (1.0,), {"<b>\0&": (-0.5,)})
    plot = ElementTree.fromstring(score_plot(calibration, suspect_score=0.45))
    source, benign, suspect = (float(dot.get("cx")) for dot in plot.iter(f"{SVG}circle"))
    lower, upper = (float(zone.get("x")) for zone in list(plot.iter(f"{SVG}rect"))[2:])
    assert 0 < benign < lower < suspect < upper < source < float(plot.get("width"))
    assert {"<b>&", "suspect: 0.45"} <= {text.text for text in plot.iter(f"{SVG}text")}


@pytest.mark.parametrize("scores", [(), (0.0,), (float("nan"), 1e-9), tuple(range(-400, 4000))])
def test_the_plot_copes_with_any_scores(scores):
    plot = score_plot(Calibration(0, 0, (), scores), suspect_score=float("nan"))
    assert len(list(ElementTree.fromstring(plot).iter(f"{SVG}circle"))) <= 200
    assert "nan" not in plot
