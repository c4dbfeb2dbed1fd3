"""A file as people really save it gives the rows of a clean one, or a message that says why."""

import datetime as dt
import gzip
import io
import json
import math
import os
import unicodedata
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from yails_service.cli.errors import CommandError
from yails_service.cli.reading import files
from yails_service.cli.reading.batches import as_list
from yails_service.cli.reading.reader import Reader
from yails_service.cli.reading.source import Source

CLEAN = "outlook,temp,play\nsunny,21.5,yes\nrain,,no\ncafé,-3.25,no\n"
ROWS = [
    ({"outlook": "sunny", "temp": 21.5}, "yes"),
    ({"outlook": "rain", "temp": None}, "no"),
    ({"outlook": "café", "temp": -3.25}, "no"),
]
HEADER, _, BODY = CLEAN.partition("\n")
SEMICOLONS = CLEAN.replace(",", ";")
JSON_LINES = "".join(json.dumps(x | {"play": y}) + "\n" for x, y in ROWS)
UUIDS = pa.array([b"\xff" * 16], pa.binary(16))
ARFF = """% as Weka writes it
@relation 'the weather'
@ATTRIBUTE\toutlook {sunny, rain, 'café'}
@attribute 'temp' numeric
@attribute play {yes,no}
@data
sunny,21.5,yes
rain,?,no
'café',-3.25,no
"""


def workbook(**sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        read.reader = Reader(Source(path, **{"label": "play"} | options))
        return [
            row
            for batch in read.reader
            for row in zip(batch.rows(), as_list(batch.labels), strict=True)
        ]

    return read


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(files, "BATCH_BYTES", 256)
    monkeypatch.setattr(files, "BATCH_BYTES_PER_COLUMN", 1)


def parquet(table):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def column(read, *cells, **options):
    text = "a;play\n" + "".join(f"{cell};yes\n" for cell in cells)
    return [x["a"] for x, _ in read(text, **options)]


FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": CLEAN.replace("21.5", '"21,5"').replace("-3.25", '"-3,25"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "title row": "Weather log\n" + CLEAN,
    "title row from a spreadsheet": "Weather log,,\n,,\n" + CLEAN,
    "title that names the label": "Target,play\n\n" + CLEAN,
    "title with commas over semicolons": "Weather, May, June, July\n" + SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "empty rows": "\n" + CLEAN.replace("yes\n", "yes\n\n,,\n  \n") + "\n\n",
    "comments": "# exported\n" + CLEAN + "# end\n",
    "question mark": CLEAN.replace(",,", ",?,"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "label in another letter case": CLEAN.replace("play", "PLAY"),
    "spaces": CLEAN.replace(",", " , "),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "separator after every row": CLEAN.replace("\n", ",\n"),
    "separator after the data only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after the header only": HEADER + ",\n" + BODY,
    "header again": CLEAN.replace("yes\n", f"yes\n\ufeff{HEADER}\n"),
    "spaces before quotes": CLEAN.replace(",", ", ").replace("no", '"no"'),
    "a row commented out": CLEAN.replace("yes\n", "yes\n# fog,3,no\n"),
    "NumPy's header": "# " + CLEAN,
    "R's row names": HEADER + "".join(f'\n"{n}",{row}' for n, row in enumerate(BODY.split(), 1)),
    "Orange's types": f"{HEADER}\ndiscrete,continuous,discrete\n,,class\n{BODY}",
    "Orange's short types": f"{HEADER}\nstring,c,d\n{BODY}",
    "Orange's lists of values": f"{HEADER}\ncafé rain sunny,c,no yes\n,,class\n{BODY}",
    "units": f"{HEADER}\n,(°C),\n{BODY}",
    "one unit": f"{HEADER}\n,$,\n{BODY}",
    "accents apart": unicodedata.normalize("NFD", CLEAN),
    "code fence": f"```csv\n{CLEAN}```\n",
    "pandas index": pd.DataFrame([x | {"play": y} for x, y in ROWS]).to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_delimited_file_give_the_same_rows(read, form):
    assert read(FORMS[form]) == ROWS


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "parquet", "arff", "xlsx"])
def test_every_format_gzipped_or_not(read, suffix, zipped):
    content = {
        "csv": CLEAN.encode(),
        "tsv": FORMS["tabs"].encode(),
        "jsonl": JSON_LINES.encode(),
        "json": json.dumps([x | {"play": y} for x, y in ROWS], indent=2).encode(),
        "arff": ARFF.encode(),
        "xlsx": workbook(data=[HEADER.split(","), *([*x.values(), y] for x, y in ROWS)]),
        "parquet": parquet(pa.Table.from_pylist([x | {"play": y} for x, y in ROWS])),
    }[suffix]
    name = f"data [1].{suffix}{'.gz' * zipped}"
    assert read(gzip.compress(content) if zipped else content, name) == ROWS


def test_format_and_separator_can_be_named(read):
    assert read(JSON_LINES, "events.log", format="jsonl") == ROWS
    assert read(CLEAN.replace(",", "~"), separator="~") == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_once_it_is_named(read, encoding):
    with pytest.raises(CommandError, match=r"not utf-8 text.*--encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding) == ROWS


def test_labels_come_out_as_written(read):
    labels = ["yes", "no", "TRUE", "01", "1", "1.0", "1.50", "1e3", "2024-01-05", "None", "-"]
    rows = read("a,play\n" + "".join(f"1,{label}\n" for label in labels))
    assert [y for _, y in rows] == labels


def test_rows_with_no_label_are_counted(read):
    assert read(CLEAN + "sunny,1,\nsunny,1,?\n,,\nsunny,1,NA\n") == ROWS
    assert read.reader.unlabelled == 3
    assert read(JSON_LINES + '{"temp": 1}\n\n{"play": null}\n{"play": NaN}\n', "a.jsonl") == ROWS
    assert read.reader.unlabelled == 3


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize(
    ("late", "value"), [("2.5", 2.5), ("2,5", 2.5), ("n/a", "n/a"), ("?", None), ("TRUE", True)]
)
def test_a_column_may_change_type_late(read, late, value):
    assert column(read, *["21"] * 500, late, "21") == [21] * 500 + [value, 21]


@pytest.mark.usefixtures("small_batches")
def test_a_column_may_be_empty_at_first(read):
    assert column(read, *[""] * 300, "7") == [None] * 300 + [7]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1,234.5", "1,234", "0.5"], [1234.5, 1234, 0.5]),
        (["1 234,5", "\u22122", "+3", "1E3"], [1234.5, -2, 3, 1000]),
        (["1e308", "-inf", "1e-9", "1700000001"], [1e308, -math.inf, 1e-9, 1700000001]),
        (["192.168.100.200", "1.2.3", "0x1F", "1_0"], ["192.168.100.200", "1.2.3", "0x1F", "1_0"]),
        (['"$67,349 "', "$5", "-$1,200", "$(7)", "($8)", "$ - "], [67349, 5, -1200, -7, -8, 0]),
        (["1.234,50 €", "€ 3", "-0,5€"], [1234.5, 3, -0.5]),
        (["R$ 1.234,5", "US$2"], [1234.5, 2]),
        (["12%", "-0.7 %", "100%"], [0.12, -0.007, 1]),
        (["12,5%", "3%"], [0.125, 0.03]),
        (
            ["$", "%", "5$5", "$5%", "$5-$10", "50% off"],
            ["$", "%", "5$5", "$5%", "$5-$10", "50% off"],
        ),
        (["yes", "no", "none"], ["yes", "no", "none"]),
        (["2024-01-05", "2024-01-05T12:00+02:00"], ["2024-01-05", "2024-01-05T12:00+02:00"]),
        (["08:30", "2024-13-45"], ["08:30", "2024-13-45"]),
    ],
)
def test_cells(read, cells, values):
    assert column(read, *cells) == values


def test_a_comma_that_could_mean_either_is_not_guessed(read):
    with pytest.raises(CommandError, match=r"'1,234'.*column 'a'.*--decimal"):
        column(read, "1,234", "5")
    assert column(read, "1,234", decimal=",") == [1.234]
    assert column(read, "1,234", decimal=".") == [1234]


def test_nominal_codes_stay_exact(read):
    codes = column(read, "-3", "0", "9007199254740993", "007", "1.10", "?", nominal=["A"])
    assert codes == [-3, 0, 2**53 + 1, "007", "1.10", None]


def test_digits_may_be_grouped_in_lakhs_and_crores(read):
    cells = "₹1,23,456.50", "12,34,56,789", "₹12,000", "1.12.345"
    assert column(read, *cells) == [123_456.5, 123_456_789, 12_000, "1.12.345"]


def test_more_marks_of_unknown_and_ignored_columns(read):
    assert column(read, "-999", "5", unknown=["-999"]) == [None, 5]
    assert read(CLEAN, ignore=["Outlook"])[0] == ({"temp": 21.5}, "yes")
    assert read(JSON_LINES, "a.jsonl", ignore=["Outlook"])[0] == ({"temp": 21.5}, "yes")


@pytest.mark.parametrize(
    "text",
    [
        *("15/01/2024", "15 Jan 2024", "Jan 15, 2024", "2005.06.03", "2005年6月3日", "2005-06"),
        *("3:45 PM", "(3.5)", "USD 5", "CHF 1'234.50", "1 234,50 zł", "kr 5,00", "$1.2M", "300円"),
    ],
)
def test_quantities_that_become_categories_are_pointed_out(read, text):
    assert column(read, text) == [text]
    assert f"column 'a' is read as categories: {text!r}" in read.reader.notes[0]


def test_other_dates_are_read_once_their_format_is_named(read):
    assert column(read, "01/02/2024", date_format="%d/%m/%Y") == ["2024-02-01T00:00:00"]


def test_dates_of_digits_are_told_from_amounts_by_their_column(read):
    text = "day,n,play\n20240201,20240201,yes\n?,31415926,no\n20241130,2024111,no\n"
    assert [x for x, _ in read(text, date_format="%Y%m%d")] == [
        {"day": "2024-02-01T00:00:00", "n": 20240201},
        {"day": None, "n": 31415926},
        {"day": "2024-11-30T00:00:00", "n": 2024111},
    ]


def test_rows_lost_to_a_stray_quote_are_pointed_out(read):
    read('a,b,play\n1,"x,yes\n2,y,no\n3,"z",no\n')
    assert "column 'b' seems to hold whole rows" in read.reader.notes[0]
    assert read('a,b,play\n1,"two\n""lines""",yes\n') == [({"a": 1, "b": 'two\n"lines"'}, "yes")]
    assert read.reader.notes == []


def test_json_lines_keep_their_types_and_their_absent_keys(read):
    text = '\ufeff{"a": "21", "b": null, "Play": 1}\n{"c": Infinity, "Play": "1"}\n'
    assert read(text, "a.jsonl") == [({"a": "21", "b": None}, 1), ({"c": math.inf}, "1")]
    assert "'21', which is not stored as a number" in read.reader.notes[0]


def test_parquet_keeps_its_types(read):
    frame = pd.DataFrame(
        {"kind": pd.Categorical(["x", "y"]), "price": [Decimal("1.5"), None], "play": [7, 8]},
        index=[5, 5],
    )
    assert read(parquet(pa.Table.from_pandas(frame)), "a.parquet") == [
        ({"kind": "x", "price": 1.5}, 7),
        ({"kind": "y", "price": None}, 8),
    ]


def test_parquet_views_categorical_dates_and_nanoseconds(read):
    columns = {
        "city": pa.array(["Oslo", "Rome"], pa.string_view()),
        "day": pa.array(["01/02/2024", None]).dictionary_encode(),
        "time_key": pa.array([10**9 + 1, None], pa.timestamp("ns")),
    }
    content = parquet(pa.table(columns | {"play": ["yes", None]}))
    ((x, _),) = read(content, "a.parquet", date_format="%d/%m/%Y")
    assert (x["city"], x["day"]) == ("Oslo", "2024-02-01T00:00:00")
    assert x["time_key"].startswith("1970-01-01T00:00:01")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", BODY, "--label 'play' names no column. The columns are 'sunny'"),
        ("a.csv", "a,a,play\n1,2,x\n", "more than one column is named 'a'"),
        ("a.csv", "Play,PLAY\n1,2\n", "could mean any of the columns 'Play', 'PLAY'"),
        ("a.csv", CLEAN + "sunny,1,5,yes\n", "row 4 has 4 cells, but the header has 3"),
        ("a.csv", CLEAN + "sunny,1", "row 4 has 2 cells"),
        ("a.csv", CLEAN + 'sunny,"1,yes\nrain,2,no\n', "unclosed quote"),
        ("a.csv", CLEAN.encode() * 9999 + b"\xe9,1,no\n", "not utf-8 text"),
        ("a.csv.gz", gzip.compress(CLEAN.encode() * 9999)[:-20], "Truncated"),
        ("a.jsonl", JSON_LINES + '{"play": \n', "line 4 is not JSON"),
        ("a.json", '[{"play": 1}, 2]', "item 2 is not a JSON object"),
        ("a.json", '[{"play": 1},', "EOF while parsing"),
        ("a.jsonl", '{"play": 1}\n[]', "line 2 is not a JSON object"),
        ("a.arff", ARFF + "sunny,1,maybe\n", "maybe.*line 10"),
        ("a.arff", CLEAN, "Invalid layout"),
        ("a.csv", "a,play\nr1,1,yes\nr2,2,no\n", "rows begin with names, as R writes them"),
        ("a.csv", "play\nyes\nno\n", "no feature to learn from"),
        ("a.csv", ",play\n1,yes\n2,no\n", "no feature to learn from"),
        ("a.jsonl", '{"a": {}, "play": 1}', "no feature to learn from"),
        ("a.jsonl", '{"a.b": 1, "a": {"b": 2}, "play": 1}', "line 1: 'a.b' is given twice"),
        ("a.csv", 'a,play\n"1,659 €",yes\n', "decimals or thousands"),
        ("a.csv", "a,b,play\n,?,yes\nNaN,,no\n", "no feature with a known value"),
        ("a.zip", "PK", "Unpack it"),
        ("a.parquet", CLEAN, "not a parquet file"),
        ("a.parquet", parquet(pa.table({"days": [[21]], "play": [1]})), "'days' holds list"),
        ("a.parquet", parquet(pa.table({"id": UUIDS, "play": [1]})), "'id' holds fixed_size"),
        ("a.parquet", parquet(pa.table({"a": [1], "play": UUIDS})), "A label is text"),
        ("a.csv", "id,a,play\n#1,1,yes\n#2,2,no\n#3,no\n", "row 3 has 2 cells"),
        ("a.xlsx", "PK", "cannot read"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_gets_a_message_with_the_cause(read, name, content, message):
    with pytest.raises(CommandError, match=message):
        read(content, name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_a_pipe_is_refused_before_it_can_hang(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(CommandError, match="is a pipe"):
        Source(tmp_path / "pipe")


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize(
    ("name", "line"), [("a.csv", "1,x\n"), ("a.jsonl", '{"a":1,"play":"x"}\n')]
)
def test_a_batch_does_not_grow_with_the_file(tmp_path, name, line):
    (tmp_path / name).write_text("a,play\n" * (name == "a.csv") + line * 5000)
    sizes = [len(batch) for batch in Reader(Source(tmp_path / name, label="play"))]
    assert sum(sizes) == 5000
    assert max(sizes) <= 65


def test_a_quoted_separator_after_a_space(read):
    text = "a, b, play\n" + "1, blue, no\n" * 200 + '2, "red, dark", "yes"\n'
    assert read(text)[-1] == ({"a": 2, "b": "red, dark"}, "yes")


def test_a_hash_that_begins_data_is_kept(read):
    assert column(read, "red", "#ff0000", "blue") == ["red", "#ff0000", "blue"]
    assert column(read, "1", "#2", "#N/A", "#DIV/0!", *"345") == [1, None, "#DIV/0!", 3, 4, 5]
    assert "left out as comments" in read.reader.notes[0]
    assert column(read, "a", "# b", "c", text=["a"]) == ["a", "# b", "c"]


def test_a_row_of_totals_is_pointed_out(read):
    read(CLEAN + "Total,18.25,\n")
    assert "'Total' seems to hold totals" in read.reader.notes[0]


def test_a_first_row_that_is_only_unusual_is_data(read):
    assert column(read, "n/a", "1", "2", "3") == ["n/a", 1, 2, 3]
    assert len(read("a,b,play\nc,d,text\nx,y,text\nx,y,number\nc,d,text\n")) == 4


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("1,red,a\n2,blue,b\n9,green,a\n4,red,b\n", "9"),
        ("3,0.5,9\n2,0.7,1\n", "9"),
        ("1,1,a\n2,3,b\n1,2,a\n", "3"),
        ("sunny,hot,no\nrain,mild,yes\nrain,hot,no\nsunny,mild,yes\n", "yes"),
        (BODY, "3"),
    ],
)
def test_a_file_with_no_header_points_to_the_option(read, text, label):
    with pytest.raises(CommandError, match="--no-header"):
        read(text, label=label)
    rows = read(text, label="3", no_header=True)
    assert [(list(x), y) for x, y in rows] == [(["1", "2"], r.split(",")[2]) for r in text.split()]


@pytest.mark.parametrize(
    ("header", "label"),
    [("0,1,2", "2"), ("400,450,class", "class"), ("a,b,1", "1"), ("a,b,x", "x")],
)
def test_names_that_could_be_values(read, header, label):
    assert len(read(f"{header}\n0,1,x\n5,6,2\n", label=label)) == 2


def test_arff_as_moa_writes_it_with_codes_and_dates(read):
    text = (
        "@relation 'generators.LEDGenerator '\n\n@attribute on {0,1}\n"
        '@attribute "the day" date "yyyy-MM-dd"\n@attribute note string\n@attribute play {0,1}\n'
        "\n@data\n\n1,2024-02-25,'it\\'s, 5',0,\n"
    )
    assert read(text, "a.arff") == [({"on": 1, "the day": "2024-02-25", "note": "it's, 5"}, "0")]
    assert read.reader.roles.nominal == ["on"]


def test_sparse_arff_leaves_out_zeros_and_first_values(read):
    text = ARFF.partition("@data")[0] + "@data\n{1 2, 2 no}\n{}\n{0 rain,1 ?}\n"
    assert read(text, "a.arff") == [
        ({"outlook": "sunny", "temp": 2}, "no"),
        ({"outlook": "sunny"}, "yes"),
        ({"outlook": "rain", "temp": None}, "yes"),
    ]
    (batch,) = Reader(Source(read.reader.source.path, label="play", weight="temp"))
    assert batch.weights == [2, 0, None]


def test_the_sheet_that_has_the_label_is_read(read):
    row = [dt.datetime(2024, 2, 25, 8), 1.234, "1,5", True, 1]
    content = workbook(
        about=[["Exported on Monday"]],
        empty=[],
        may=[["Weather"], [], ["at", "a", "b", "c", "play"], row],
        june=[["Weather"], [], ["at", "a", "b", "c", "play"], [*row[:4], 2]],
    )
    x = {"at": "2024-02-25 08:00:00", "a": 1.234, "b": 1.5, "c": True}
    assert read(content, "a.xlsx") == [(x, "1")]
    assert "only the sheet 'may'" in read.reader.notes[0]
    assert read(content, "a.xlsx", sheet="June") == [(x, "2")]


def test_parquet_rows_are_what_json_can_carry(read):
    frame = pd.DataFrame(
        {
            "at": [pd.Timestamp("2024-02-25 12:00+02:00")],
            "narrow": pd.array([30.2], "float32"),
            "shop": pd.Categorical([7]),
            "play": ["yes"],
        }
    )
    rows = read(parquet(pa.Table.from_pandas(frame)), "a.parquet")
    assert rows == [({"at": "2024-02-25T10:00:00Z", "narrow": 30.2, "shop": 7}, "yes")]
    assert read.reader.roles.nominal == ["shop"]


@pytest.mark.parametrize(
    ("name", "cells", "note"),
    [
        ("a", [f"where is my parcel {n}" for n in range(99)], "pass --text a"),
        ("a", [f"我的包裹在哪里{n}" for n in range(99)], "pass --text a"),
        ("a", [f"พัสดุของฉันอยู่ที่ไหน{n}" for n in range(99)], "pass --text a"),
        ("merchant_id", [56000 + n % 9 for n in range(99)], "pass --nominal merchant_id"),
        ("transactionId", range(99), "Pass --ignore transactionId"),
        *(
            (name, range(99), f"--ignore {name}")
            for name in ("userid", "SK_ID_CURR", "card_number")
        ),
        ("a", ["2005.06.03"], "--date-format %Y.%m.%d"),
        ("a", ["12.5 kg"], "'12.5 kg' is no plain number"),
        ("a", ["5kg", "12.5kg", "n.k."], "'5kg' is no plain number"),
        ("a", ["Oslo", "Rome", "oslo"], "both 'Oslo' and 'oslo'"),
        ("a", ["2024-02-25", "soon"], "holds dates, and text such as 'soon'"),
        ("a", [*range(150), "soon"], "holds numbers, and text such as 'soon'"),
        ("start_date", [45347], "spreadsheet's serial number"),
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_likely_slips_are_pointed_out(read, name, cells, note, suffix):
    frame = pd.DataFrame({name: cells, "play": "yes"})
    text = frame.to_json(orient="records", lines=True)
    read(frame.to_csv(index=False) if suffix == "csv" else text, f"a.{suffix}")
    assert len(read.reader.notes) == 1
    assert note in read.reader.notes[0]


def as_format(suffix, rows):
    """Dicts as the content and the name of a file."""
    if suffix == "parquet":
        return parquet(pa.Table.from_pylist(rows)), "a.parquet"
    if suffix == "csv":
        return pd.DataFrame(rows).to_csv(index=False), "a.csv"
    return json.dumps(rows) if suffix == "json" else "\n".join(map(json.dumps, rows)), f"a.{suffix}"


def test_codes_that_start_with_a_digit_get_no_note(read):
    read("class,seat,drive,play\n1st,12a,4WD,yes\n2nd,3f,2WD,no\n")
    assert read.reader.notes == []


def test_numbers_that_are_no_ids_get_no_note(read):
    read("paid,has_id,grid,play\n" + "".join(f"{n},{n % 2},{n},yes\n" for n in range(9)))
    assert read.reader.notes == []
    read("shop_id,play\n1,yes\n2,no\n3,no\n", nominal=["shop_id"])
    assert read.reader.notes == []


@pytest.mark.parametrize(
    ("cells", "notes"),
    [
        (["$5", "€5"], ["mixes amounts in $ and €, which are not converted"]),
        (["5%", "5"], ["mixes percentages with plain numbers: 12% is 0.12"]),
        (["$1,200", "2,5"], ["holds '$1,200', whose comma is read as the file's decimal mark"]),
        (["5%", "0"], []),
        (["$5", "5"], []),
    ],
)
def test_amounts_in_several_units_are_pointed_out(read, cells, notes):
    column(read, *cells)
    assert read.reader.notes == [f"column 'a' {note}." for note in notes]


def test_amounts_stay_text_where_they_are_categories(read):
    assert column(read, "5%", "7%", nominal=["a"]) == ["5%", "7%"]
    assert column(read, "5%", "7%", verbatim=["a"]) == ["5%", "7%"]


@pytest.mark.parametrize("mark", ["-200", "-200.0", "-200,0"])
def test_a_mark_of_unknown_matches_a_number_however_it_is_spelt(read, mark):
    assert column(read, "-200,0", "-200", "2,5", unknown=[mark]) == [None, None, 2.5]
    assert column(read, "-200.00", "x", "-2e2", unknown=[mark]) == [None, "x", None]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_marks_of_unknown_and_dates_are_read_in_every_format(read, suffix):
    rows = [
        {"n": 0, "x": -200.0, "flag": False, "city": "-", "day": "2005.06.03", "play": "yes"},
        {"n": 3, "x": 1.5, "flag": True, "city": "Oslo", "day": "-", "play": "no"},
        {"n": 3, "x": 1.5, "flag": True, "city": "Oslo", "day": "-", "play": "-"},
    ]
    assert read(*as_format(suffix, rows), unknown=["0", "-200", "-"], date_format="%Y.%m.%d") == [
        ({"n": None, "x": None, "flag": False, "city": None, "day": "2005-06-03T00:00:00"}, "yes"),
        ({"n": 3, "x": 1.5, "flag": True, "city": "Oslo", "day": None}, "no"),
    ]


def test_marks_of_unknown_in_parquet_of_any_type(read):
    columns = {
        "narrow": pa.array([-9.9, 1], pa.float32()),
        "exact": [Decimal("-9.9"), Decimal(1)],
        "kind": pa.array(["-", "a"]).dictionary_encode(),
    }
    content = parquet(pa.table(columns | {"play": [1, 2]}))
    assert read(content, "a.parquet", unknown=["-9.9", "-"]) == [
        (dict.fromkeys(columns), 1),
        ({"narrow": 1, "exact": 1, "kind": "a"}, 2),
    ]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "parquet"])
def test_nested_values_are_named_by_their_path(read, suffix):
    row = {"customer": {"age": 30, "home": {"city": "Oslo"}}, "raw": {"a": [1]}, "y": {"play": 1}}
    content, name = as_format(suffix, [row])
    assert read(content, name, label="y.play", ignore=["Raw"]) == [
        ({"customer.age": 30, "customer.home.city": "Oslo"}, 1)
    ]
    assert read(content, name, label="y.play", ignore=["raw.a", "customer.age"]) == [
        ({"customer.home.city": "Oslo"}, 1)
    ]
    source = Source(read.reader.source.path, keep=["customer"], vocabulary=["customer.age"])
    (batch,) = Reader(source)
    assert as_list(batch.kept["customer"]) == [row["customer"]]
    assert batch.rows()[0]["customer.age"] == 30


@pytest.mark.parametrize("types", ["0 1\tc\t0 1", "d\tcontinuous\tdiscrete", "1 0 2\tc\td"])
@pytest.mark.parametrize("roles", ["\t\tclass\n", "\t\t\n", "meta\t\tc\n", ""])
def test_orange_declares_which_numbers_are_codes(read, types, roles):
    rows = read(f"on\tage\tplay\n{types}\n{roles}0\t5\t1\n1\t6\t0\n1\t7\t0\n", "a.tab")
    assert [(*x.values(), y) for x, y in rows] == [(0, 5, "1"), (1, 6, "0"), (1, 7, "0")]
    assert read.reader.roles.nominal == ["on"]


def test_orange_types_that_are_also_values(read):
    assert len(read("a\tplay\nd\td\n\tclass\nd\tc\nc\td\nd\td\n", "a.tab")) == 3
    assert len(read("a\tplay\nd\td\nc\tc\nd\tc\nc\td\nd\td\n", "a.tab")) == 5


@pytest.mark.parametrize(
    ("pattern", "text", "value"),
    [
        ('"dd/MM/yyyy"', "01/02/2024", "2024-02-01T00:00:00"),
        ("yyyyMMdd", "20240201", "2024-02-01T00:00:00"),
        ("'d MMM yy h:mm a'", "'1 Feb 24 1:05 PM'", "2024-02-01T13:05:00"),
        ("\"dd.MM.yyyy'T'HH:mm:ssZ\"", "01.02.2024T08:00:09+0100", "2024-02-01T08:00:09+01:00"),
        ("HH:mm", "08:30", "08:30"),
        ("", "2024-02-01T08:00:00", "2024-02-01T08:00:00"),
    ],
)
def test_arff_dates_are_read_as_declared(read, pattern, text, value):
    head = (
        f"@relation r\n@attribute 'a day' date {pattern} % when\n@attribute play {{yes}}\n@data\n"
    )
    assert read(f"{head}{text},yes\n", "a.arff") == [({"a day": value}, "yes")]


def test_arff_comments_may_follow_anything(read):
    assert (
        read(ARFF.replace("\n", " % it's so\n").replace("numeric", "real [-9, 99]"), "a.arff")
        == ROWS
    )
    head = "@relation r\n@attribute a {'5 % off',x%}% note\n@attribute play {y}\n@data\n"
    assert [x["a"] for x, _ in read(f"{head}'5 % off',y\nx%,y\n", "a.arff")] == ["5 % off", "x%"]


@pytest.mark.parametrize("margin", [0, 2])
def test_merged_cells(read, margin):
    rows = [
        ["Weather log"],
        ["Sky", None, "wind", "rain", "play"],
        ["outlook", "temp"],
        ["sunny", 1, 2, 3, "yes"],
        [None, 4, 5, None, None],
        [None, 6, 7, 8, "no"],
    ]
    spans = [(1, 1, 1, 5), (2, 1, 2, 2), (4, 1, 5, 1), (4, 5, 5, 5), (5, 3, 5, 4)]
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [[]] * margin + [[None] * margin + row for row in rows]:
        book.active.append(row)
    for span in [*spans, *((2, at, 3, at) for at in (3, 4, 5))]:
        book.active.merge_cells(None, *(at + margin for at in span))
    book.save(file)
    assert read(file.getvalue(), "a.xlsx") == [
        ({"outlook": "sunny", "temp": 1, "wind": 2, "rain": 3}, "yes"),
        ({"outlook": "sunny", "temp": 4, "wind": 5, "rain": None}, "yes"),
        ({"outlook": None, "temp": 6, "wind": 7, "rain": 8}, "no"),
    ]
    assert f"merged across columns, as in line {5 + margin}" in read.reader.notes[0]


def test_numbers_typed_as_text_in_a_sheet_share_one_decimal_mark(read):
    def values(*cells, **options):
        content = workbook(data=[["a", "play"], *([cell, "yes"] for cell in cells)])
        return [x["a"] for x, _ in read(content, "a.xlsx", **options)]

    assert values("3.868", "2,5", 1.234, "1,234") == [3868, 2.5, 1.234, 1.234]
    assert values("3.868", "2.5", 1.234, "1,234") == [3.868, 2.5, 1.234, 1234]
    assert values("3.868", 1.234, decimal=",") == [3868, 1.234]
