"""PySpark DataFrames as data for basketry. The transactions stay on the cluster, and only patterns come back."""

from basketry_spark.frames import scan
from basketry_spark.source import SparkTransactions

__all__ = ["SparkTransactions", "scan"]
