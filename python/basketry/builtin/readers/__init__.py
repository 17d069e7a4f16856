"""The standard file formats."""

from basketry.plugin.readers import Reader

READERS: list[Reader] = []
