"""The standard file formats. They import only public names, as a third-party reader would."""

from basketry.builtin.readers.arff import arff
from basketry.builtin.readers.columnar import ipc, parquet
from basketry.builtin.readers.delimited import delimited
from basketry.builtin.readers.excel import excel
from basketry.builtin.readers.json import json
from basketry.builtin.readers.numbered import cspade, fimi, spmf
from basketry.builtin.readers.orange import orange
from basketry.builtin.readers.xes import xes

READERS = [delimited, parquet, ipc, excel, json, arff, spmf, cspade, fimi, orange, xes]
