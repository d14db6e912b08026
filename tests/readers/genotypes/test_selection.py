import pytest

from longmark.errors import InputError
from longmark.readers.genotypes import read_genotypes


def numbers(table):
    return [int(name[-1]) for name in table.variants["id"]]


@pytest.mark.parametrize("name", ["train.bed", "train.vcf", "indexed.vcf.gz", "train_p2.pgen"])
@pytest.mark.parametrize(
    ("variants", "chosen"),
    [
        ("rs9990000004, RS9990000001", [1, 4]),
        (["kgp_9990005", "chr19"], [5, 7]),
        ("1:1000200-2000000,2:1-2000100", [2, 3]),
        ("chr3:3,000,150-3,000,200,19:4000100", [6, 7]),
    ],
)
def test_ids_and_regions(files, name, variants, chosen):
    everything, table = read_genotypes(files / name), read_genotypes(files / name, variants)
    assert numbers(table) == chosen
    assert table.to_frame().equals(everything.to_frame()[table.variants["id"]])
    assert not table.exclusions


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff"SNP"\r\n"rs9990000002"\r\n\r\n"rs9990000003"\r\n',
        "# candidates\nrs9990000002 rs9990000003",
        "CHR,SNP,BP\n1,rs9990000002,1000200\n2,rs9990000003,2000100\n",
        "1\t1000150\t1000250\tGENE1\nchr2 2000100 2000100\n",
    ],
)
def test_a_file_of_variants(files, text):
    (files / "list.txt").write_text(text, encoding="utf-8")
    table = read_genotypes(files / "train.bed", str(files / "list.txt"))
    assert numbers(table) == [2, 3]
    assert not table.exclusions


def test_variants_that_are_not_there_are_accounted_for(files):
    table = read_genotypes(files / "train.bed", ["rs9990000001", "5:1-9", *(f"rs{number}" for number in range(2))])
    assert table.exclusions[0].items == ("chr5:1-9", "rs0", "rs1")


@pytest.mark.parametrize(
    ("variants", "message"),
    [("rs1", "none of --variants"), ("lost.txt", "does not exist"), ("1:9-5", "ends before"), (" ,", "no variant")],
)
def test_a_choice_of_nothing_is_an_error(files, variants, message):
    with pytest.raises(InputError, match=message):
        read_genotypes(files / "train.bed", variants)


@pytest.mark.parametrize("name", ["train.bed", "train.vcf", "train_p2.pgen", "train_plink2.raw"])
def test_a_model_reads_only_its_variants_and_may_find_none(files, trained, name):
    wanted = trained.iloc[[1, 3]].assign(id=["rs9990000002", "renamed"])
    assert numbers(read_genotypes(files / name, wanted=wanted)) == ([2] if name.endswith(".raw") else [2, 4])
    assert read_genotypes(files / name, wanted=wanted.assign(id=["a", "b"], position=1)).to_frame().shape == (8, 0)


def test_genotypes_that_were_already_read_can_be_narrowed(files):
    table = read_genotypes(files / "train.bed")
    assert read_genotypes(table, "2").to_frame().equals(table.to_frame().iloc[:, 2:4])
