#!/usr/bin/env python3
"""Spark's own word count of 80-byte records, to compare minimr-spark with.

usage: spark-submit spark_words.py rdd|dataframe INPUT OUTPUT

`rdd` reads fixed-length records. DataFrames have no such reader, so `dataframe` takes the same
records with line ends. Both write two sorted parts.
"""
import sys
from operator import add

from pyspark.sql import SparkSession, functions


def main() -> None:
    way, source, output = sys.argv[1:]
    spark = SparkSession.builder.getOrCreate()
    spark.sparkContext.setLogLevel("WARN")
    if way == "rdd":
        words = spark.sparkContext.binaryRecords(source, 80).flatMap(lambda record: record.split())
        counts = words.map(lambda word: (word, 1)).reduceByKey(add, 2).mapPartitions(sorted)
        counts.map(lambda pair: f"{pair[0].decode()}\t{pair[1]}").saveAsTextFile(output)
    else:
        spark.conf.set("spark.sql.shuffle.partitions", 2)
        word = functions.explode(functions.split(functions.rtrim("value"), " ")).alias("word")
        counts = spark.read.text(source).select(word).groupBy("word").count()
        counts.sortWithinPartitions("word").write.csv(output, sep="\t")


if __name__ == "__main__":
    main()
