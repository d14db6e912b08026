import numpy as np
import pandas as pd
from cohorts import tidy
from PIL import Image, ImageColor

import longmark
from longmark.report import explanations
from longmark.report.canvas import BLUE, RED
from longmark.report.explanations import draw_explanations


def draw(subjects, folder, moves=(("f0", 2.0), ("海马 $x$\n", -1.0)), predicted="AD"):
    predictions = pd.DataFrame({"subject": subjects, "predicted": predicted, "p_AD": 0.8, "p_CN": 0.2, "flags": ""})
    rows = [(subject, "AD", *move) for subject in subjects for move in moves]
    table = pd.DataFrame(rows, columns=["subject", "towards", "feature", "contribution"])
    draw_explanations(predictions, table, "a model", folder)
    return sorted(folder.glob("*.png"))


def test_bars_are_as_long_as_their_contributions_and_on_their_sides(tmp_path):
    pixels = np.asarray(Image.open(draw(["a"], tmp_path)[0]))[explanations.HEADER :]
    towards, away = (np.flatnonzero((pixels == ImageColor.getrgb(c)).all(axis=2).any(axis=0)) for c in (RED, BLUE))
    assert away.max() < towards.min()
    assert abs(len(towards) - 2 * len(away)) <= 3


def test_any_id_gets_a_file_of_its_own_inside_the_folder(tmp_path):
    ids = ["../up", "a/b", "a:b", "A:B", "a-b-2", "CON", "...", "患者", "患" * 300, "患" * 301]
    paths = draw(ids, tmp_path / "pictures")
    assert len({path.name.casefold() for path in paths}) == len(ids)
    assert [path.name for path in tmp_path.iterdir()] == ["pictures"]
    assert {"up.png", "患者.png", "CON_.png"} < {path.name for path in paths}


def test_only_the_first_subjects_are_drawn_and_earlier_pictures_go(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(explanations, "MOST_SUBJECTS", 2)
    (tmp_path / "mine.png").write_text("mine")
    draw(["old"], tmp_path, moves=(), predicted=None)
    assert [path.stem for path in draw(["c", "b", "a"], tmp_path)] == ["b", "c", "mine"]
    assert "first 2 of 3 subjects" in caplog.text


def test_predict_draws_its_subjects(tmp_path):
    table = tidy({"AD": [0], "MCI": [0], "CN": [0]}, subjects=10, effect=2)
    longmark.predict(longmark.fit(table, method="baseline+logistic"), table.head(2), explain=tmp_path)
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == ["AD000", "AD001"]
