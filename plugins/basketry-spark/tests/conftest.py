import os
import sys

import pytest
from pyspark.sql import SparkSession


@pytest.fixture(scope="module")
def spark(request, tmp_path_factory):
    """A session on the loopback interface, with the `MASTER` of the module that asks for it."""
    folder = tmp_path_factory.mktemp("spark")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_WORKER_DIR", os.fspath(folder))
        session = SparkSession.builder.config(
            map={
                "spark.master": request.module.MASTER,
                "spark.driver.host": "127.0.0.1",
                "spark.driver.bindAddress": "127.0.0.1",
                "spark.ui.enabled": False,
                "spark.ui.showConsoleProgress": False,
                "spark.local.dir": os.fspath(folder),
                "spark.sql.warehouse.dir": os.fspath(folder),
                "spark.sql.shuffle.partitions": 2,
            }
        ).getOrCreate()
        yield session
        session.stop()
