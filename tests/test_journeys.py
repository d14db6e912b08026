"""Whole jobs through the command line, from files as researchers have them. Every value is invented."""

from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

from longmark.cli import app

UCSF_COLUMNS = pd.read_csv(Path(__file__).parent / "fixtures/adni/UCSFFSX7_01Jan2030.csv", nrows=0).columns
ADNI_GROUPS = ("CN", "sMCI", "pMCI", "AD")
ATROPHY = {"CN": 0.0, "sMCI": 0.04, "pMCI": 0.2, "AD": 0.25}


def write_adni_download(folder, subjects, regions=12, snps=30):
    """Return each RID's group. Only the hippocampi shrink."""
    rng = np.random.default_rng(0)
    groups = {str(2000 + number): ADNI_GROUPS[number % 4] for number in range(subjects)}
    codes = ["ST29SV", "ST88SV", *UCSF_COLUMNS[UCSF_COLUMNS.str.fullmatch(r"ST1\d\d..")][: regions - 2]]
    diagnoses, scans, apoe = [], [], []
    for rid, group in groups.items():
        person = {"PHASE": "ADNI1", "PTID": f"000_S_{rid}", "RID": rid}
        start = pd.Timestamp("2006-01-01") + pd.Timedelta(days=rng.integers(500))
        head, anatomy = rng.normal(1.5e6, 1e5), rng.normal(1, 0.06, len(codes))
        anatomy[:2] -= ATROPHY[group]
        apoe.append(person | {"VISCODE": "sc", "GENOTYPE": rng.choice(["3/3", "3/4", "4/4"])})
        for month in (0, 6, 12, 24, 36):
            code, day = f"m{month:02}" if month else "bl", start + pd.Timedelta(days=30.4 * month + rng.integers(20))
            visit = person | {"VISCODE": code, "VISCODE2": code, "EXAMDATE": day.date()}
            stage = {"CN": 1, "sMCI": 2, "pMCI": 2 if month < 24 else 3, "AD": 3}[group]
            diagnoses.append(visit | {"DIAGNOSIS": stage, "DXDDUE": -4})
            sizes = head / 400 * anatomy * rng.normal(1, 0.01, len(codes))
            scans.append(
                visit
                | {"IMAGEUID": len(scans), "FIELD_STRENGTH": "1.5T", "STATUS": "complete", "FSVER": "7.4.1"}
                | {"OVERALLQC": "Fail" if rng.random() < 0.02 and month else "Pass", "ST10CV": round(head)}
                | dict(zip(codes, sizes.round(1), strict=True))
            )
    pd.DataFrame(diagnoses).to_csv(folder / "DXSUM.csv", index=False)
    pd.DataFrame(scans).reindex(columns=UCSF_COLUMNS).to_csv(folder / "UCSFFSX7.csv", index=False)
    pd.DataFrame(apoe).to_csv(folder / "APOERES.csv", index=False)
    genotyped = [f"000_S_{rid}" for rid in groups][5:]
    variants = {
        "sid": [f"rs{n + 1}" for n in range(snps)],
        "chromosome": ["1"] * snps,
        "bp_position": range(1, snps + 1),
    }
    alleles = {"allele_1": ["A"] * snps, "allele_2": ["G"] * snps}
    calls = rng.binomial(2, 0.3, (len(genotyped), snps)).astype("int8")
    to_bed(folder / "adni.bed", calls, properties={"iid": genotyped, **variants, **alleles})
    return pd.Series(groups)


def write_clinic(folder, patients, seed, diagnosed=True):
    """An Excel sheet under a title, and a FreeSurfer folder for each patient. Return their diagnoses."""
    rng = np.random.default_rng(seed)
    labels = pd.Series(np.resize(["CN", "AD"], patients), [f"P{seed}{number:03}" for number in range(patients)])
    for patient, label in labels.items():
        head = rng.normal(1.5e6, 1e5)
        lines = [
            f"# Measure EstimatedTotalIntraCranialVol, eTIV, Estimated Total Intracranial Volume, {head:.1f}, mm^3",
            "# ColHeaders Index SegId NVoxels Volume_mm3 StructName",
        ]
        for index, region in enumerate(["Left-Hippocampus", "Right-Hippocampus", "Left-Putamen", "Left-Caudate"], 1):
            volume = head / 400 * (rng.normal(1, 0.04) - ATROPHY[label] * ("Hippocampus" in region))
            lines.append(f"{index} {index} {volume:.0f} {volume:.1f} {region}")
        stats = folder / "freesurfer" / patient / "stats"
        stats.mkdir(parents=True)
        (stats / "aseg.stats").write_text("\n".join(lines) + "\n")
    sheet = pd.DataFrame(
        {
            "Patient ID": labels.index,
            "Scan date": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(900, size=patients), "D"),
            "Age": rng.integers(60, 90, patients),
            "Sex": rng.choice(["F", "M"], patients),
            "Diagnosis": labels.to_numpy() if diagnosed else None,
        }
    )
    with pd.ExcelWriter(folder / "patients.xlsx") as book:
        sheet.to_excel(book, sheet_name="Clinic", index=False, startrow=2)
        book.sheets["Clinic"]["A1"] = "Memory clinic"
    return labels


def test_an_adni_download_becomes_a_report_on_progression(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    groups = write_adni_download(tmp_path, subjects=120)
    data = ["DXSUM.csv", "UCSFFSX7.csv", "APOERES.csv", "--genotypes", "adni.bed"]
    run("evaluate", *data, "--task=pMCI:sMCI", "--methods=auto", "--folds=3", "--repeats=1", "--jobs=1", "--out=study")

    labels = pd.read_csv("study/predictions.csv", dtype=str).groupby("subject")["label"].first()
    assert labels.to_dict() == groups[groups.str.endswith("MCI")].to_dict()
    assert pd.read_csv("study/metrics.csv").query("method == 'auto' and metric == 'auc'")["mean"].item() > 0.85
    assert "Hippocampus" in pd.read_csv("study/biomarkers.csv").query("method == 'auto'")["feature"].iloc[0]
    assert "pMCI against sMCI" in Path("study/report.html").read_text(encoding="utf-8")


def test_a_clinics_sheet_and_freesurfer_folders_become_predictions_for_new_patients(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clinic(Path("known"), patients=50, seed=1)
    truth = write_clinic(Path("new"), patients=6, seed=2, diagnosed=False)
    run("fit", "known/patients.xlsx", "known/freesurfer", "--out=clinic.model")
    run("predict", "clinic.model", "new/patients.xlsx", "new/freesurfer", "--out=predicted.csv")

    assert pd.read_csv("predicted.csv", index_col="subject")["predicted"].to_dict() == truth.to_dict()


def run(*arguments):
    assert app(arguments, exit_on_error=False, result_action="return_value") is None
