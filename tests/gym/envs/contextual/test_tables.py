"""The tables that users bring to Classification, as they really save them."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from helpers import instance_of, make
from scipy import sparse

TABLE = pd.DataFrame(
    {
        "age": [20, 30, 60, 40],
        "dose": [0.5, 1.5, 1.0, 0.5],
        "region": ["NA", "EU", "NA", "Asia"],
        "drug": [*"baab"],
    }
)
MISSING = "None", "<NA>", "NaN", "#DIV/0!", "n.a.", "(blank)", "-", "\\N"
CSV = TABLE.to_csv(index=False)


def assert_is_the_table(data, target="drug"):
    table = instance_of("Classification", data=data, target=target)
    assert table.columns == ("age", "dose", "region=Asia", "region=EU", "region=NA")
    assert (table.classes, table.labels.tolist()) == (("a", "b"), [1, 0, 0, 1])
    assert table.features.tolist() == [
        [0, 0, 0, 0, 1],
        [0.25, 1, 0, 1, 0],
        [1, 0.5, 0, 0, 1],
        [0.5, 0, 1, 0, 0],
    ]


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        TABLE.to_csv(),
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "sep=;\n" + TABLE.to_csv(index=False, sep=";", decimal=","),
        TABLE.to_csv(index=False, sep="\t"),
        "Trial of a drug\n\n" + CSV.replace("\n", ",\n\n") + ",,,,\n",
        CSV.replace(",", " , "),
        CSV.replace(",", ";"),
        CSV.replace("drug", "DRUG"),
        CSV.replace("\n", "\r"),
        CSV + " , , , \n",
        TABLE.reset_index(names="Unnamed: 0").to_csv(),
        TABLE.assign(patient_id=[101, 102, 105, 109]).to_csv(index=False),
    ],
)
def test_a_file_as_people_save_it(text, tmp_path):
    (path := tmp_path / "trial.csv").write_bytes(text.encode())
    assert_is_the_table(str(path))


@pytest.mark.parametrize("classes", [("1.1", "1.10", "1.2"), (False, True), (2, 10), ("1", "3+")])
def test_classes_keep_their_names(classes):
    data = np.eye(len(classes)), classes
    assert instance_of("Classification", data=data).classes == classes


def test_a_header_may_wrap_and_an_unnamed_column_may_hold_measurements(tmp_path):
    (path := tmp_path / "trial.csv").write_text(',"age\n(years)",y\n0.3,1,10\n5.2,2,9\n')
    table = instance_of("Classification", data=path, target="y")
    assert (table.columns, table.classes) == (("", "age\n(years)"), (9, 10))


def test_frames_pairs_and_parquet(tmp_path):
    TABLE.to_parquet(path := tmp_path / "trial.parquet")
    assert_is_the_table(path)
    assert_is_the_table(TABLE.set_axis([7, 7, 3, 1]).astype({"region": "category", "age": "Int64"}))
    assert_is_the_table((TABLE.drop(columns="drug").set_axis([9, 8, 7, 6]), TABLE["drug"]), None)
    table = instance_of(
        "Classification", data=(sparse.csr_array([[2, -1e308], [2, 1e308]]), [True, False])
    )
    assert (table.features.tolist(), table.labels.tolist()) == ([[0, 0], [0, 1]], [1, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("30", ""), "'age' has '' in row 3: a value is missing"),
        (CSV.replace("30", "n/a"), "'age' has 'n/a' in row 3: among numbers"),
        (CSV.replace("30", '"1,030"'), "'1,030' in row 3"),
        (CSV.replace("EU,a", "EU"), "'drug' has '' in row 3"),
        (CSV.replace("EU,a", "EU,A"), "'[aA]' in row .* spell them alike"),
        (CSV.replace("EU,a", "EU,a,x"), "line 3"),
        (CSV.replace("20", "?").replace("30", "?").replace("60", "?"), r"'age' has '\?' in row 2"),
        (CSV.replace(",", ";").replace("60", "1.060"), "'1.060' in row 4, where the point may"),
        (CSV.replace("EU,a", "EU,NA"), "target is marked as missing in row 3"),
        (CSV.replace("Asia", "EU."), "spell them alike"),
        ("x,drug\n1,1.1\n2,1.10\n3,2\n", "spell them alike"),
        (CSV + CSV, "row 6 repeats the header"),
        (CSV.replace("drug", "drugs"), "did you mean 'drugs'"),
        (CSV.replace(",", "\t").replace("60", "1.502"), "'1.502' in row 4, where the point may"),
        (CSV.replace(",", "|").replace("60", "2.000"), "'2.000' in row 4, where the point may"),
        (
            CSV.replace(",", ";").replace(".", ",").replace("60", "1,502"),
            "'1,502' in row 4, where the comma may",
        ),
        ("drug,dose\na,1\nb,2\na,3\nTotal,6\n", "'Total' in row 5: .* row of totals"),
        ("drug,dose\na,1\na Total,1\nb,3\nb,2\n", "'a Total' in row 3: .* row of totals"),
        ("drug,dose\n" + "a,1\nb,2\n" * 15 + "Yhteensa,45\n", "in row 32: .* row of totals"),
        ("drug,dose\n" + "a,1\nb,2\n" * 15 + "Least,1\nMost,2\n", "'Least' in row 32"),
        ("X,x,drug\n" + "".join(f"{i},1,{i // 15}\n" for i in range(30)), "'X' counts the rows"),
        *((CSV.replace("EU,a", f"EU,{mark}"), "missing in row 3") for mark in MISSING),
        (CSV.replace("30,1.5,", '30,1.5,"').replace("Asia", 'Asia"'), 'row 3: a stray "'),
        (CSV.replace("NA,b", "NA,b,x"), "more cells than its header"),
        (CSV.replace("age", "drug"), "2 are named 'drug'"),
        (CSV.replace("EU", "Zürich"), "not UTF-8"),
        (CSV.replace(",b", ",a"), "from 2 to 1,000 classes"),
        (CSV.partition("\n")[0], "must have rows"),
        (
            "id,drug\n" + "".join(f"p{i},{i % 2}\n" for i in range(30)),
            "'id' has 30 different texts",
        ),
        ("x,drug\n" + "".join(f"{i},{i / 7}\n" for i in range(30)), "not measurements"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(text, message, tmp_path):
    (path := tmp_path / "trial.csv").write_bytes(text.encode("latin-1"))
    with pytest.raises(ValueError, match=message):
        make("Classification", data=path, target="drug")


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Classification", {"data": TABLE}, "target must name the column"),
        (
            "Classification",
            {"data": TABLE.assign(age=np.nan), "target": "drug"},
            "row 0: .* missing",
        ),
        ("Classification", {"data": (TABLE, TABLE["drug"][::-1])}, "different orders"),
        ("Classification", {"data": (np.eye(3), [0, 1])}, r"shapes \(n, d\) and \(n,\)"),
        ("Classification", {"data": ([[1], [np.inf]], [0, 1])}, "inf in row 1"),
        ("Classification", {"data": (np.eye(3), [0, 1, np.inf])}, "inf in row 2"),
        ("Classification", {"data": (np.zeros((0, 2)), [])}, r"got shapes \[\(0, 2\)"),
        ("Classification", {"data": "absent.csv", "target": "y"}, "there is none"),
        ("Classification", {"data": TABLE, "dataset": "wine"}, "conflicts"),
        ("Classification", {"dataset": "digit"}, "did you mean 'digits'"),
        ("Classification", {"data": (np.eye(3), ["a", "b", "<NA>"])}, "class is missing"),
        ("Classification", {"split": "valid"}, "unknown split 'valid'"),
    ],
)
def test_bad_arguments_are_named(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(name, **arguments)


@pytest.mark.parametrize("name", ["trial.csv.gz", "trial.csv.bz2", "trial.csv.xz", "trial.zip"])
def test_a_packed_file(name, tmp_path):
    TABLE.to_csv(tmp_path / name, index=False)
    assert_is_the_table(tmp_path / name)


def test_a_folder_of_parquet_files(tmp_path):
    TABLE[:2].to_parquet(tmp_path / "part-0.parquet", index=False)
    TABLE[2:].to_parquet(tmp_path / "part-1.parquet", index=False)
    (tmp_path / "_SUCCESS").touch()
    assert_is_the_table(tmp_path)
    TABLE.to_parquet(folder := tmp_path / "parted", partition_cols=["age"])
    assert "age" in instance_of("Classification", data=folder, target="drug").columns


@pytest.mark.parametrize("name", ["Unnamed: 0", "index", "level_0", "__index_level_0__", "ID"])
def test_row_numbers_in_a_frame_are_no_feature(name):
    assert_is_the_table(TABLE.reset_index(names=name))
    assert_is_the_table((TABLE.reset_index(names=name).drop(columns="drug"), TABLE["drug"]), None)


def test_an_id_that_recurs_and_decimals_that_cannot_be_thousands_stay(tmp_path):
    (path := tmp_path / "a.tsv").write_text("shop_id\tx\ty\n1\t1.502\ta\n1\t0.25\tb\n2\t2\ta\n")
    table = instance_of("Classification", data=path, target="y")
    assert table.columns == ("shop_id", "x")
    assert table.features[:, 1] == pytest.approx([1.252 / 1.75, 0, 1])


def test_what_only_looks_like_a_fault_is_read(tmp_path):
    table = pd.DataFrame(
        {
            "size": np.arange(30) % 7,
            "place": ["average", "knee total", *["1 Main St,\nTown", "Lima"] * 14],
            "Na": ["Na", "K", "none"] * 10,
        }
    )
    table.to_csv(path := tmp_path / "a.csv", index=False)
    read = instance_of("Classification", data=path, target="Na")
    assert (read.features.shape, read.classes) == ((30, 5), ("K", "Na", "none"))
    table["Na"] = ["None", "Mild", "Severe"] * 10
    assert "None" in instance_of("Classification", data=table, target="Na").classes


def test_a_column_that_only_some_parquet_files_have_is_not_dropped(tmp_path):
    TABLE[:2].drop(columns="age").to_parquet(tmp_path / "part-0.parquet", index=False)
    TABLE[2:].to_parquet(tmp_path / "part-1.parquet", index=False)
    with pytest.raises(ValueError, match=r"'age' .* missing"):
        make("Classification", data=tmp_path, target="drug")


def test_an_accent_is_the_same_in_either_form(tmp_path):
    split = unicodedata.normalize("NFD", "région,qualité\nZürich,a\n")
    (path := tmp_path / "a.csv").write_text(split + "Zürich,b\nBern,a\n", "utf-8")
    table = instance_of("Classification", data=path, target="qualité")
    assert table.columns == ("région=Bern", "région=Zürich")


@pytest.mark.parametrize("target", [4, "4", "yes", 1])
@pytest.mark.parametrize("classes", [("no", "yes"), (0, 1)])
def test_a_file_with_no_header_is_refused(target, classes, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(12, size=(200, 4)))
    table[4] = np.resize(classes, 200)
    table.to_csv(path := tmp_path / "a.csv", index=False, header=False)
    with pytest.raises(ValueError, match=r"looks like data|unknown target|are named"):
        make("Classification", data=path, target=target)
    table.to_csv(path, index=False)
    assert instance_of("Classification", data=path, target=4).classes == classes


def test_a_column_that_differs_only_by_rounding_is_constant():
    table = instance_of("Classification", data=([[0.1 + 0.2, 1], [0.3, 2]], [0, 1]))
    assert table.features.tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize("dataset", ["iris", "digits", "phishing"])
def test_the_splits_part_the_rows_and_have_no_context_in_common(dataset):
    whole, train, test, other_seed = (
        instance_of("Classification", dataset=dataset, split=split, instance_seed=seed)
        for split, seed in [("all", 0), ("train", 0), ("test", 0), ("test", 5)]
    )
    seen, unseen = ([*map(bytes, each.features)] for each in (train, test))
    assert set(seen).isdisjoint(unseen)
    assert sorted(seen + unseen) == sorted(map(bytes, whole.features))
    assert np.bincount(test.labels) / np.bincount(whole.labels) == pytest.approx(0.3, abs=0.05)
    assert np.array_equal(test.features, other_seed.features)
    assert make("Classification", dataset=dataset, split="test").unwrapped.horizon == len(unseen)


def test_a_table_of_few_contexts_has_each_in_both_splits():
    data = np.arange(300)[:, None] % 3, np.arange(300) % 3
    for split in ("train", "test"):
        assert len(np.unique(instance_of("Classification", data=data, split=split).features)) == 3
