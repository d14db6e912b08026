from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import tidy
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import longmark
from longmark.report import explanations
from longmark.report.canvas import BLUE, RED
from longmark.report.folder import claim, file_stem

NEW = pd.DataFrame({"subject": "new", "month": [0, 12, 24], "age": [80, 81, 82], "f0": [-6, -7, -8.2], "海马 $x$": 0.0})


@pytest.fixture(scope="module")
def table():
    """In controls f0 falls by 0.1 a year of age, with a spread of 1."""
    table = tidy({"AD": [0, 12], "CN": [0, 12]}, subjects=400, features=2, effect=2).rename(columns={"f1": "海马 $x$"})
    table["age"] = np.repeat(np.random.default_rng(1).uniform(50, 90, 800), 2) + table["month"] / 12
    return table.assign(f0=table["f0"] - 0.1 * table["age"])


@pytest.fixture(scope="module")
def model(table):
    return longmark.fit(table, method="mean+logistic")


@pytest.fixture(scope="module")
def prognostic(table):
    ends = np.repeat(np.random.default_rng(2).uniform(13, 60, 800), 2)
    table = table.assign(event=1, event_month=ends).drop(columns="label")
    return cache(lambda task, method: longmark.fit(table, task=task, method=method, horizon=12 if "f0" in task else 24))


def explained(model, data, folder, **options):
    longmark.predict(model, data, explain=folder, **options)
    return pd.read_csv(folder / "explanations.csv").set_index("feature")


def test_a_value_is_placed_among_controls_of_that_age(model, tmp_path):
    model.save(tmp_path / "model")
    row = explained(tmp_path / "model", NEW, tmp_path).loc["f0"]
    assert list(row[["value", "month", "visits"]]) == [-8.2, 24, 3]
    assert row["z"] == pytest.approx(0, abs=0.25)
    assert explained(model, NEW.assign(age=NEW["age"] - 20), tmp_path).loc["f0", "z"] == pytest.approx(-2, abs=0.35)


def test_only_the_visits_that_were_used_count(table, model, tmp_path):
    first = longmark.fit(table, method="baseline+logistic")
    assert list(explained(first, NEW, tmp_path).loc["f0", ["value", "month", "visits"]]) == [-6, 0, 1]
    assert list(explained(model, NEW, tmp_path, landmark=12).loc["f0", ["value", "month", "visits"]]) == [-7, 12, 2]


def test_bars_are_as_long_as_their_contributions_and_on_their_sides(model, tmp_path):
    moves = explained(model, NEW.assign(f0=-3.0), tmp_path)["contribution"]
    pixels = imread(tmp_path / "new.png")[130:, :, :3]
    towards, away = (np.flatnonzero((np.abs(pixels - to_rgb(c)) < 0.01).all(axis=2).any(axis=0)) for c in (RED, BLUE))
    assert away.max() < towards.min()
    assert len(away) / len(towards) == pytest.approx(-moves.min() / moves.max(), abs=0.05)


@pytest.mark.parametrize(("task", "method"), [("time-to:event", "last+cox"), ("forecast:f0", "last+ridge")])
def test_the_course_is_drawn_as_predicted(task, method, prognostic, tmp_path, monkeypatch):
    model = prognostic(task, method)
    pages, draw = [], explanations.subject_page
    monkeypatch.setattr(explanations, "subject_page", lambda *parts: pages.append(draw(*parts)) or pages[-1])
    predicted = longmark.predict(model, NEW, explain=tmp_path).iloc[-1]
    past, ahead, visits = pages[0].axes[1].lines
    expected = 100 * predicted["risk_24"] if "risk_24" in predicted else predicted["predicted"]
    assert list(ahead.get_xydata()[-1]) == pytest.approx([predicted.get("month", 48), expected])
    assert len(ahead.get_xdata()) > 10
    assert list(past.get_ydata()) == ([] if "risk_24" in predicted else list(NEW["f0"]))
    assert max(visits.get_xdata()) == 24
    longmark.predict(model, NEW, explain=tmp_path, landmark=12)
    hollow = [page.axes[1].collections[-1].get_offsets().tolist() for page in pages]
    assert hollow == [[], [] if "risk_24" in predicted else [[24, -8.2]]]


def test_any_id_gets_a_file_of_its_own_inside_the_folder(tmp_path):
    ids = ["../up", "a/b", "a:b", "A:B", "a-b-2", "CON", "...", "患者", "患" * 300, "患" * 301]
    paths = claim(tmp_path, "pictures", [f"{file_stem(name)}.png" for name in ids])
    assert len({path.name.casefold() for path in paths}) == len(ids)
    assert {path.parent for path in paths} == {tmp_path}
    assert {"up.png", "患者.png", "CON_.png"} < {path.name for path in paths}


def test_only_the_first_subjects_are_drawn_and_earlier_pictures_go(table, model, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(explanations, "MOST_SUBJECTS", 2)
    (tmp_path / "mine.png").write_text("mine")
    explained(model, NEW, tmp_path)
    explained(model, table[:6], tmp_path)
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == ["AD000", "AD001", "mine"]
    assert "first 2 of 3 subjects" in caplog.text


@pytest.mark.parametrize("scored", [0, 1])
def test_a_subject_who_is_not_at_risk_gets_a_page_and_no_explanation(scored, prognostic, tmp_path):
    model = prognostic("time-to:event", "last+cox")
    data = pd.concat([NEW.assign(event=1, event_month=6), NEW[: 3 * scored].assign(subject="other")])
    assert explained(model, data, tmp_path, landmark=12)["subject"].nunique() == scored
    assert len(list(tmp_path.glob("*.png"))) == 1 + scored


@pytest.mark.parametrize("name", ["auto", "baseline", "demographics"])
def test_models_of_the_first_release_still_explain(name, tmp_path, monkeypatch):
    monkeypatch.setattr(explanations, "MOST_SUBJECTS", 1)
    folder = Path(__file__).parents[1] / "fixtures" / "version1"
    table = explained(folder / f"{name}.model", folder / "visits.csv", tmp_path, genotypes=folder / "genotypes.bed")
    assert table["z"].isna().all()
    assert table["contribution"].abs().max() > 0
