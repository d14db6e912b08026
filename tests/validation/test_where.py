import numpy as np
import pandas as pd
import pytest
from cohorts import tidy
from hypothesis import given, settings
from hypothesis import strategies as st

import longmark
from longmark import InputError
from longmark.options.conditions import parse_condition
from longmark.options.reading import ReadOptions
from longmark.readers import read
from longmark.validation.where import chosen

QUICK = {"methods": "mean+logistic", "folds": 3, "repeats": 1, "jobs": 1}


@pytest.fixture(scope="module")
def table():
    table, random = tidy(subjects=60, effect=1.5), np.random.default_rng(1)
    return table.assign(
        age=random.uniform(55, 85, 120).round(),
        sex=random.choice(["F", "M"], 120),
        arm=random.choice(["drug A", "placebo", "open"], 120),
        **{"dose (mg)": np.where(random.random(120) < 0.2, np.nan, random.integers(0, 4, 120))},
    )


@pytest.fixture(scope="module")
def cohort(table):
    return read(table, None, ReadOptions(), attributes=["arm", "dose (mg)"])


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("age >= 60", None),
        ("60 <= age < 80", None),
        ("age < 60 or age > 70 and sex == 'F'", None),
        ("(age < 60 or age > 70) and not arm in ('placebo', 'open')", None),
        ("`dose (mg)` > 1 | f0 <= -.5", None),
        ("arm = PLACEBO AND sex != male", "arm == 'placebo' and sex == 'F'"),
        ("arm not in ['drug A'] and label == AD", "arm != 'drug A' and label == 'AD'"),
        ("not `dose (mg)` > 1", "`dose (mg)` <= 1"),
        ("`dose (mg)` is missing", "`dose (mg)` != `dose (mg)`"),
    ],
)
def test_conditions_choose_as_pandas_does(table, cohort, where, query):
    part, expected = chosen(cohort, where), table.query(query or where)
    assert list(part.subjects.index) == sorted(expected["subject"])
    assert sum(own.count for own in part.exclusions if own.unit == "subject") == len(table) - len(expected)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("age >", "ends too soon"),
        ("", "ends too soon"),
        ("len(arm) > 1", "cannot have"),
        ("age > 60; age < 70", "cannot have ';'"),
        ("(" * 5000, "nested"),
        ("age > old", "holds numbers"),
        ("arm > placebo", "no order"),
        ("arm == placbo", "drug A, open and placebo"),
        ("age > 200", "none of the 120"),
        ("agee > 60", "agee"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_named(table, where, message):
    with pytest.raises(InputError, match=message):
        longmark.inspect(table, where=where)


WORDS = "age arm sex f0 placebo 'open' F 60 -1e999 . == != < >= and or not in is missing ( ) , ` \" & ~"


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.text() | st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join))
def test_any_text_is_a_condition_or_an_input_error(cohort, text):
    try:
        assert 0 < len(chosen(cohort, text)) <= len(cohort)
    except InputError as error:
        assert "--where" in str(error)


def test_long_lists_parse():
    assert len(parse_condition(f"id in ({','.join(map(str, range(20_000)))})").parts[0].parts[0].parts) == 20_000


def test_those_not_chosen_are_not_used_at_all(table, tmp_path):
    old = table[table["age"] >= 65]
    results = longmark.evaluate(table, where="age >= 65", **QUICK)
    pd.testing.assert_frame_equal(results.predictions, longmark.evaluate(old, **QUICK).predictions)
    models = (
        longmark.fit(data, method="mean+logistic", where=where) for data, where in [(table, "age>=65"), (old, None)]
    )
    pd.testing.assert_frame_equal(*(longmark.predict(model, table) for model in models))
    assert "not chosen by --where" in longmark.inspect(table, where="age >= 65")


def test_subgroups_show_where_a_model_fails(table):
    table = table.assign(f0=table["f0"].where(table["arm"] != "open", 1.5 - table["f0"]))
    results = longmark.evaluate(table, subgroups=["arm"], features="f0", **QUICK)
    groups = results.subgroup_metrics.set_index(["factor", "group"])
    assert set(groups.index.get_level_values("factor")) == {"sex", "age", "arm"}
    assert groups.loc[("arm", "open"), "high"] < groups.loc[("arm", "placebo"), "low"]
    assert groups.loc["sex", "subjects"].to_dict() == {
        "female": (table["sex"] == "F").sum(),
        "male": (table["sex"] == "M").sum(),
    }
    assert groups.loc["age", "subjects"].sum() == 120


@pytest.mark.parametrize("name", ["demo", "enrich", "evaluate", "extract", "fit", "inspect", "predict", "simulate"])
def test_an_unknown_keyword_gets_the_nearest(name):
    with pytest.raises(InputError, match=r"outt is not an option\. Did you mean out\?"):
        getattr(longmark, name)(outt=None)


def test_unknown_keywords_of_the_readers():
    with pytest.raises(InputError, match="Did you mean features"):
        longmark.read_cohort("visits.csv", feature="a")
    with pytest.raises(InputError, match="Did you mean path"):
        longmark.load_model(paths="a")
