"""One table, saved in the ways that people save it."""

import csv
import gzip

import fsspec
import numpy as np
import pandas as pd
import pytest

from smallbn import InputError, read_table
from smallbn.config import Config
from smallbn.data.files import read_cells

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "Région": RANDOM.choice(["Nord, côte", "Sud", "Île"], 60),
        "Âge": RANDOM.integers(18, 90, 60),
        "Mass": np.where(RANDOM.random(60) < 0.1, np.nan, RANDOM.normal(70, 9, 60).round(1)),
        "Exercise": RANDOM.choice(["None", "Some", None], 60),
        "Grade": RANDOM.choice([1, 2, 3], 60),
    }
)
TEXT = FRAME.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)


def assert_same(table, expected=None):
    expected = expected or read_table(FRAME)
    assert table.variables == expected.variables
    assert table.codes.tolist() == expected.codes.tolist()


@pytest.fixture
def save(tmp_path):
    def save(content, name="table [1].csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


COPIES = {
    "plain": TEXT,
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "spaces": FRAME.to_csv(index=False, sep=" ", na_rep="NA"),
    "single quotes": FRAME.to_csv(index=False, quotechar="'", quoting=csv.QUOTE_ALL),
    "Windows": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": TEXT.replace("\n", "\r"),
    "Unicode text": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "row labels": FRAME.to_csv(),
    "separator line": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "titles": "Clinic survey\n\nExported,2024-01-31\n\n" + TEXT,
    "padded titles": "Clinic survey,,,,\n,,,,\n" + TEXT,
    "wide details": "Exported,2024,by,someone\n\n" + TEXT,
    "group names": "Person,,,Habits,\n" + TEXT,
    "repeated group names": "Person,Person,Person,Habits,Habits\n" + TEXT,
    "units": f"{HEADER}\n,years,kg,,\n{BODY}",
    "dashes for units": f"{HEADER}\n,-,-,,-\n{BODY}",
    "second header": f"{HEADER}\nResponse,Response,Response,Response,Response\n{BODY}",
    "repeated header": TEXT.replace("\nSud", f"\n{HEADER}\nSud", 1),
    "empty rows": TEXT.replace("\nSud", "\n\n  \n,,,,\nSud", 2) + ",,,,\n\n",
    "trailing separators": TEXT.replace("\n", ",\n"),
    "totals": TEXT + "Total,3000,4000.5,,120\n",
    "footnote": TEXT + ",,,,\nSource: the clinic,,,,\nPrinted today,,,,\n",
    "code fence": f"```csv\n{TEXT}```\n",
    "JSON Lines": FRAME.to_json(orient="records", lines=True),
    "JSON": FRAME.to_json(orient="records", indent=2),
    "Parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", COPIES)
def test_every_copy_gives_the_same_table(save, name):
    assert_same(read_table(save(COPIES[name])))


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_a_long_column_of_measurements(save, style):
    frame = pd.DataFrame({"X": RANDOM.normal(size=900), "N": RANDOM.integers(1, 9000, 900)})
    frame.loc[::7, "X"] = np.nan
    assert_same(read_table(save(frame.to_csv(index=False, na_rep="?", **style))), read_table(frame))


def test_other_encodings_are_named_in_an_option(save):
    path = save(TEXT.encode("cp1252"))
    with pytest.raises(InputError, match=r"line 1: this is not UTF-8.*--encoding cp1252"):
        read_table(path)
    assert_same(read_table(path, encoding="cp1252"))


def test_compressed_files_and_urls(save):
    assert_same(read_table(save(gzip.compress(TEXT.encode()), "table.csv.gz")))
    fsspec.filesystem("memory").pipe("/table.csv", TEXT.encode())
    assert_same(read_table("memory://table.csv"))
    with pytest.raises(InputError, match="Cannot read") as caught:
        read_table("memory://user:secret@absent/table.csv?token=secret")
    assert "secret" not in str(caught.value)


def test_a_workbook_and_its_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["The data follow."]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    assert_same(read_table(path))
    with pd.ExcelWriter(path, mode="a") as book:
        FRAME[:20].to_excel(book, sheet_name="Pilot", index=False)
    with pytest.raises(InputError, match=r"several sheets. Give --sheet.*'Data', 'Pilot'"):
        read_table(path)
    assert len(read_table(path, sheet="Pilot")) == len(read_table(path, sheet=3)) == 20
    with pytest.raises(InputError, match="Did you mean 'Pilot'"):
        read_table(path, sheet="pilots")


def test_a_cell_merged_down_a_column_fills_its_rows(tmp_path):
    frame = pd.DataFrame({"Site": list("aaabb"), "Plot": list("xyzxy"), "Ill": list("ynyny")})
    frame.set_index(["Site", "Plot"]).to_excel(tmp_path / "merged.xlsx")
    assert_same(read_table(tmp_path / "merged.xlsx"), read_table(frame))


@pytest.mark.parametrize("text", [BODY, "a,x\nb,y\na,y\nb,x\n", "1,2.5\n3,4\n", "a,x\nb,y\n" * 9])
def test_a_first_row_of_data_is_never_used_as_names(save, text):
    with pytest.raises(InputError, match=r"line 1: this row looks like data.*--no-header"):
        read_table(save(text))
    table = read_table(save(text), header=False)
    assert (len(table), table.names[0]) == (text.count("\n"), "V1")


def test_names_that_look_like_data_can_be_vouched_for(save):
    assert read_table(save("2019,2020\n1,2\n2,1\n"), skip_rows=0).names == ("2019", "2020")


def test_a_sparse_first_or_last_row_is_data(save):
    assert len(read_table(save("Sud,,,,\n" + BODY), header=False)) == 61
    assert len(read_table(save(f"{HEADER}\nOuest,,,,\n{BODY}Est,,,,\n"))) == 62


@pytest.mark.parametrize("first", ["pink,huge,Oslo", "refused,refused,refused", "maybe,maybe,"])
def test_a_first_row_of_rare_answers_is_data(save, first):
    assert len(read_table(save(f"A,B,C\n{first}\n" + "red,big,Rome\nblue,small,Bonn\n" * 9))) == 19


def test_cells_that_were_guarded_against_spreadsheets_read_back(save):
    table = read_table(save("'@A,B\n'=1+1,'-x\n'tis,'+y\n"))
    assert [(v.name, *v.states) for v in table.variables] == [
        ("@A", "'tis", "=1+1"),
        ("B", "+y", "-x"),
    ]


def test_duplicate_names_are_numbered(save):
    assert read_table(save("Q,Q\na,x\nb,y\n")).names == ("Q", "Q (2)")


def test_an_empty_line_in_a_single_column_is_a_missing_cell(save):
    table = read_table(save("Exercise\nNone\nSome\n\nNA\n?\n"))
    assert table.codes.ravel().tolist() == [0, 1, -1, -1, -1]


def test_rows_to_predict_keep_their_places(save):
    assert len(read_cells(save("A,B\n,\na,x\n,\n\nb,y\n"), Config(), keep_empty_rows=True)) == 4


def test_an_ambiguous_number_is_settled_by_its_table_or_asked_about(save):
    text = "Pay;Group\n1.200;a\n950;b\n"
    with pytest.raises(InputError, match=r"column 'Pay': '1.200'.*--decimal"):
        read_table(save(text))
    assert read_table(save(text), decimal=",").variables[0].states == ("950", "1200")
    assert read_table(save("Pay;Rate\n1.200;0,5\n950;1\n")).variables[0].states == ("950", "1200")
    assert read_table(save('Pay,Group\n"1,200",a\n950,b\n')).variables[0].states == ("950", "1200")
    cells = read_cells(save("Rate;Group\n1,234;a\n2;b\n"), Config(decimal=","))
    assert read_table(cells, decimal=",").variables[0].states == ("1.234", "2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (TEXT + "Sud,50,70,5,Some,1\n", "line 62: this row has 6 cells but the first has 5"),
        (TEXT + "Sud,50", "line 62: this row has 2 cells"),
        ('A,B,C\na,"x,1\nb,y,2\na,x,3\n', "line 2: a quote opens here"),
        ('{"A": 1}\n{"A": \n', "line 2: this is not valid JSON"),
        (FRAME.to_parquet()[:200], "damaged Parquet"),
        (b"PK\x03\x04 and no more", "cannot be opened as a workbook"),
    ],
    ids=range(7),
)
def test_a_broken_file_is_refused_without_quoting_its_rows(save, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read_table(save(content))
    assert "table [1].csv" in str(caught.value)
    assert "Sud" not in str(caught.value)


def test_a_repeated_header_is_logged_with_its_line(save, caplog):
    with caplog.at_level("INFO", "smallbn"):
        read_cells(save(TEXT + TEXT), Config())
    (message,) = caplog.messages
    assert "line 62 is a title, header or footer" in message
