"""Generated files with indels, several alleles, haploid calls and dosages, as PLINK 2 and bcftools read them."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from longmark.cohort.alignment import align
from longmark.readers.genotypes import attach, read_genotypes
from longmark.solvers.hardy_weinberg import hardy_weinberg_p

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ["plink2", "bcftools"])), reason="needs plink2 and bcftools")

SAMPLES = [f"s{number}" for number in range(40)]
SITES = [("A", "G"), ("C", "T"), ("A", "AT"), ("GCA", "G"), ("A", "C,G"), ("AT", "A,ATTT,GT")]
FIELDS = {"GT": "1,Type=String", "DS": "A,Type=Float", "HDS": ".,Type=Float", "GP": "G,Type=Float"}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    frugal = ["--threads", "1", "--memory", "640"] if command.startswith("plink2") else []
    return subprocess.run([*command.split(), *frugal], check=True, capture_output=True, text=True).stdout


def cell(field, alleles, ploidy, rng):
    """Calls, or dosages with the call that they round to, which is missing where it is in doubt."""
    if field == "GT":
        calls = rng.integers(alleles, size=ploidy) if rng.random() > 0.1 else ["."] * ploidy
        return rng.choice(["/", "|"]).join(map(str, calls))
    haplotypes = rng.beta(0.4, 0.6, ploidy).round(2)
    calls = haplotypes.round().astype(int) if (abs(haplotypes - 0.5) > 0.2).all() else ["."] * ploidy
    probabilities = np.convolve(*[[1 - p, p] for p in haplotypes], *[[1]] * (2 - ploidy))
    values = {"DS": [haplotypes.sum()], "HDS": haplotypes, "GP": probabilities}[field]
    return "|".join(map(str, calls)) + ":" + ",".join(f"{value:.4f}" for value in values)


def generate(field):
    """g.vcf, where the first half of the samples are haploid on X. PLINK has no dosages for several ALT alleles."""
    rng = np.random.default_rng(0)
    keys = list(dict.fromkeys(["GT", field]))
    lines = ["##fileformat=VCFv4.3", "##contig=<ID=1>", "##contig=<ID=X>"]
    lines += [f'##FORMAT=<ID={key},Number={FIELDS[key]},Description="">' for key in keys]
    lines.append("\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *SAMPLES]))
    for number in range(60):
        chromosome, (ref, alt) = "1X"[number // 30], SITES[number % (6 if field == "GT" else 4)]
        ploidies = [1 if chromosome == "X" else 2] * 20 + [2] * 20
        cells = [cell(field, 2 + alt.count(","), ploidy, rng) for ploidy in ploidies]
        site = f"{chromosome} {5_000_000 + 10 * number} rs{number} {ref} {alt} . . . {':'.join(keys)}"
        lines.append("\t".join([*site.split(), *cells]))
    with open("g.vcf", "w") as file:  # noqa: PTH123
        print(*lines, sep="\n", file=file)
    pd.DataFrame({"#IID": SAMPLES, "SEX": [1] * 20 + [2] * 20}).to_csv("sex.psam", sep="\t", index=False)


def plinks_ref_counts(source):
    run(f"plink2 {source} --export A --out plink")
    return pd.read_csv("plink.raw", sep="\t").iloc[:, 6:].to_numpy()


@pytest.mark.parametrize("field", FIELDS)
def test_copies_of_ref_are_plinks_in_every_format(field):
    generate(field)
    run(f"plink2 --vcf g.vcf {'' if field == 'GT' else f'dosage={field}'} --psam sex.psam --make-pgen --out g")
    run(f"plink2 --pfile g --export vcf {'' if field == 'GT' else 'vcf-dosage=DS'} --out exported")
    run("bcftools view g.vcf -Ob -o g.bcf")
    expected = plinks_ref_counts("--pfile g")
    sites = pd.read_csv("g.pvar", sep="\t", comment="#", header=None, usecols=range(5), dtype={0: str})
    sites.columns = ["chromosome", "position", "id", "allele", "other_allele"]
    trained = sites.assign(other_allele=sites["other_allele"].str.split(",").str[0])
    for name in ("g.vcf", "g.bcf", "g.pgen", "exported.vcf", "plink.raw"):
        genotypes = attach([read_genotypes(name, wanted=trained)], SAMPLES).genotypes
        assert_allclose(align(trained, genotypes, same_strand=True).counts, expected, atol=2e-3, err_msg=name)


def test_each_alt_is_counted_as_after_splitting_with_bcftools():
    generate("GT")
    run("bcftools norm -m- g.vcf -o split.vcf")
    run("plink2 --vcf split.vcf --psam sex.psam --make-bed --out split")
    expected = 2 - plinks_ref_counts("--vcf split.vcf --psam sex.psam")
    for name in ("g.vcf", "split.vcf", "split.bed"):
        assert_array_equal(read_genotypes(name).to_frame(), expected, err_msg=name)


def test_poor_imputation_is_left_out_as_bcftools_would():
    generate("DS")
    ratings = np.random.default_rng(1).random(60).round(2)
    with open("g.vcf") as source, open("rated.vcf", "w") as rated:  # noqa: PTH123
        lines = source.readlines()
        rated.writelines([lines[0], '##INFO=<ID=R2,Number=1,Type=Float,Description="">\n', *lines[1:-60]])
        rated.writelines(line.replace(".\tGT", f"R2={r2}\tGT") for line, r2 in zip(lines[-60:], ratings, strict=True))
    kept = run("bcftools query -e R2<0.3 -f %ID\\n rated.vcf").split()
    run("plink2 --vcf rated.vcf dosage=DS --psam sex.psam --make-pgen --out rated")
    assert 30 < len(kept) < 55
    for name in ("rated.vcf", "rated.pgen"):
        assert list(read_genotypes(name).variants["id"]) == kept


def test_hardy_weinberg_p_values_are_plinks():
    run("plink2 --dummy 3000 300 0.05 --seed 1 --hardy --out h")
    tested = pd.read_csv("h.hardy", sep="\t")
    p = hardy_weinberg_p(tested["HET_A1_CT"], tested["HOM_A1_CT"], tested["TWO_AX_CT"])
    assert_allclose(p, tested["P"], rtol=1e-4)
