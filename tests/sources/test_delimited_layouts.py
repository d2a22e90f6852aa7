"""Where the table is in a file. The files are made up, after the manner of portals and instruments."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqdl.errors import SourceError
from dqdl.sources import delimited
from dqdl.sources.doubtful_headers import DoubtfulHeader
from dqdl.sources.options import ReadOptions


def readings(count, separator=",", end=""):
    return "".join(f"{400 + at}.5{separator}0.{at + 11}{end}\n" for at in range(count))


def payments(count, end=""):
    return "".join(f'Parks,{at % 28 + 1:02}/04/2014,Acme {at},"{at + 1},056.00"{end}\n' for at in range(count))


SPEND = ["Body", "Date", "Supplier", "Amount"]
SPEND_HEADER = "Body,Date,Supplier,Amount"
SETTINGS = "Model,X1\nSerial,A77\nOperator,Kim\nPoints,40\nGain,2\nMode,Sweep\n"
CROPS = "fig,4,1\nyam,6,2\nleek,5,3\n"
PAIR, TRIPLE = ["col0", "col1"], ["col0", "col1", "col2"]

LAYOUTS = {
    "numbers only": (readings(40), PAIR, 40),
    "numbers with a trailing separator": (readings(40, end=","), PAIR, 40),
    "one row of numbers": ("1,2,3\n", TRIPLE, 1),
    "one column of numbers": ("1.5\n2.5\n3\n", ["col0"], 3),
    "numbers between spaces": ("  1.5   2.0\n 10.5   3.0\n 11.5  13.0\n", PAIR, 3),
    "numbers between tabs": (readings(9, "\t"), PAIR, 9),
    "zeros first": ("0,0,0\n1,0.5,2\n2,0.25,4\n", TRIPLE, 3),
    "counting first": ("1,2,3\n4,5,6\n7,8,9\n", TRIPLE, 3),
    "no header and a gap first": ("1,,\n2,3,4\n5,6,7\n8,9,1\n", TRIPLE, 4),
    "no header and a bad value first": ("1,oops,3\n2,3,4\n5,6,7\n", TRIPLE, 3),
    "no header and a null word first": ("fig,n/a,n/a\nyam,6,2\nleek,5,3\n", TRIPLE, 3),
    "no header and a colon first": ("re: fig,4,1\nyam,6,2\nleek,5,3\n", TRIPLE, 3),
    "title above numbers": ("Run 7\n" + readings(20), PAIR, 20),
    "padded title above numbers": ("Run 7,\n" + readings(20), PAIR, 20),
    "title": ("Harvest\nkind,kg,bed\n" + CROPS, ["kind", "kg", "bed"], 3),
    "title with a comma": ("Harvest, spring\nkind,kg,bed\n" + CROPS, ["kind", "kg", "bed"], 3),
    "title as wide as the table": ("Harvest, spring\nkind,kg\nfig,4\nyam,6\n", ["kind", "kg"], 2),
    "titles that outnumber rows": ("A farm\nIts harvest\nIn spring\nBy weight\n\nkind,kg\nfig,4\n", ["kind", "kg"], 1),
    "title above words": (
        "Staff, by town\n\nname,town,role\nAnn,Ash,cook\nBo,Elm,nurse\n",
        ["name", "town", "role"],
        2,
    ),
    "padded titles above words": ("Staff,\n,\nname,town\nAnn,Ash\nBo,Elm\n", ["name", "town"], 2),
    "title with another separator": ("Harvest, spring, 2024\nkind;kg\nfig;1,5\nyam;2,5\n", ["kind", "kg"], 2),
    "title with a line break": ('"Spend\nin April",,,\n' + SPEND_HEADER + "\n" + payments(5), SPEND, 5),
    "title with quotes": ('"Spend" in April\n' + SPEND_HEADER + "\n" + payments(5), SPEND, 5),
    "padded titles": (f"Spend,,,\n,,,\nPeriod:,April,,\n,,Draft,\n{SPEND_HEADER}\n" + payments(9), SPEND, 9),
    "a title that fills most columns": (f"Spend,April,2014,\n,,,\n{SPEND_HEADER}\n" + payments(9), SPEND, 9),
    "a total above the header": (f'Spend,,,\n,,Total,"9,999.00"\n{SPEND_HEADER}\n' + payments(9), SPEND, 9),
    "trailing separators": (SPEND_HEADER + ",,,\n" + payments(9, ",,,") + ",,,,,,\n" * 60, SPEND, 9),
    "trailing separators on rows only": (SPEND_HEADER + "\n" + payments(9, ","), SPEND, 9),
    "trailing separators on the header only": (SPEND_HEADER + ",\n" + payments(9), SPEND, 9),
    "trailing separators on some rows": (SPEND_HEADER + ",,\n" + payments(15, ",,") + payments(16), SPEND, 31),
    "a remark beside the table": (
        SPEND_HEADER + ",,\n" + payments(400, ",,") + payments(1, ",x,"),
        [*SPEND, "col4"],
        401,
    ),
    "blank row below the header": (SPEND_HEADER + "\n,,,\n" + payments(9), SPEND, 9),
    "blank rows of spaces": ("a,b\n1,2\n  \n3,4\n \n", ["a", "b"], 2),
    "blank lines first": ("\n\n\na,b\n1,2\n", ["a", "b"], 1),
    "mostly empty columns": ("id,a,b,c,d\n1,,,,\n2,,,,\n3,,,,\n", ["id", "a", "b", "c", "d"], 3),
    "title above mostly empty columns": ("My list,,\nid,a,b\n1,,\n2,,\n3,,\n", ["id", "a", "b"], 3),
    "an empty first column": (",Spend,\n,kind,kg\n,fig,4\n,yam,6\n", ["col0", "kind", "kg"], 2),
    "comments": ("# station 4\n# lat, lon: 1, 2\nnm,abs\n" + readings(9), ["nm", "abs"], 9),
    "comments above numbers": ("# station 4\n# gain 2\n" + readings(9), PAIR, 9),
    "a header that starts with a hash": ("#,kg\n1,4\n2,6\n", ["#", "kg"], 2),
    "settings as wide as the table": (SETTINGS + "Wave,abs\n" + readings(40), ["Wave", "abs"], 40),
    "settings and a gap": ("Model,X1\nPoints,40\n\nnm,abs\n" + readings(40), ["nm", "abs"], 40),
    "settings with colons": ("Model:,X1\nDate:,2020-01-01\nnm,abs\n" + readings(40), ["nm", "abs"], 40),
    "settings above a wider table": (SETTINGS * 3 + "kind,kg,bed\n" + CROPS, ["kind", "kg", "bed"], 3),
    "settings above numbers": (SETTINGS + "XYDATA\n" + readings(40), PAIR, 40),
    "settings straight above numbers": (SETTINGS + "Step,0.5\n" + readings(40), PAIR, 40),
    "settings below numbers": (readings(40) + "\n[Comments]\nSample,7\nOperator,Kim\n", PAIR, 40),
    "settings with names and values": ("Serial,Gain,Mode\n77,2,1\n\nnm,abs\n" + readings(40), ["nm", "abs"], 40),
    "a count above the header": ("Scan\n40\nnm,abs\n" + readings(40), ["nm", "abs"], 40),
    "a date above numbers": ("Scan\n2020-01-01 10:00\n" + readings(40), PAIR, 40),
    "units": ("Time,Level\ns,mV\n" + readings(9), ["Time", "Level"], 9),
    "units in brackets": ("Time,Level\n(ms),(V)\n\n" + readings(9), ["Time", "Level"], 9),
    "units in words": ("x-axis,1\nsecond,Volt\n" + readings(9), ["x-axis", "1"], 9),
    "units of some columns": ("kind,kg,bed\n,£,\n" + CROPS, ["kind", "kg", "bed"], 3),
    "settings and units": (SETTINGS + "\nTime,Level\ns,mV\n" + readings(40), ["Time", "Level"], 40),
    "a logger's four rows": (
        '"LOG","hill","v2"\n"TIME","RECORD","Batt","Air"\n"TS","RN","Volts","Deg C"\n"","","Max","Avg"\n'
        + "".join(f'"2020-01-01 0{at}:00:00",{at},12.5,3.5\n' for at in range(9)),
        ["TIME", "RECORD", "Batt Max", "Air Avg"],
        9,
    ),
    "names in two rows": ("Kind,Weight,Weight\n,net,gross\n" + CROPS, ["Kind", "Weight net", "Weight gross"], 3),
    "years as names": ("land,2019,2020\nNL,1.5,2.5\nBE,3.5,4\n", ["land", "2019", "2020"], 2),
    "one year as a name": ("land,2019\nNL,15\nBE,3\n", ["land", "2019"], 2),
    "dates as names": ("land,2020-01-01,2020-01-02\nNL,1,2\nBE,3,4\n", ["land", "2020-01-01", "2020-01-02"], 2),
    "numbers as names": (",0,1,2\n0,0.5,0.25,1.5\n1,0.1,0.2,0.3\n", ["col0", "0", "1", "2"], 2),
    "an index with no name": (",kg\n0,4\n1,6\n", ["col0", "kg"], 2),
    "words only": ("name,town\nAnn,Ash\nBo,Elm\n", ["name", "town"], 2),
    "words only, and sparse": ("name,town,role\nAnn,,\nBo,Elm,nurse\n", ["name", "town", "role"], 2),
    "words only, and a gap": ("name,town\n\nAnn,Ash\nBo,Elm\n", ["name", "town"], 2),
    "names with colons": ("dc:title,dc: creator\nAsh,Ann\nElm,Bo\n", ["dc:title", "dc: creator"], 2),
    "repeated and blank names": ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "col2", "a_2"], 1),
    "a bad first row": ("id,kg\nabc,heavy\n2,6\n3,5\n", ["id", "kg"], 3),
    "a first row of null words": ("id,kg\nn/a,n/a\n2,6\n3,5\n", ["id", "kg"], 3),
    "a first row with one word": ("id,kg,bed\noops,,\n2,6,1\n3,5,2\n", ["id", "kg", "bed"], 3),
    "a bad first row after a gap": ("id,kg\n\nabc,heavy\n2,6\n3,5\n", ["id", "kg"], 3),
    "a first value that looks like a unit": ("kind,kg\nfig,m\nyam,6\nleek,5\n", ["kind", "kg"], 3),
    "many bad first rows": (
        "id,kg\n" + "".join(f"x{at},none{at}\n" for at in range(6)) + readings(40),
        ["id", "kg"],
        46,
    ),
    "bad ids first": ("id,kg\n" + "".join(f"x{at},{at}\n" for at in range(6)) + readings(40), ["id", "kg"], 46),
    "codes that turn into numbers": (
        "id,name\nA1,Ash\nA2,Elm\nA3,Oak\nA4,Fir\n" + "".join(f"{at},Yew\n" for at in range(20)),
        ["id", "name"],
        24,
    ),
    "a repeated header": ("id,kg\n1,4\nid,kg\n2,6\n3,5\n", ["id", "kg"], 4),
    "header only": ("id,kg\n", ["id", "kg"], 0),
    "title and header only": ("Harvest\nid,kg", ["id", "kg"], 0),
    "a separator declared": ("sep=;\na,x;b\n1,2;3\n", ["a,x", "b"], 1),
    "one column": ("name\nAnn Lee\nBo\n", ["name"], 2),
    "one column with a title": ("Harvest report\n\nkg\n4\n6\n", ["kg"], 2),
    "one column of decimal commas": ("kg\n1,5\n2,25\n3\n", ["kg"], 3),
    "one column with the odd pipe": ("tags\na\nb|c\nd\ne\n", ["tags"], 4),
    "a column named error": ("kind,error\nfig,0.5\nyam,0.25\n", ["kind", "error"], 2),
    "a wide title above words": ("Staff, by town\n\nname,town\nAnn,Ash\nBo,Elm\n", ["name", "town"], 2),
    "a padded label above words": ("Staff,April,,\na,b,c,d\np,q,r,s\nt,u,v,w\n", ["a", "b", "c", "d"], 2),
    "a title with a date in it": ("Harvest,2020-01-01\nkind,kg\nfig,4\nyam,6\n", ["kind", "kg"], 2),
    "a summary above the header": (f'All,01/04/2014,,"9,999.00"\n{SPEND_HEADER}\n' + payments(9), SPEND, 9),
    "lists in a field": ("id,tags\n1,a;b;c;d\n2,e;f;g;h\n3,i;j;k;l\n", ["id", "tags"], 3),
    "decimal commas and no header": ("1,5;2,5\n3,5;4,5\n5,25;6\n", PAIR, 3),
    "decimal commas in every field": ("1,5;2,5;1,1\n3,5;4,5;1,2\n5,25;6,1;1,3\n", TRIPLE, 3),
    "decimal commas between tabs": ("1,5\t2,5\n3,5\t4,5\n", PAIR, 2),
    "commas in names and values": ("town, land;kg, net\nAsh, NL;1,5\nElm, BE;2,5\n", ["town, land", "kg, net"], 2),
    "a source line": ("kind,kg,bed\n" + CROPS + "Source: the farm\n", ["kind", "kg", "bed"], 3),
    "padded notes": (SPEND_HEADER + "\n" + payments(9) + ",,,\nNotes:,,,\nAll sums are net,,,\n", SPEND, 9),
    "a note after a gap": ("kind,kg,bed\n" + CROPS + "\nAll weights are net\n", ["kind", "kg", "bed"], 3),
    "a note with commas": ("id,kg\n1,4\n2,6\nSource: farm, 2020, page 4\n", ["id", "kg"], 2),
    "totals": ("kind;kg\nfig;1,5\nyam;2\n;\nTotal;3,5\n", ["kind", "kg"], 3),
    "totals with a colon": ("kind,kg,bed\n" + CROPS + "\nTotal:,15,\n", ["kind", "kg", "bed"], 4),
    "numbered footnotes": ("kind,kg,bed\n" + CROPS + ",,\n1. Rounded,,\n(a) Dry,,\n", ["kind", "kg", "bed"], 3),
    "footnotes in two cells": (readings(9, end=",7") + ",,\nNotes,,\n1,Rounded,\n", TRIPLE, 9),
    "a note in the second cell": (
        "kind,kg,bed\n" + CROPS + "\n,All of them were weighed wet\n",
        ["kind", "kg", "bed"],
        3,
    ),
    "a sentence straight below": (
        "kind,kg,bed\n" + CROPS + "All of them were weighed wet.\n",
        ["kind", "kg", "bed"],
        3,
    ),
    "a last row that starts with a number": ("road,kg\nElm Row,4\nAsh Row,5\n\n12 Oak Row,\n", ["road", "kg"], 3),
    "rows that leave off their blank end": (
        SPEND_HEADER + ",Tax\n" + payments(12) + payments(1, ",x"),
        [*SPEND, "Tax"],
        13,
    ),
    "a title above pairs of counts": ("Hits\n" + "4,170\n19,3\n7,25\n" * 3, PAIR, 9),
    "numbers with units": ("0.5 ms,0xA0\n1.5 ms,0x1F\n2.5 ms,0x07\n", PAIR, 3),
    "numbers with many digits": (f"{0.1:.70f},{0.2:.70f}\n" * 3, PAIR, 3),
    "titles straight above one column": ("Device X\nRun 4\nVolts\n1.5\n2.5\n3\n4\n5\n", ["Volts"], 5),
    "prose above numbers": (
        "A scan\nMade at noon, in the dark\nNo filter\nDry, and cold\nAs found\n" + readings(20),
        PAIR,
        20,
    ),
    "one trailing separator": (SPEND_HEADER + "\n" + payments(5) + payments(1, ",") + payments(5), SPEND, 11),
    "no header above codes": ("X001,red\nX002,blue\nX003,red\n", PAIR, 3),
    "no header above mail addresses": ("ann@example.org,Ann\nbo@example.org,Bo\n", PAIR, 2),
    "no header and a bare name first": ("nut,,\n" + CROPS, TRIPLE, 4),
    "a padded title and no header": ("Spring harvest,,\n" + CROPS, TRIPLE, 3),
    "a long last name after a gap": ("name,town\nAnn,Ash\nBo,Elm\n\nCy de la Mare,\n", ["name", "town"], 3),
    "a value that is its column's name": ("kind,town\nkind,Ash\nyam,Elm\n", ["kind", "town"], 2),
    "a first row bad in every number": ("c,x,y,z\nX01,TBD,no,x\nX02,1,2,4\nX03,5,6,8\n", ["c", "x", "y", "z"], 3),
    "whole numbers as names": ("T,25,37,42\n" + readings(9, end=",7.5,3.5"), ["T", "25", "37", "42"], 9),
    "ages as names": ("town,0,1,2,3,4,5,6,9\n" + "Ash,7,3,8,1,9,4,4,2\n" * 3, ["town", *"01234569"], 3),
    "no header and a first row in order": (",1,4,9\n2,7,3,8\n3,5,1,6\n4,9,2,5\n", [*TRIPLE, "col3"], 4),
    "an axis above numbers in order": ("nm,0.5,1.0,1.5\n" + readings(9, end=",3,7"), ["nm", "0.5", "1.0", "1.5"], 9),
    "Fortran exponents": ("1.0D+00,2.5D-01\n2.0D+00,1.5D-01\n", PAIR, 2),
    "numbered wells": (",1,2,3\nA,.5,.1,.7\nB,.2,.9,.3\nC,.4,.1,.8\n", ["col0", "1", "2", "3"], 3),
    "an axis as names": ("nm,0.5,1.0,1.5\n" + readings(9, end=",7,3"), ["nm", "0.5", "1.0", "1.5"], 9),
    "codes below names": ("a,b,c\nP,Q,R\n" + readings(9, end=",7"), ["a P", "b Q", "c R"], 9),
    "a few settings above numbers": ("Points,9\nGain,2\n" + readings(9), PAIR, 9),
    "a dated setting above numbers": ("Sample,ash\nDate,2020-01-01\n" + readings(9), PAIR, 9),
    "a summary above a table as wide": (
        "Site,Lat,Lon\nElm,5,1\n\nnm,a,b\n" + readings(9, end=",7"),
        ["nm", "a", "b"],
        9,
    ),
    "a company called Total": ("firm,kg\nShell,1\nEsso,2\nTotal,7\n", ["firm", "kg"], 3),
    "comments above one column": ("# Exported: today\nkg\n4\n6\n", ["kg"], 2),
    "a title above whole numbers": ("Scan\nbin,hits\n" + "4,17\n9,3\n" * 15, ["bin", "hits"], 30),
    "a title above counted rows": ("Scan\n" + "".join(f"{at},17\n" for at in range(9)), PAIR, 9),
    "one column that ends in a list": ("tags\na\nb;c\n", ["tags"], 2),
    "a gap and then a bad row": ("kind,kg\nfig,\nyam,heavy\nleek,5\nkale,4\n", ["kind", "kg"], 4),
    "numbered channels": ("x-axis,1,2\nsecond,Volt,Volt\n0.5,1.5,2\n1.5,2.5,3\n", ["x-axis", "1", "2"], 2),
    "a name that is a unit": ("Rate,10\nGain,2\nTime,Volt\n" + readings(9), ["Time", "Volt"], 9),
    "settings in words above numbers": ("Sample,ash\nOperator,Kim\n" + "1,2,3,4\n" * 3, [*TRIPLE, "col3"], 3),
    "labels above one column": ("Rate: 10\nUnits: V\n1.5\n2.5\n", ["col0"], 2),
    "an underlined header": ("kind,kg,bed\n----,---,---\n" + CROPS, ["kind", "kg", "bed"], 3),
    "stray spaces below": ("kind,kg,bed\n" + CROPS + " ,,\n,, \n", ["kind", "kg", "bed"], 3),
    "a closing word": (readings(9) + "END\n", PAIR, 9),
    "a last name like a note": ("text,kg\nall well,4\ndry,5\nNote: wet,\n", ["text", "kg"], 3),
    "a last id in words": ("id,kg\n1,4\n2,5\n3,6\nnot known yet,\n", ["id", "kg"], 4),
    "a row count": ("id|kg\n1|4\n2|6\n(2 rows)\n", ["id", "kg"], 2),
    "a last row with one value": ("kind,kg,bed\n" + CROPS + "red kale,,\n", ["kind", "kg", "bed"], 4),
    "a bad last row after a gap": ("id,kg\n1,4\n2,6\n3,7\n\nnot known yet,5\n", ["id", "kg"], 4),
    "lists in every row": ("id,route\n" + "1,a|b|c|d|e\n" * 30, ["id", "route"], 30),
    "lists of numbers below a title": ("Routes\n\nvan,stops\n" + "red,1;2;3;4\n" * 30, ["van", "stops"], 30),
    "lists with commas between pipes": ("van|stops\n" + "red|1,2,3,4\n" * 30, ["van", "stops"], 30),
    "lists between tabs in a comma file": ("id,route\n" + "1,a\tb\tc\n" * 30, ["id", "route"], 30),
    "lists and no header": ("1,van,a;b;c;d\n2,car,e;f;g;h\n3,bus,i;j;k;l\n", TRIPLE, 3),
    "lists in the only column": ("tags\nred|dry\nold|wet\nnew|dry\n", ["tags"], 3),
    "titles and notes with commas": (
        "Harvest, spring\nPrinted, today\nkind;kg\nfig;1,5\nyam;2,5\nleek;3,5\nSource: farm, 2020\n",
        ["kind", "kg"],
        3,
    ),
    "comments below the header": ("id,kg\n# a,\n# b,\n" + readings(9), ["id", "kg"], 11),
    "ids that start as words": (
        "id,kg\n" + "".join(f"{letter}id,4\n" for letter in "abcdefghijkl") + readings(40),
        ["id", "kg"],
        52,
    ),
    "first rows with one value": (
        "name,town,role\n" + "Al Lee,,\n" * 9 + "Bo,Elm,cook\n" * 9,
        ["name", "town", "role"],
        18,
    ),
    "padded rows that gain values": (
        "name,town,,\nAl,Ash,,\n" + "Bo,Elm,4,y\n" * 9,
        ["name", "town", "col2", "col3"],
        10,
    ),
    "many first rows of words": ("a,b,c\np,q,r\ns,t,u\nv,w,x\ny,z,o\ne,f,i\n" + "1,2,3\n" * 30, ["a", "b", "c"], 35),
    "a header written as a comment": ("# made today\n# nm,abs\n" + readings(9), ["# nm", "abs"], 9),
    "names that end in colons": ("name:,town:\nAnn,Ash\nBo,Elm\n", ["name:", "town:"], 2),
    "spaces in the header alone": ("name, town\nAnn,Ash\nBo,Elm\n", ["name", "town"], 2),
    "a number among the names of words": ("town,2024\nAsh,Ann\nElm,Bo\n", ["town", "2024"], 2),
    "no name above dates": (",cook\n2024-05-01,Ann\n2024-05-02,Bo\n", ["col0", "cook"], 2),
    "settings above years": (
        "Unit,EUR\nMade,2024-05-01\nland,2019,2020\nNL,1.5,2.5\nBE,3.5,4\n",
        ["land", "2019", "2020"],
        2,
    ),
    "a word and a gap above words": ("Staff\n\ncook;town\nAnn;Ash\nBo;Elm\n", ["cook", "town"], 2),
    "a word straight above names": ("Staff\nname|town\nAnn|Ash\nBo|Elm\n", ["name", "town"], 2),
    "a padded table below": (
        readings(40) + ",\nOur list of all the staff,\nname,town\nAl,Ash\nBo,Elm\nCy,Oak\n",
        PAIR,
        45,
    ),
    "a last value with a note in it": ('id,text\n1,a\n2,"b\n\nSource: c"\n', ["id", "text"], 2),
}

WRONG_WIDTHS = {
    "short first row": ("a,b,c\n1,2\n3,4,5\n6,7,8\n", 2),
    "long first row": ("a,b,c\n1,2,3,4\n3,4,5\n6,7,8\n", 2),
    "first row of one word": ("a,b,c\noops\n3,4,5\n6,7,8\n", 2),
    "short first row of words": ("a,b,c\nx,y\np,q,r\ns,t,u\n", 2),
    "short first row and no header": ("1,2\n3,4,5\n6,7,8\n9,1,2\n", 1),
    "short header": ("a,b\n1,2,3\n4,5,6\n", 2),
    "short header above words": ("a,b\np,q,r\ns,t,u\nv,w,x\n", 2),
    "long header": ("a,b,c,d\n1,2,3\n4,5,6\n", 2),
    "rows that gain a field": ("a,b\n1,2\n3,4\n" + "5,6,7\n" * 9, 4),
    "rows of words that gain a field": ("a,b\np,q\nr,s\n" + "t,u,v\n" * 9, 4),
    "rows that lack a middle field": ("id,kind,kg\n" + "1,4\n" * 12 + "2,fig,5\n", 2),
    "a short row among many": (SPEND_HEADER + ",Tax\n" + payments(12, ",x") + payments(1), 14),
    "a second table": ("a,b\n1,2\n3,4\n5,6\n\nx,y,z\n" + "5,6,7\n" * 9, 6),
    "a second table below names": ("a,b\nfig,2\nyam,4\nleek,6\n\nx,y,z\n" + "5,6,7\n" * 9, 6),
    "words that gain numbers": ("name,town\n" + "Al,Ash\n" * 20 + "Bo,Elm,4,y\n" * 50, 22),
    "one row before the others gain": ("name,town\nAl,Ash\n" + "Bo,Elm,cook\n" * 9, 3),
    "a table of words above another": ("name,town\nAl,Ash\nBo,Elm\nCy,Oak\n\nx,y,z\n" + "5,6,7\n" * 9, 6),
    "a list above a table": ("name\nAl\nBo\nCy\nDi\n\nx,y,z\n" + "5,6,7\n" * 9, 7),
    "a smaller table below": ("x,y,z\n" + "5,6,7\n" * 9 + "\nname,town\nAl,Ash\nBo,Elm\nCy,Oak\n", 12),
    "ragged rows beside lists": ("id,route\n" + "1,a|b|c\n" * 9 + "2,3,a|b|c\n" * 3 + "1,a|b|c\n" * 9, 11),
    "cut short": ("a,b,c\n1,2,3\n4,5,6\n7,8", 4),
    "cut to a name": ("name,kg\nAnn Lee,4\nBo Ray,5\nCy De Vries", 4),
    "cut to a date": ("day,kg\n1 May 2020,4\n2 May 2020,5\n3 May", 4),
    "a value pushed out": ("name,town\nAnn,\nBo,Ash\nLee, Cy,\nDi,\n", 4),
    "a number pushed into a gap": ("id,kg,bed\n1,4,\n2,5,1\n3,1,000,\n4,6,\n5,7,2\n", 4),
    "only row is long": ("a,b\n1,2,3\n", 2),
    "only row is short": ("a,b,c\n1,2\n", 2),
    "only row is one field": ("a,b,c\n1\n", 2),
    "a comma in one column": ("name\nAnn\nLee, Cy\nBo\nDi\n", 3),
    "a comma at the end of one column": ("name\nAnn\nBo\nDi\nLee, Cy\n", 5),
}


def read(tmp_path, content, **options):
    path = tmp_path / "data"
    path.write_text(content, encoding="utf-8", newline="")
    return delimited.read(path, "data.csv", ReadOptions(**options))


@pytest.mark.parametrize("case", LAYOUTS)
def test_the_table_is_found(tmp_path, case):
    content, columns, rows = LAYOUTS[case]
    table = read(tmp_path, content)
    assert (table.columns, table.frame.collect().height) == (columns, rows)


@pytest.mark.parametrize("case", LAYOUTS)
def test_the_settled_options_give_the_same_table(tmp_path, case):
    table = read(tmp_path, LAYOUTS[case][0])
    again = delimited.read(tmp_path / "data", "data.csv", table.options)
    assert again.frame.collect().equals(table.frame.collect())


@pytest.mark.parametrize("case", WRONG_WIDTHS)
def test_a_row_of_the_wrong_width_is_never_a_title_or_a_footer(tmp_path, case):
    content, line = WRONG_WIDTHS[case]
    with pytest.raises(SourceError, match=f"line {line}.*--ragged-rows"):
        read(tmp_path, content)


def test_two_tables_are_refused_with_the_options_for_each_reading(tmp_path):
    content = (
        "Visits,,,\nhost,guest,,\n" + "Al,Bo,,\n" * 5 + ",,,\nTrips,,,\nhost,day,km,cost\n" + "Al,2024-05-01,4,5\n" * 9
    )
    with pytest.raises(
        SourceError, match=r"line 10: a second table.*--skip-lines 9.*--skip-lines 1 .*--ragged-rows keep"
    ):
        read(tmp_path, content)
    assert read(tmp_path, content, skip_lines=9).count() == 9
    assert read(tmp_path, content, skip_lines=1, ragged_rows="keep").count() == 16


CELLS = st.sampled_from(["Ash{}", "Elm Row", "{}", "{}.5", "2024-05-1{}"])


@given(
    first=st.lists(CELLS, min_size=2, max_size=4),
    second=st.lists(CELLS, min_size=2, max_size=7),
    heights=st.tuples(st.integers(3, 40), st.integers(3, 40)),
    between=st.sampled_from([[], [[]], [[], ["Another report"]]]),
    has_names=st.booleans(),
    is_padded=st.booleans(),
)
def test_no_table_vanishes_beside_another(tmp_path, first, second, heights, between, has_names, is_padded):
    upper, lower = (
        [[cell.format(at % 9 + 1) for cell in cells] for at in range(height)]
        for cells, height in zip((first, second), heights, strict=True)
    )
    grid = [list("abcd"[: len(first)]), *upper, *between, *[list("tuvwxyz"[: len(second)])] * has_names, *lower]
    width = max(map(len, grid)) if is_padded else 0
    try:
        table = read(tmp_path, "".join(",".join(row + [""] * (width - len(row))) + "\n" for row in grid))
    except SourceError as error:
        assert "--skip-lines" in str(error)
    else:
        assert table.count() >= sum(heights)


def test_a_second_separator_that_fits_is_named(tmp_path):
    assert "pipes would split it" in read(tmp_path, "1,a|b\n2,c|d\n").notes[-1]
    assert len(read(tmp_path, "id,tags\n1,a|b\n2,c|d\n").notes) == 1


@pytest.mark.parametrize(
    ("content", "options", "is_doubtful"),
    [
        ("apple,red\npear,green\n", {}, True),
        ("Jane Doe,diabetes\n" + "John Roe,asthma\n" * 40, {}, True),
        ("Jane Doe,diabetes\n", {}, True),
        ("Jane Doe\nJohn Roe\n", {}, True),
        ("Jane Doe,unknown,42\nJohn Roe,7,51\nAl Poe,8,37\n", {}, True),
        ("Smith,pending\nJones,6\nLee,7\n", {}, True),
        ("Smith,PENDING\n" + "Jones,6\n" * 9, {}, True),
        ("Smith,absent\nJones,6\nLee,7\n", {}, True),
        ("d4,unknown x\ne5,6\nf6,7\n", {}, True),
        ("Country,Population\nFrance,67\nItaly,59\n", {}, False),
        ("town,people\nRome,3\nOslo,1\n", {}, False),
        ("apple,red\npear,green\n", {"header": True}, False),
        ("kind,kg\nfig,4\n", {}, False),
        ("first_name,town\nAl,Ash\n", {}, False),
        ("cook,town\nAl,Ash\nBo,Elm\nCy,Oak\n", {}, False),
        ("Part,Colour\nX1,Red\nX2,Blue\nX3,Red\n", {}, False),
    ],
)
def test_a_header_that_nothing_shows_is_told(tmp_path, content, options, is_doubtful):
    notes = read(tmp_path, content, **options).notes
    assert any(isinstance(note, DoubtfulHeader) and "--no-header" in note for note in notes) == is_doubtful


def test_rows_under_a_narrower_header_are_not_titles(tmp_path):
    content = "id,name\n1,a\nid,name,city,amt,x\n3,c,R,5,1\n4,d,O,6,1\n5,e,B,7,1\n"
    with pytest.raises(SourceError, match=r"line 3: a second table.*--skip-lines 2.*--ragged-rows keep"):
        read(tmp_path, content)


def test_totals_are_pointed_out_with_the_option_that_skips_them(tmp_path):
    assert "--skip-footer 2" in read(tmp_path, "kind,kg,bed\n" + CROPS + "Total,15,\nSource: farm\n").notes[-1]


def test_rows_that_leave_off_their_blank_end_are_counted_or_refused(tmp_path):
    table = read(tmp_path, LAYOUTS["rows that leave off their blank end"][0])
    assert table.notes[-1] == "kept 12 rows with the wrong number of fields, the first in line 2"
    with pytest.raises(SourceError, match="line 2"):
        read(tmp_path, LAYOUTS["rows that leave off their blank end"][0], ragged_rows="refuse")


def test_what_was_skipped_is_told_without_values(tmp_path):
    table = read(tmp_path, "Secret\n\nkind;kg\n;kg\nfig;1\n;\nyam;2\nSource: secret\n")
    assert table.notes == (
        "utf-8 text separated by semicolons",
        "skipped 2 lines above the table; if that is data, give --skip-lines 0 (skip_lines=0)",
        "the header takes 2 rows",
        "skipped 1 row with no value",
        "skipped 1 line of notes below the table; if that is data, give --skip-footer 0 (skip_footer=0)",
    )


@pytest.mark.parametrize(
    ("content", "options", "columns", "rows"),
    [
        ("Ann,Ash\nBo,Elm\n", {"header": False}, PAIR, [("Ann", "Ash"), ("Bo", "Elm")]),
        ("1,2\n3,4\n", {"header": True}, ["1", "2"], [("3", "4")]),
        ("x,y\na,b\nc,d\n", {"skip_lines": 1}, ["a", "b"], [("c", "d")]),
        ("a,b\nx,y\n1,2\n", {"header_rows": 2}, ["a x", "b y"], [("1", "2")]),
        ("a,b\ns,V\n1,2\n", {"header_rows": 1}, ["a", "b"], [("s", "V"), ("1", "2")]),
        ("a,b\n1,2\n9,9\n\n", {"skip_footer": 1}, ["a", "b"], [("1", "2")]),
        ("a,b\n1,2\nSource: x,\n", {"skip_footer": 0}, ["a", "b"], [("1", "2"), ("Source: x", None)]),
        ("a:b\n1,5:2\n", {"separator": ":"}, ["a", "b"], [("1,5", "2")]),
        ("a, b\n1, 2\n", {"skip_spaces": False}, ["a", "b"], [("1", " 2")]),
        ('a,b\n"x,y\n', {"quote": ""}, ["a", "b"], [('"x', "y")]),
        ("a,b\n1\n2,3,4\n5,6\n", {"ragged_rows": "skip"}, ["a", "b"], [("5", "6")]),
        ("a,b\n1\n2,3,4\n", {"ragged_rows": "keep"}, ["a", "b", "col2"], [("1", None, None), ("2", "3", "4")]),
    ],
)
def test_every_guess_has_an_option(tmp_path, content, options, columns, rows):
    table = read(tmp_path, content, **options)
    assert (table.columns, table.frame.collect().rows()) == (columns, rows)
