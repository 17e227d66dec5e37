"""Which ranks spend the most time in MPI? Dask reads the Parquet export a file at a time, so it need not fit in memory.

kymo convert trace --to parquet -o tables
python examples/waiting.py tables
"""

import sys

import dask.dataframe
import pandas


def seconds_in_mpi(tables: str) -> "pandas.Series[float]":
    names = pandas.read_parquet(f"{tables}/names")
    calls = names.row[names.category == "mpi"].tolist()
    regions = dask.dataframe.read_parquet(f"{tables}/region", columns=["task", "name", "time", "endtime"])
    regions = regions[regions["name"].isin(calls)]
    # Tables count tasks from 1.
    regions = regions.assign(rank=regions.task - 1, seconds=(regions.endtime - regions.time) / 1e9)
    seconds: pandas.Series[float] = regions.groupby("rank").seconds.sum().compute()
    return seconds


if __name__ == "__main__":
    print(seconds_in_mpi(sys.argv[1]).nlargest(10).to_csv(float_format="%.6f"), end="")
