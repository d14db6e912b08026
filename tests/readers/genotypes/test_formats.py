import gzip
import pickle
import subprocess
import sys

import cyvcf2
import numpy as np
import pandas as pd
import pgenlib
import pyarrow as pa
import pytest
from bed_reader import to_bed
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from longmark.cohort.alignment import align
from longmark.errors import InputError
from longmark.readers.genotypes import attach, read_fam_table, read_genotypes, storage

TRAINING_FILES = [
    "train.bed",
    "train",
    "train.bim",
    "train.vcf",
    "train_p2.pgen",
    "train_p2",
    "train_p2.psam",
    "train_plink19.raw",
    "train_plink2.raw",
    "train_plink19_AD_include_alt.raw",
]


def counts_of(table, trained, **options):
    return align(trained, attach([table], table.samples).genotypes, **options)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize("name", TRAINING_FILES)
def test_every_format_gives_the_same_genotypes(files, expected, trained, name):
    table = read_genotypes(files / name)
    assert list(table.samples) == list(expected.loc["train"].index)
    assert list(table.variants["id"]) == list(trained["id"])
    assert_array_equal(counts_of(table, trained, same_strand=True).counts, expected.loc["train"])


@pytest.mark.parametrize("name", ["predict.bed", "predict_plink19.raw"])
def test_swaps_and_flips_are_mended_and_the_ambiguous_variant_is_not_guessed(files, expected, trained, name):
    result = counts_of(read_genotypes(files / name, wanted=trained), trained)
    assert list(result.status) == ["same", "swapped", "ambiguous", "flipped", "swapped", "same", "absent"]
    assert_array_equal(result.counts, expected.loc["predict"].assign(rs9990000003=np.nan))


def test_vcf_dosages_and_odd_calls(files):
    table = read_genotypes(files / "imputed_edge_cases.vcf")
    assert list(table.variants["id"]) == ["chr1:1000100:A:G", "1:1000300:C:T", "1:1000300:C:G", "rs9990000009"]
    assert list(table.variants["chromosome"]) == ["1", "1", "1", "X"]
    assert_allclose(table.to_frame(), [[0.02, 0, 1, 2], [0.97, 1, 1, 1], [0.41, np.nan, np.nan, 0]], rtol=1e-6)
    assert [exclusion.items for exclusion in table.exclusions] == [("1:1000400:AT:A",)]


def test_vcf_half_calls_second_alts_and_haploid_dosages(files):
    path = files / "imputed_edge_cases.vcf"
    edit(path, "LowQual\tR2", "GENOTYPED\tER2")
    edit(path, "GT:DS\t0/2:0,1\t1/2:1,1\t./.", "GT\t0/2\t1/1\t2|2")
    edit(path, "GT\t1\t0/1\t0", "GT:DS\t1:0.9\t0/1:0.9\t0:.")
    assert_allclose(
        read_genotypes(path).to_frame().iloc[:, 1:], [[0, 1, 1, 1.8], [2, 0, np.nan, 0.9], [0, 2, 2, 0]], rtol=1e-6
    )


@pytest.mark.parametrize(("name", "mode"), [("copy.vcf.gz", "wz"), ("copy.bcf", "wb")])
def test_compressed_and_binary_vcfs(files, name, mode):
    source = cyvcf2.VCF(str(files / "train.vcf"))
    writer = cyvcf2.Writer(str(files / name), source, mode=mode)
    for record in source:
        writer.write_record(record)
    writer.close()
    assert read_genotypes(files / name).to_frame().equals(read_genotypes(files / "train.vcf").to_frame())


def test_pgen_with_several_alts_and_a_compressed_pvar(tmp_path):
    with pgenlib.PgenWriter(bytes(tmp_path / "g.pgen"), 3, 3, allele_ct_limit=3) as writer:
        writer.append_alleles(np.array([0, 2, 1, 1, -9, -9], np.int32), allele_ct=3)
        writer.append_alleles(np.array([0, 0, 0, 1, 1, 1], np.int32))
        writer.append_alleles(np.array([0, 0, 0, 1, 1, 1], np.int32))
    (tmp_path / "g.psam").write_text("#IID\na\nb\nc\n")
    with pa.output_stream(tmp_path / "g.pvar.zst") as file:
        file.write(b"#CHROM POS ID REF ALT FILTER\n1 5 rs1 A C,G .\n1 6 rs2 A C q10\n23 7 rs3 A C PASS\n")
    table = read_genotypes(tmp_path / "g")
    assert list(table.variants["id"]) == ["rs1:A:C", "rs1:A:G", "rs3"]
    assert_array_equal(table.to_frame(), [[0, 1, 0], [2, 0, 1], [np.nan, np.nan, 2]])
    assert table.exclusions[0].items == ("rs2",)


def test_pgen_and_raw_dosages(tmp_path):
    with pgenlib.PgenWriter(bytes(tmp_path / "g.pgen"), 3, 1, dosage_present=True) as writer:
        writer.append_dosages(np.array([0.25, 1.5, -9], np.float32))
    (tmp_path / "g.psam").write_text("#IID\na\nb\nc\n")
    (tmp_path / "g.pvar").write_text("#CHROM POS ID REF ALT\n1 5 chr1:5:A:C A C\n")
    raw = "FID IID PAT MAT SEX PHENOTYPE chr1:5:A:C_C ._A\n0 a 0 0 0 0 0.25 1\n0 b 0 0 0 0 1.5 1\n0 c 0 0 0 0 NA 1\n"
    (tmp_path / "g.raw.gz").write_bytes(gzip.compress(raw.encode()))
    pgen, raw = read_genotypes(tmp_path / "g.pgen"), read_genotypes(tmp_path / "g.raw.gz")
    assert_array_equal(pgen.to_frame(), [[0.25], [1.5], [np.nan]])
    assert raw.to_frame().equals(pgen.to_frame())
    assert raw.variants.equals(pgen.variants.drop(columns="alts"))
    assert raw.exclusions[0].items == ("._A",)


@pytest.mark.parametrize("major", ["SNP", "individual"])
def test_a_large_bed_is_read_lazily_in_any_order(tmp_path, monkeypatch, major):
    monkeypatch.setattr(storage, "SMALL_CALLS", 0)
    monkeypatch.chdir(tmp_path)
    counts = np.random.default_rng(0).choice([0, 1, 2, np.nan], (13, 30))
    to_bed("g.bed", counts if major == "SNP" else counts.T.copy())
    if major == "individual":
        body = (tmp_path / "g.bed").read_bytes()[3:]
        to_bed("g.bed", counts)
        (tmp_path / "g.bed").write_bytes(b"\x6c\x1b\x00" + body)
    dosages = pickle.loads(pickle.dumps(read_genotypes("g", "sid30,sid2,sid7").dosages))
    monkeypatch.chdir(tmp_path.parent)
    assert_array_equal(dosages.read(np.array([12, 0, 0]), np.array([2, 0])), counts[np.ix_([12, 0, 0], [29, 1])])


def test_a_small_fileset_no_longer_needs_its_files(files, expected):
    table = read_genotypes(files / "train.bed")
    (files / "train.bed").unlink()
    assert_array_equal(table.to_frame()["rs9990000001"], expected.loc["train", "rs9990000001"])


@pytest.mark.parametrize("name", ["train.bim", "train.fam", "train_p2.pvar", "train_p2.psam", "train_plink2.raw"])
def test_files_saved_on_windows(files, name):
    clean = read_genotypes(files / name)
    (files / name).write_bytes(b"\xef\xbb\xbf" + (files / name).read_bytes().replace(b"\n", b"\r\n\r\n"))
    table = read_genotypes(files / name)
    assert table.to_frame().equals(clean.to_frame())
    assert table.variants.equals(clean.variants)


def test_unnamed_repeated_and_unobserved_variants(files):
    lines = ["1 . 0 5 G A", "1 rs1 0 6 t c", "1 rs1 0 6 G C", "chrX rs2 0 -9 0 G", "23 rs3 0 8 A A", "1 rs4 0 9 A C"]
    (files / "train.bim").write_text("\n".join([*lines, lines[-1]]))
    assert read_genotypes(files / "train").variants.to_numpy().tolist() == [
        ["1:5:A:G", "1", 5, "G", "A"],
        ["rs1:C:T", "1", 6, "T", "C"],
        ["rs1:C:G", "1", 6, "G", "C"],
        ["rs2", "X", 0, "", "G"],
        ["rs3", "X", 8, "", "A"],
        ["rs4:C:A", "1", 9, "A", "C"],
        ["rs4:C:A:2", "1", 9, "A", "C"],
    ]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("train.bim", "19\trs9990000007\t0\t4000100\tG\tT\n", "", "truncated, or the .fam or .bim is not its own"),
        ("train.fam", "3 998_S_1903 0 0 0 -9\n", "", "holds more samples than the 7"),
        ("train.bim", "2000100", "2.0001E+06", r"line 3: the position '2.0001E\+06'"),
        ("train.bim", "2000100\tT\tA", "2000100\tT", "line 3: columns are missing"),
        ("train.bim", "kgp_9990005", "kgp 9990005", "Expected 6 fields"),
        ("train.fam", "1 000_S_1901 0 0 0 -9", "1,000_S_1901,0,0,0,-9", "expected 6 columns"),
        ("train_p2.psam", "998_S_1903\tNA\n", "", "the .psam or .pvar is not its own"),
        ("train_p2.pvar", "\tALT", "\tOTHER", "no ALT column"),
        ("train_plink19.raw", "-9 1 1 0", "-9 1 3 0", "line 3, column rs9990000002_T: '3'"),
        ("train_plink19.raw", "-9 1 1 0", "-9 1 0", "line 3 has 6 genotypes for 7 variants"),
        ("train_plink19.raw", "FID IID ", "", "must start with FID IID"),
        ("train.vcf", "\t0/1\t0/0\t./.\t0/0", "", "the record after 3:3000200 is damaged"),
        ("train.vcf", "##fileformat=VCFv4.2", "a title", "is not a VCF"),
    ],
)
def test_damaged_files_name_the_cause(files, name, old, new, message):
    edit(files / name, old, new)
    with pytest.raises(InputError, match=message):
        read_genotypes(files / name)


@pytest.mark.parametrize("name", ["train.bed", "train_p2.pgen", "train.vcf.gz", "train_plink2.raw.gz"])
def test_truncated_files_are_refused(files, name):
    source = files / name.removesuffix(".gz")
    content = gzip.compress(source.read_bytes()) if name.endswith(".gz") else source.read_bytes()
    (files / name).write_bytes(content[: -10 if name.endswith(".gz") else -1])
    with pytest.raises(InputError, match=name):
        read_genotypes(files / name)


def test_absent_and_foreign_files_name_the_fix(files, monkeypatch):
    (files / "train.fam").unlink()
    (files / "old.ped").touch()
    monkeypatch.setitem(sys.modules, "cyvcf2", None)
    messages = {"train": "needs train.fam", "nothing": "does not exist", "old.ped": "plink2", "": "several kinds"}
    for name, message in (messages | {"train.vcf": "vcf extra"}).items():
        with pytest.raises(InputError, match=message):
            read_genotypes(files / name)


@pytest.mark.parametrize("name", ["train.vcf", "train_plink2.raw"])
def test_text_formats_are_refused_past_the_memory_limit(files, monkeypatch, name):
    monkeypatch.setattr(storage, "MAX_HELD_BYTES", 20)
    with pytest.raises(InputError, match="--variants"):
        read_genotypes(files / name)
    assert len(read_genotypes(files / name, "rs9990000001").variants) == 1


@settings(max_examples=120, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    name=st.sampled_from(["train.bim", "train.fam", "train_p2.pvar", "train_p2.psam", "train_plink2.raw"]),
    start=st.integers(0, 300),
    length=st.integers(0, 40),
    patch=st.text('\t\n\r #,._-09AN/"é\0', max_size=4),
)
def test_any_damage_gives_valid_genotypes_or_an_input_error(files, name, start, length, patch):
    original = (files / name).read_bytes()
    (files / name).write_bytes(original[:start] + patch.encode() + original[start + length :])
    try:
        table = read_genotypes(files / name)
    except InputError:
        return
    finally:
        (files / name).write_bytes(original)
    assert table.variants["id"].is_unique
    assert table.to_frame().fillna(0).isin([0, 1, 2]).all(axis=None) or name.endswith(".raw")


def test_fam_as_a_table(tmp_path):
    (tmp_path / "g.fam").write_text("0 007 0 0 1 2 0.5 1 red\nf 7 0 0 2 1 NA 0 blue\nf c 0 0 0 0 -9 NA NA\n")
    expected = {
        "subject": ["007", "7", "c"],
        "family": ["007", "f", "f"],
        "sex": ["M", "F", np.nan],
        "phenotype": ["case", "control", np.nan],
        "phenotype2": [0.5, np.nan, np.nan],
        "phenotype3": [1, 0, np.nan],
        "phenotype4": ["red", "blue", np.nan],
    }
    pd.testing.assert_frame_equal(read_fam_table(tmp_path / "g.fam"), pd.DataFrame(expected), check_dtype=False)


def test_importing_is_light():
    code = "import sys, longmark.readers.genotypes; print({'scipy', 'sklearn', 'numba', 'cyvcf2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_blank_last_line_does_not_crash_cyvcf2(files):
    (files / "blank.vcf").write_text((files / "train.vcf").read_text() + "\n")
    assert read_genotypes(files / "blank.vcf").to_frame().equals(read_genotypes(files / "train.vcf").to_frame())


def test_a_cut_record_on_an_undeclared_contig_does_not_crash_cyvcf2(files):
    edit(files / "train.vcf", "##contig=<ID=19>\n", "")
    edit(files / "train.vcf", "0/0\t./.\t0/0\n", "0|")
    with pytest.raises(InputError, match="after 3:3000200"):
        read_genotypes(files / "train.vcf")


def test_a_bim_may_lack_its_centimorgans(files):
    whole = read_genotypes(files / "train.bed")
    (files / "train.bim").write_text((files / "train.bim").read_text().replace("\t0\t", "\t"))
    assert read_genotypes(files / "train.bed").variants.equals(whole.variants)
