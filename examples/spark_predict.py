"""Labels a Parquet data set on Spark, with a model that `lstmix export` wrote.

    spark-submit examples/spark_predict.py EXPORT INPUT OUTPUT

The output has the input's columns and `predicted_label`. Workers need no PyTorch.
"""

import argparse
import pickle
from collections.abc import Iterator

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf

from lstmix import load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("export", help="the export of a single-label or relation model")
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--text-column", default="text")
    options = parser.parse_args()
    spark = SparkSession.builder.appName("lstmix").getOrCreate()
    # Sent as bytes, so that each task opens the model once, and workers need no shared disk.
    shipped = spark.sparkContext.broadcast(pickle.dumps(load(options.export)))

    @pandas_udf("string")
    def predict(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        model = pickle.loads(shipped.value)
        for texts in batches:
            yield pd.Series(model.predict(texts.fillna(""))).astype(str)

    rows = spark.read.parquet(options.input)
    rows.withColumn("predicted_label", predict(options.text_column)).write.parquet(options.output)


if __name__ == "__main__":
    main()
