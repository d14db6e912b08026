import ctypes
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from cohorts import tidy

import longmark
from longmark.cli import main
from longmark.cli.screen import show_summary


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "étude à deux"
    folder.mkdir()
    monkeypatch.chdir(folder)
    tidy({"AD": [0, 6], "CN": [0, 6]}, effect=1).rename(columns={"f0": "=1+[bold]"}).to_csv("visits.csv", index=False)

    def run(command):
        try:
            main(command.split())
        except SystemExit as stop:
            status = stop.code
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run


def test_help_imports_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "longmark", "evaluate", "--help"], capture_output=True, text=True
    )
    assert "--methods" in done.stdout
    assert not any(f" {name}\n" in done.stderr for name in ("numpy", "pandas", "scipy", "numba", "sklearn"))


def test_a_name_that_the_console_cannot_encode_is_escaped(tmp_path):
    tidy({"患者": [0], "CN": [0]}).to_csv(tmp_path / "visits.csv", index=False)
    command = [sys.executable, "-m", "longmark", "inspect", tmp_path / "visits.csv"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, "")
    assert "\\u60a3" in done.stdout


def test_a_study_file_repeats_the_study_and_flags_override_it(run):
    status, output = run("evaluate visits.csv --out first --methods mean+lasso --folds 3 --repeats 1 --seed 4")
    assert status == 0
    assert "The positive class is AD" in output
    assert list(pd.read_csv("first/metrics.csv")) == ["task", "method", "metric", "mean", "low", "high"]
    assert pd.read_csv("first/biomarkers.csv")["feature"].isin(["'=1+[bold]"]).any()
    assert run("evaluate --config first/study.toml --out second --jobs 1")[0] == 0
    for name in ("metrics.csv", "predictions.csv", "biomarkers.csv", "study.toml"):
        assert Path("first", name).read_bytes() == Path("second", name).read_bytes()
    assert run("evaluate --config first/study.toml --out third --seed 0")[0] == 0
    stored = tomllib.loads(Path("third/study.toml").read_text(encoding="utf-8"))
    assert (stored["seed"], stored["folds"], len(stored["record"]["sha256"])) == (0, 3, 1)


def test_the_other_commands(run):
    assert run("simulate --out simulated --subjects 60 --snps 20")[0] == 0
    assert "pMCI" in run("inspect simulated/visits.csv --task pMCI:sMCI --out tidy.csv")[1]
    assert run("enrich visits.csv --out rows.csv --output coordinates")[0] == 0
    assert list(pd.read_csv("rows.csv")) == ["subject", "label", "coordinate1", "coordinate2", "coordinate3"]
    assert run("fit visits.csv --out model --method mean+logistic")[0] == 0
    tidy({"AD": [0, 6], "CN": [0, 6]}, seed=1).rename(columns={"f0": "=1+[bold]"}).to_csv("new.csv", index=False)
    assert "External validation on 80 subjects" in run("predict model new.csv --out predicted.csv")[1]
    assert list(pd.read_csv("predicted.csv"))[:4] == ["subject", "predicted", "p_AD", "p_CN"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate absent.csv --out out", "absent.csv"),
        ("evaluate --out out", "No data was given"),
        ("evaluate visits.csv --out visits.csv", "is a file"),
        ("evaluate visits.csv --out out --folds many", "--folds"),
        ("evaluate visits.csv --out out --config visits.csv", "not a TOML file"),
        ("evaluate visits.csv --out out --atlas absent.nii", "absent.nii"),
        ("enrich visits.csv --out visits.csv", "is an input"),
        ("fit visits.csv --out visits.csv", "is an input"),
        ("predict visits.csv visits.csv --out out.csv", "not a longmark model"),
        ("predict absent visits.csv --out out.csv", "absent: No such file"),
    ],
)
def test_bad_input_ends_with_a_message_and_loses_nothing(run, command, message):
    before = Path("visits.csv").read_bytes()
    status, output = run(command)
    assert status in (1, 2)
    assert message in output
    assert Path("visits.csv").read_bytes() == before


def test_the_calls_of_a_model_no_better_than_chance_are_not_printed(capsys):
    for effect in (0, 3):
        results = longmark.evaluate(tidy(effect=effect), methods="baseline+svm", repeats=1, jobs=1)
        show_summary(results)
        *_, row, verdict = capsys.readouterr().out.splitlines()
        assert row.endswith("-") == ("not shown to beat chance" in verdict) == (effect == 0)


@pytest.mark.parametrize("in_callback", [False, True])
def test_ctrl_c_that_a_library_turns_into_another_error_still_stops_quietly(run, monkeypatch, in_callback):
    def press():
        raise KeyboardInterrupt

    def interrupted(*arguments, **options):
        try:
            (ctypes.CFUNCTYPE(None)(press) if in_callback else press)()
        finally:
            raise ImportError("initialization failed")

    monkeypatch.setattr("longmark.api.inspect.inspect", interrupted)
    status, text = run("inspect visits.csv")
    assert status == 130 and text.startswith("Stopped.")


def test_the_default_horizon_in_a_study_file_of_version_1_draws_no_warning(run):
    Path("old.toml").write_text('format_version = 1\ndata = ["visits.csv"]\nhorizon = 24.0\n')
    status, text = run("fit --config old.toml --method mean+svm --out model")
    assert status == 0 and "no effect" not in text
