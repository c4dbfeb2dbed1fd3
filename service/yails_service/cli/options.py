"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from yails_service.cli.reading.source import DecimalMark, Format

_READING = "Reading the file"
_LOGS = "A log of events"

DataFile = Annotated[
    Path,
    Argument(
        metavar="FILE",
        exists=True,
        dir_okay=False,
        help="CSV, TSV, JSON, Parquet, ARFF or a spreadsheet, gzipped or not.",
    ),
]
ModelFile = Annotated[
    Path,
    Argument(
        metavar="MODEL",
        exists=True,
        dir_okay=False,
        help="A file from `evaluate --save`, `model.save` or the service's snapshot.",
    ),
]
Label = Annotated[str, Option(metavar="COLUMN", help="The column to learn to predict.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Params = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="A parameter of the model. Repeat for more."),
]
Costs = Annotated[
    list[str] | None,
    Option(metavar="LABEL=N", help="The cost of missing a class; 1 if not named. Repeat for more."),
]

Time = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The column of each event's time.", rich_help_panel=_LOGS),
]
Entity = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN",
        help="Who or what took part, such as a card. Each gets counts and rates from its earlier "
        "events. Repeat for more.",
        rich_help_panel=_LOGS,
    ),
]
Amount = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN",
        help="A column to add up for each entity. Repeat for more.",
        rich_help_panel=_LOGS,
    ),
]
Profile = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=VALUE",
        help="Another parameter of the profiles, such as timezone=Europe/Lisbon or spans=1h,7d. "
        "Repeat for more.",
        rich_help_panel=_LOGS,
    ),
]

Text = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN",
        help="A column of free text, to be split into words. Repeat for more.",
        rich_help_panel=_READING,
    ),
]
Nominal = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN",
        help="A column whose numbers are codes, not amounts. Repeat for more.",
        rich_help_panel=_READING,
    ),
]
Weight = Annotated[
    str | None,
    Option(
        metavar="COLUMN", help="A column that holds each row's weight.", rich_help_panel=_READING
    ),
]
NoHeader = Annotated[
    bool,
    Option(
        "--no-header",
        help="The first row is data. The columns are named 1, 2, 3 and so on.",
        rich_help_panel=_READING,
    ),
]
Sheet = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Of a spreadsheet, if not the first that has the columns.",
        rich_help_panel=_READING,
    ),
]
Ignore = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN", help="A column to leave out. Repeat for more.", rich_help_panel=_READING
    ),
]
Unknown = Annotated[
    list[str] | None,
    Option(
        metavar="TEXT",
        help="A mark for an unknown value, besides ?, NA and the like. Repeat for more.",
        rich_help_panel=_READING,
    ),
]
FileFormat = Annotated[
    Format | None,
    Option("--format", help="If the file's name does not tell.", rich_help_panel=_READING),
]
Separator = Annotated[
    str | None,
    Option(
        metavar="CHARACTER",
        help="If it is not a comma, semicolon, tab or bar.",
        rich_help_panel=_READING,
    ),
]
Decimal = Annotated[
    DecimalMark | None,
    Option(help="The decimal mark, if the numbers do not tell.", rich_help_panel=_READING),
]
DateFormat = Annotated[
    str | None,
    Option(
        metavar="FORMAT",
        help="Of dates that are not ISO, such as %d/%m/%Y.",
        rich_help_panel=_READING,
    ),
]
FileEncoding = Annotated[
    str, Option(metavar="NAME", help="Such as cp1252 or utf-16.", rich_help_panel=_READING)
]
