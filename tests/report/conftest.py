import re
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest
from cohorts import tidy

import longmark
from longmark.report import write_report

SVG = "{http://www.w3.org/2000/svg}"


class Page(HTMLParser):
    """A written report: its text, its tags, its figures by their titles, and what its links save."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.text, self.tags, self.figures, self.saved = folder, "", set(), {}, {}
        self.html = (folder / "report.html").read_text(encoding="utf-8")
        self.feed(re.sub(r"<style>.*?</style>", "", self.html, count=1, flags=re.S))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.text += " " * (tag in ("td", "th", "dd"))
        if tag == "img":
            self.figures[dict(attrs)["alt"]] = b64decode(dict(attrs)["src"].partition(",")[2])
        if "download" in dict(attrs):
            self.saved[dict(attrs)["download"]] = b64decode(dict(attrs)["href"].partition(",")[2])

    def handle_data(self, data):
        self.text += data

    def table(self, name):
        """The CSV file of the table of this name."""
        (path,) = self.folder.glob(f"figures/*{name}.csv")
        return pd.read_csv(path)

    def labels(self, title):
        """The text in the figure whose title starts so."""
        svg = next(svg for name, svg in self.figures.items() if name.startswith(title))
        return [text.text.strip() for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


@pytest.fixture(scope="session")
def page_of(tmp_path_factory):
    def write(results):
        folder = tmp_path_factory.mktemp("report")
        write_report(results, folder / "report.html", folder / "figures")
        return Page(folder)

    return write


@pytest.fixture(scope="session")
def read_page():
    return Page


@pytest.fixture(scope="session")
def study():
    def run(data, methods="baseline+logistic", **options):
        return longmark.evaluate(data, methods=methods, jobs=1, **{"repeats": 1, "inner_folds": 2} | options)

    return run


@pytest.fixture(scope="session")
def simulation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    longmark.simulate(folder, subjects=240, snps=40)
    return folder


@pytest.fixture(scope="session")
def simulated(study, simulation):
    methods = "mean+logistic,baseline+logistic,mean(modality=!snp)+logistic"
    return study(simulation / "visits.csv", methods, genotypes=simulation / "genotypes.bed", task="AD:CN", repeats=2)


@pytest.fixture(scope="session")
def page(simulated, page_of):
    return page_of(simulated)


@pytest.fixture(scope="session")
def odd_page(odd, page_of):
    return page_of(odd)


@pytest.fixture(scope="session")
def odd_names():
    return [
        "<script>alert(1)</script>",
        r"$\frac{1}{$",
        "海马体 左",
        "=SUM(A1)",
        "_hidden",
        "a & b `x`",
        "W" * 300,
        "{{ 7*7 }}",
    ]


@pytest.fixture(scope="session")
def odd(study, odd_names):
    table = tidy({odd_names[0]: [0], odd_names[1]: [0], "_" + "長" * 120: [0]}, effect=4)
    table = table.rename(columns={f"f{k}": name for k, name in enumerate(odd_names)})
    sites = ["<b>north</b>", "s" * 200, "南"]
    table = table.assign(subject=[f"person{k}" for k in range(len(table))], site=sites * (len(table) // 3))
    return study(table)
