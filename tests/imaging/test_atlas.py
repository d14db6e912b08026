import numpy as np
import pytest

from longmark.errors import InputError
from longmark.imaging.atlas import load_atlas

FSL = '<a><header><type>{}</type></header><label index="{}">Left A</label><label index="{}">B</label></a>'
SPM = "<atlas><label><index>1</index><name>Left A</name></label><label><index>2</index><name>B</name></label></atlas>"


@pytest.fixture
def atlas(study):
    return study.save("two.nii.gz", np.minimum(study.labels, 2).astype(np.float32))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("two.nii.txt", "1 Left A 2001\r\n2 B 2002\r\n\r\n"),
        ("two.txt", "# colours\n0 Unknown 0 0 0 0\n1  Left A  9 9 9 0\n2  B  8 8 8 0\n"),
        ("two.txt", "LA\tLeft A\t1\nB\tB\t2\n"),
        ("two.txt", "Left A\nB\n"),
        ("two.txt", "Background\nLeft A\nB\n"),
        ("two.tsv", "index\tname\tcolor\n2\tB\t#ff00ff\n1\tLeft A\t#00ff00\n"),
        ("two.csv", '\ufeffMy atlas\n,Name,ID\n0,"Left A",1\n,,\n1,B,2\n'),
        ("two.csv", "ROIid;ROIabbr;ROIname\n1;lA;Left A\n2;b;B\n"),
        ("two.xml", FSL.format("Probabilistic", 0, 1)),
        ("two.xml", FSL.format("Label", 1, 2)),
        ("two.xml", SPM),
    ],
)
def test_names_are_found_beside_the_atlas(atlas, name, text):
    atlas.with_name(name).write_text(text, encoding="utf-8")
    loaded = load_atlas(atlas)
    assert dict(zip(loaded.labels, loaded.names, strict=True)) == {1: "Left A", 2: "B"}


@pytest.mark.parametrize(
    ("text", "names"),
    [("2 B", ("region_1", "B")), ("1 A\n2 A", ("A_1", "A_2")), ("1 Area 44\n2 Insula", ("Area 44", "Insula"))],
)
def test_every_region_has_its_own_name(atlas, text, names):
    (path := atlas.with_name("names.txt")).write_text(text)
    assert load_atlas(atlas, path).names == names


@pytest.mark.parametrize("text", ["", "A\nB\nC", "7 A\n8 B", "0 A\n1 B"])
def test_names_that_do_not_fit_are_refused(atlas, text):
    (path := atlas.with_name("names.txt")).write_text(text)
    with pytest.raises(InputError, match=r"names\.txt"):
        load_atlas(atlas, path)


def test_a_map_is_not_an_atlas(study):
    with pytest.raises(InputError, match="whole-number"):
        load_atlas(study.save("map.nii"))
