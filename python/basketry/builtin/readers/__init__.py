"""The standard file formats."""

from basketry.builtin.readers.arff import arff
from basketry.builtin.readers.delimited import delimited
from basketry.builtin.readers.excel import excel
from basketry.builtin.readers.json import json
from basketry.builtin.readers.numbered import fimi, spmf
from basketry.builtin.readers.typed import ipc, parquet

READERS = [delimited, parquet, ipc, excel, json, arff, spmf, fimi]
