"""The folders and tables of FreeSurfer, FastSurfer, SynthSeg, ENIGMA, CAT12 and BIDS."""

import json

import pytest

from longmark.errors import InputError
from longmark.readers import read_cohort

ASEG = "# ColHeaders Index SegId NVoxels Volume_mm3 StructName\n1 17 1 {} Left-Hippocampus\n"


def volumes(view):
    return set(view.cohort.features.query("kind == 'volume'").index)


def test_synthseg(sample, read):
    cohort = sample("cases/synthseg-head-size")
    assert volumes(cohort) == set(cohort.features) - {"total intracranial"}
    assert cohort.of("S000", "head_size") == [1551838]
    scores = "subject,general white matter,general csf,brainstem\na,0.9,0.8,0.9\n"
    assert read("subject,brain-stem\na,20000\n", scores).scans["brain-stem"].tolist() == [20000]


def test_enigma(sample, read):
    cohort = sample("cases/enigma-sheets")
    assert volumes(cohort) == set(cohort.features) - {"ICV"} == {"LLatVent", "Lthal", "Lhippo", "Rhippo", "Lamyg"}
    cortex = read("SubjID,L_insula_thickavg,LThickness,RSurfArea\na,3,2.4,8e4\n", "SubjID,Dx,SDx,AO\na,1,2,60\n")
    assert cortex.cohort.features[["modality", "kind"]].to_numpy().tolist() == [["mri", "other"]] * 3


@pytest.mark.parametrize(("source", "other"), [("aseg.tsv", "SegmentedTotalIntracranialVol"), ("fs", "sTIV")])
def test_no_head_size_is_a_region(sample, source, other):
    for option, size in (None, 1.5e6), (other, 1.48e6):
        cohort = sample(f"cases/fs8-stiv/{source}", head_size=option)
        assert (cohort.features, cohort.of("s1", "head_size")) == (["Left-Hippocampus"], [size])


def test_every_column_of_a_table_of_volumes_is_one(sample, write, view):
    cohort = sample("cases/fs-subfields")
    assert volumes(cohort) == set(cohort.features) and len(cohort.features) == 12
    assert cohort.of("s2", "lh_CA1-body") + cohort.of("s2", "rh_CA1-body") == [110, 115]
    text = "Measure:volume\tAnterior-amygdaloid-area-AAA\tMMSE\na\t50\t29\n"
    nuclei = view(read_cohort([write(text, "amygdala_left.tsv"), write(text, "amygdala.R.tsv")]))
    assert volumes(nuclei) == set(nuclei.features) == {f"{side}h_Anterior-amygdaloid-area-AAA_volume" for side in "lr"}


def test_subfields_have_the_same_names_from_every_source(sample, write, tmp_path, view):
    write("Hippocampal_tail 480.5\nWhole_hippocampus 2900\n", "P03/mri/rh.hippoSfVolumes-T1.v10.txt")
    sources = sample("cases/subfields/P0*"), sample("cases/subfields/*.tsv"), view(read_cohort(tmp_path))
    assert [cohort.scans["rh_Hippocampal_tail"].iloc[0] for cohort in sources] == [566.7, 530.7, 480.5]
    assert all(volumes(cohort) == set(cohort.features) for cohort in sources)


def test_fastsurfer(sample):
    full, partial = sample("cases/fastsurfer-folders/full"), sample("cases/fastsurfer-folders/seg_only")
    assert full.of("P02", "rh_DKTatlas.mapped_fusiform_thickness") == [3.468]
    assert partial.of("P01", "ctx-lh-entorhinal") == [1780.2]
    assert volumes(partial) == {"Left-Hippocampus", "ctx-lh-entorhinal"}


def test_aseg_stats_wins_in_any_order_and_says_so(fixtures, sample, view):
    folder = sample("cases/stats-files-overwrite")
    assert folder.scans["Left-Hippocampus"].tolist() == [4001, 4002]
    assert "2 files, namely aseg+DKT.stats" in folder.notes
    files = sorted(fixtures.glob("cases/stats-files-overwrite/*/*/*"))
    for named in view(read_cohort(files)), view(read_cohort(files[::-1])):
        assert named.scans["Left-Hippocampus"].tolist() == [4001, 4002]
        assert "wins over aseg+DKT.stats" in named.notes


def test_freesurfer_versions_pool(sample, read):
    assert sample("cases/fs-53-plus-7").scans["lhCerebralWhiteMatterVol"].tolist() == [250000, 240000]
    table = read("Measure:volume,Left-Thalamus-Proper,Left-Thalamus\na,7000,0\nb,0,7100\n")
    assert table.scans["Left-Thalamus"].tolist() == [7000, 7100]


def test_a_folder_gives_the_measures_of_a_table(sample):
    table, folder = sample("cases/fs-table-vs-folder/*.tsv"), sample("cases/fs-table-vs-folder/fs")
    assert folder.scans[table.features].to_numpy().tolist() == [[400, 80000]]


def test_fmriprep_and_session_folders(sample):
    assert sample("cases/fmriprep-sourcedata/study").scans[["label", "Left-Hippocampus"]].to_numpy().tolist() == [
        ["AD", 3000],
        ["CN", 4000],
    ]
    sessions = sample("cases/fs-session-dirs/fs")
    assert (sessions.months("sub-02"), sessions.of("sub-02", "Left-Hippocampus")) == ([0, 12], [3800, 3788])


@pytest.mark.parametrize(
    ("run", "subject"),
    [
        ("P1/m{}", "P1"),
        ("month{}/P1", "P1"),
        ("Ann/ses-M{}", "Ann"),
        ("ses-M{}/sub-a", "sub-a"),
        ("sub-a/ses-M{}/freesurfer", "sub-a"),
        ("sub-a/ses-M{0}/t1/cross/sub-a_ses-M{0}", "sub-a"),
    ],
)
def test_folders_above_a_run_give_its_subject_and_visit(write, tmp_path, view, run, subject):
    for month in 0, 12:
        for name in {run, run.replace("1", "2").replace("-a", "-b")}:
            write(ASEG.format(4000 - month), f"{name.format(month)}/stats/aseg.stats")
    cohort = view(read_cohort(tmp_path))
    assert (cohort.months(subject), cohort.of(subject, "Left-Hippocampus")) == ([0, 12], [4000, 3988])


def test_every_table_that_is_passed_over_is_counted_without_its_subject(write, tmp_path, view):
    write(ASEG.format(4000), "fs/sub-ann/stats/aseg.stats")
    unread = ["fs/sub-ann/stats/wmparc.stats", "fs/sub-ann/sub-ann_vols.csv", "more/old/P017.xlsx", "notes.txt"]
    paths = [write(ASEG.format(1).replace("Left-Hippocampus", "wm-lh-insula"), name) for name in unread]
    notes = view(read_cohort(tmp_path)).notes
    assert "4 files" in notes and "wmparc.stats" in notes and "ann" not in notes and "017" not in notes
    named = view(read_cohort([tmp_path, paths[0]]))
    assert "3 files" in named.notes and "wm-lh-insula" in volumes(named)
    with pytest.raises(InputError, match=r"such as .*P017"):
        read_cohort(tmp_path / "more")


@pytest.mark.parametrize("name", ["ROI_neuro*", "ROI_catROI*"])
def test_cat12_under_either_name(sample, write, name):
    assert sample(f"cases/cat12-name/{name}").of("sub-01", "neuromorphometrics_lHip_Vgm") == [3.01]
    cohort = read_cohort(write("names,Left Ent entorhinal area\ncatROI_sub-1_T1w,2.1\n", "ROI_a_Vgm.csv"))
    assert (list(cohort.subjects.index), cohort.features["kind"].tolist()) == (["sub-1"], ["volume"])


def test_bids_sidecars(sample, write, tmp_path, view):
    assert sample("cases/bids-inherit/bids").subjects["age"].tolist() == [70]
    assert sample("cases/bids-levels/bids").subjects["sex"].tolist() == [0, 1]
    levels = {"dx": {"Levels": {"1": {"Description": "AD"}, "2": "CN"}}, "MMSE": {"Levels": {"99": "Not done"}}}
    write(json.dumps({**levels, "age": {"Units": "month"}, "time": {"Units": "year"}}), "sessions.json")
    write(json.dumps({"age": {"Units": "year"}}), "sub-2/sub-2_sessions.json")
    write("session_id\ttime\tage\tdx\tMMSE\nses-1\t0\t840\t2\t99\nses-2\t1\t852\t1\t20\n", "sub-1/sub-1_sessions.tsv")
    write("session_id\ttime\tage\tdx\tMMSE\nses-1\t0\t60\t2\t30\n", "sub-2/sub-2_sessions.tsv")
    cohort = view(read_cohort(tmp_path))
    assert cohort.subjects["age"].tolist() == [70, 60]
    assert cohort.history("sub-1") == [(0, "CN"), (12, "AD")]
    assert cohort.cohort.modalities["cognition"].visits.values.ravel().tolist() == [20, 30]


@pytest.mark.parametrize(
    ("folder", "months"),
    [("names/a", [0, 1]), ("names/b", [0, 1]), ("names/c", [0, 6, 7]), ("1800/bids", [0, 12])],
)
def test_bids_sessions_keep_their_order(sample, folder, months):
    cohort = sample(f"cases/bids-{folder}")
    assert cohort.months("sub-01") == months
    assert cohort.of("sub-01", "hippocampus_volume")[:: len(months) - 1] == [4000, 3900]


def test_scans_follow_the_order_of_a_sessions_file(write, tmp_path, view):
    write("session_id\nses-post\nses-pre\nses-late\n", "sub-1/sub-1_sessions.tsv")
    for session, volume in {"pre": 3, "post": 2, "late": 1}.items():
        write(ASEG.format(volume), f"derivatives/freesurfer/sub-1_ses-{session}/stats/aseg.stats")
    assert view(read_cohort(tmp_path)).of("sub-1", "Left-Hippocampus") == [3, 2, 1]


def test_bids_phenotype(sample, write, tmp_path):
    assert sample("cases/bids-phenotype/bids").scans["label"].tolist() == ["CN", "AD"]
    for instrument in "mmse", "cdr", "sleep":
        write("participant_id\ttotal\nsub-1\t3\n", f"phenotype/{instrument}.tsv")
    assert read_cohort(tmp_path).features[["modality", "use"]].T.to_dict("list") == {
        "mmse_total": ["cognition", "named"],
        "sleep_total": ["sleep", "default"],
    }


def test_runs_segmented_by_different_tools_are_noted(write, tmp_path, view):
    write(ASEG.format(4000), "P01/stats/aseg.stats")
    write(ASEG.format(4100), "P02/stats/aseg+DKT.stats")
    assert "come from aseg+DKT.stats and aseg.stats, whose values differ" in view(read_cohort(tmp_path)).notes


def test_a_damaged_sidecar_is_refused(write):
    write('{"age": ', "participants.json")
    with pytest.raises(InputError, match="is not a BIDS sidecar"):
        read_cohort(write("participant_id\tage\nsub-01\t70\n", "participants.tsv"))
