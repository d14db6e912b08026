import io
import re
from base64 import b64decode
from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from PIL import Image
from scipy.spatial.distance import pdist

import longmark
from longmark.imaging.atlas import load_atlas
from longmark.report import brain
from longmark.report.canvas import BLUE, RED, shortened
from longmark.report.regions import locate
from longmark.simulation.anatomy import REGIONS

SPELLINGS = {
    "hippocampus_L": ["Left-Hippocampus", "LeftHippoVol", "lhippo", "HIPPOCAMPUS.L", "Left Hippocampus (mm3)"],
    "entorhinal_L": ["left.entorhinal", "lh_entorhinal_thickness", "ctx-lh-entorhinal", "L_entorhinal_thickavg"],
    "caudalanteriorcingulate_R": ["right.caudal.anterior.cingulate", "rh_caudalanteriorcingulate_thicknessstd"],
    "thalamusproper_R": ["Right-Thalamus", "Right-Thalamus-Proper", "neuromorphometrics_Right Thalamus Proper_Vgm"],
    "accumbensarea_L": ["Left-Accumbens-area", "Laccumb"],
    "lingual_R": ["rh_lingual_volume"],
    "brainstem": ["Brain-Stem"],
    "Frontal_Sup_Orb_L": ["Frontal_Sup_Orb_L", "frontal sup orb left"],
    "Frontal_Sup_R": ["Frontal_Sup_2_R", "aal3_rFrontal_Sup_Vgm"],
    "Cingulum_Post_L": ["Cingulate_Post_L", "t1-volume_group-all_atlas-AAL2_ROI-Cingulate_Post_L_intensity"],
    "Cerebelum_4_5_R": ["Cerebellum_4_5_R"],
    "Vermis_10": ["Vermis_10"],
}


@pytest.mark.parametrize("region", SPELLINGS)
def test_common_spellings(region):
    assert list(locate(SPELLINGS[region])["region"]) == [region] * len(SPELLINGS[region])


def test_shared_names_follow_the_atlas_of_the_others_and_sides_are_right():
    places = locate(REGIONS.index)
    assert list(places["region"]) == list(REGIONS.index)
    assert list(places["x"] < 0) == list(REGIONS.index.str.endswith("_L"))
    assert list(locate(["MidTemp"])["region"]) == ["middletemporal_L", "middletemporal_R"]


def test_other_names_are_not_placed():
    names = ["age", "nWBV", "Left-Lateral-Ventricle", "wm-lh-insula", "insulin", "olfactory", "angular_speed", "L", ""]
    assert locate(names).empty


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(max_size=300))
def test_any_text_is_a_name(name):
    assert len(locate([name])) <= 2


def views(shares):
    (picture,) = brain.brain_map(pd.Series(shares), ends=("lower", "higher"))
    return picture.figure, picture.figure.axes[1:]


def test_the_outlines_enclose_every_region():
    places = locate(REGIONS.index)
    for direction, axes in {"x": ["y", "z"], "y": ["x", "z"], "z": ["x", "y"]}.items():
        points = np.vstack([curve.vertices for curve in brain.outlines()[direction][0]])
        margins = np.r_[places[axes].min() - points.min(axis=0), points.max(axis=0) - places[axes].max()]
        assert ((margins > 0) & (margins < 60)).all()


def test_each_hemisphere_is_on_its_side_and_each_sign_has_its_colour():
    _, (left, right, behind, above) = views({"Left-Hippocampus": -0.2, "Right-Amygdala": 0.2})
    assert [[text.get_text() for text in axes.texts if text.get_text().isdigit()] for axes in (left, right)] == [
        ["1"],
        ["2"],
    ]
    for axes in (behind, above):
        discs = axes.collections[-1]
        assert discs.get_offsets()[0, 0] < 0 < discs.get_offsets()[1, 0]
        assert not axes.xaxis_inverted()
        assert list(map(to_hex, discs.get_facecolors())) == [BLUE, RED]


def test_crowded_discs_keep_their_own_numbers_and_each_has_a_name():
    names = [f"Left-Hippocampus_{measure}" for measure in ("volume", "thickness", "area", "suvr", "fdg")]
    figure, (left, *_) = views(dict.fromkeys(names, -0.1))
    spots = left.collections[-1].get_offsets()
    assert pdist(spots).min() >= brain.APART
    assert [text.get_position() for text in left.texts[1:]] == list(map(tuple, spots))
    assert [text.get_text() for text in figure.texts] == [f"{k}  {shortened(n, 25)}" for k, n in enumerate(names, 1)]


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    """Eight boxes, stored with x running from right to left. The first is at the back, below, on the right."""
    path = tmp_path_factory.mktemp("atlas") / "boxes.nii.gz"
    labels = np.pad(np.arange(1, 9, dtype=np.int16).reshape(2, 2, 2).repeat(8, 0).repeat(8, 1).repeat(8, 2), 2)
    nib.save(nib.Nifti1Image(labels, nib.affines.from_matvec(np.diag([-8.0, 8, 8]), [76, -76, -76])), path)
    path.with_name("boxes.txt").write_text("".join(f"{k} box{k}\n" for k in range(1, 9)))
    return path


def test_images_go_through_to_a_report_that_paints_the_planted_region(atlas, study, read_page, tmp_path):
    image, random, rows = load_atlas(atlas).image, np.random.default_rng(0), []
    labels = np.asarray(image.dataobj)
    for k in range(40):
        grey = np.r_[0, random.normal(0.6, 0.03, 8)][labels] - 0.15 * (labels == 1) * (k % 2)
        nib.save(nib.Nifti1Image(grey.astype(np.float32), image.affine), tmp_path / f"mwp1s{k}.nii")
        rows.append({"image": str(tmp_path / f"mwp1s{k}.nii"), "subject": f"s{k}", "label": ("CN", "AD")[k % 2]})
    longmark.extract(None, atlas, tmp_path / "regions.csv", manifest=pd.DataFrame(rows))
    study(tmp_path / "regions.csv", out=tmp_path / "study", atlas=str(atlas))

    page = read_page(tmp_path / "study")
    assert next(label for label in page.labels("The leading") if label.startswith("box")) == "box1"
    darkest, painted = brain.DIVERGING(0.0, bytes=True)[:3], []
    for encoded in re.findall(r'base64,\s*([^"]+)"', page.figures["Importance by region"].decode()):
        pixels = np.asarray(Image.open(io.BytesIO(b64decode(encoded))).convert("RGB"))
        columns = np.nonzero((pixels == darkest).all(axis=2))[1]
        if pixels.shape[0] == pixels.shape[1] and len(columns):
            painted.append((columns.min() / len(pixels), len(columns) / len(pixels) ** 2))
    assert len(painted) >= 2
    assert all(start >= 0.5 and 0.2 < area <= 0.25 for start, area in painted)


def test_an_atlas_with_other_names_gives_way_to_the_glass_brain(simulated, atlas, page_of):
    page = page_of(replace(simulated, options=replace(simulated.options, atlas=str(atlas))))
    assert "The atlas is not painted" in page.text
    assert "From above" in page.labels("Importance by region")
