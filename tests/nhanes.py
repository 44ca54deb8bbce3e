"""The NHANES extract, prepared as it was for the reference values from R's survey package."""

import json
from functools import cache

import polars as pl

THREE_LONELY_STRATA = ~(pl.col("stratum").is_in([29, 44, 58]) & (pl.col("psu") == 2))


@cache
def reference(shared):
    return json.loads((shared / "item_nonresponse" / "expected.json").read_text())


@cache
def nhanes(shared):
    age, rows = pl.col("age"), pl.read_csv(shared / "nhanes" / "nhanes_2003_2006.csv")
    band = pl.when(age < 40).then(pl.lit("20_39")).when(age < 65).then(pl.lit("40_64"))
    small = (pl.col("ethnicity") == "mexican") & (age >= 65)
    return rows.with_columns(
        age10=(age - 50) / 10,
        female=(pl.col("sex") == "female").cast(float),
        edu=pl.col("education").fill_null(1).cast(str).cast(pl.Categorical),
        partnered0=pl.col("partnered").fill_null(0),
        smoker=pl.col("smoking").eq_missing("current").cast(float),
        band=band.otherwise(pl.lit("65_up")),
        mexican_65_up=pl.when(small).then(pl.lit("yes")).otherwise(pl.lit("no")),
    )
