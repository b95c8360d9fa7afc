"""Labels a Parquet data set on Spark.

    spark-submit examples/spark_predict.py MODEL INPUT OUTPUT

The output has the input's columns and `predicted_label`. Workers need only lstmix-runtime[formats].
"""

import argparse
import pickle
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.types import StringType, StructField, StructType

from lstmix import Predictor

COLUMN = "predicted_label"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="the folder, or export, of a single-label or relation model")
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--text-column", default="text")
    options = parser.parse_args()
    spark = SparkSession.builder.appName("lstmix").getOrCreate()
    # Sent as bytes, so that each task opens the model once, and workers need no shared disk.
    shipped = spark.sparkContext.broadcast(pickle.dumps(Predictor(options.model)))

    def predict(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        predictor = pickle.loads(shipped.value)
        for batch in batches:
            predictions = predictor.classify(batch[options.text_column].to_pylist())
            labels = [None if each.label is None else str(each.label) for each in predictions]
            yield batch.append_column(COLUMN, pa.array(labels, pa.string()))

    rows = spark.read.parquet(options.input).drop(COLUMN)
    schema = StructType([*rows.schema, StructField(COLUMN, StringType())])
    rows.mapInArrow(predict, schema).write.parquet(options.output)


if __name__ == "__main__":
    main()
